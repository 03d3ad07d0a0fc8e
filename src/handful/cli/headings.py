"""The headings of `--help`. `@Heading.OUTPUT.option(...)` adds a flag under one of them."""

from collections.abc import Callable
from enum import Enum
from typing import Any

import click


class Heading(Enum):
    """In the order shown."""

    EVERYDAY = "Everyday options"
    CLASSES = "The classes"
    OUTPUT = "Output"
    PROMPT = "The prompt"
    METHOD = "The method"
    SPEED = "Speed and hardware"
    READING = "Reading files (detected by default)"

    def option(self, *names: str, **details: Any) -> Callable[..., Any]:
        """As `click.option`."""
        return click.option(*names, cls=_Option, heading=self, **details)


class _Option(click.Option):
    def __init__(self, *arguments: Any, heading: Heading, **details: Any) -> None:
        super().__init__(*arguments, **details)
        self.heading = heading


class CommandWithHeadings(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        lines: dict[Heading, list[tuple[str, str]]] = {heading: [] for heading in Heading}
        for flag in self.get_params(ctx):
            if isinstance(flag, click.Option) and (line := flag.get_help_record(ctx)):
                lines[getattr(flag, "heading", Heading.EVERYDAY)].append(line)
        for heading in filter(lines.get, Heading):
            with formatter.section(heading.value):
                formatter.write_dl(lines[heading])
