"""The command line: it parses, calls the library and prints.

Each command is the function `command` in the module of its name. Those modules import torch only
inside the function, so that `--help` is quick.
"""

import importlib
import warnings
from typing import Any

import click

from handful.core.errors import HandfulError, HandfulWarning
from handful.core.version import __version__

COMMANDS = ("label", "fit", "eval", "generate", "serve", "bench", "metaicl")


class UserMistake(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            warnings.simplefilter("default", HandfulWarning)
            try:
                return super().invoke(ctx)
            except HandfulError as error:
                raise UserMistake(str(error)) from error


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    from handful.cli.console import say

    say(f"Warning: {message}")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="handful")
def main() -> None:
    """Label text from a handful of examples, with a local language model."""
