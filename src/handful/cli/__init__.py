"""The command line: it parses, calls the library and prints.

Each command is the function `command` in the module of its name. Those modules import torch only
inside the function, so that `--help` is quick.
"""

import gc
import importlib
import io
import os
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from handful.core.errors import HandfulError, HandfulWarning
from handful.core.printable import printable
from handful.core.version import __version__

COMMANDS = (
    "label",
    "discover",
    "teach",
    "fit",
    "eval",
    "shares",
    "agree",
    "generate",
    "serve",
    "export",
    "check",
    "bench",
    "metaicl",
)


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

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        _refuse_repeats(command, rest, ctx)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        if sys.stderr is None:  # it is closed, and `print` would use standard output instead
            sys.stderr = io.StringIO()
        if not sys.stderr.isatty():  # keep the bars of downloading and loading out of a log
            os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        with warnings.catch_warnings(), _without_tracebacks(), _fewer_collections():
            warnings.showwarning = _show_warning
            warnings.simplefilter("default", HandfulWarning)
            return super().invoke(ctx)


def _refuse_repeats(command: click.Command | None, args: list[str], parent: click.Context) -> None:
    """Of two values for a flag that takes one, click would keep the last in silence."""
    if command is None:
        return
    ctx = click.Context(command, parent, resilient_parsing=True)
    _, rest, given = command.make_parser(ctx).parse_args(list(args))
    for flag, times in Counter(given).items():
        if times == 1 or not isinstance(flag, click.Option):
            continue
        if not (flag.multiple or flag.is_flag):
            raise HandfulError(f"{flag.opts[-1]} takes one value, and is given {times}. Keep one.")
        if {*flag.opts} & {*args} and {*flag.secondary_opts} & {*args}:
            raise HandfulError(f"Give either {flag.opts[-1]} or {flag.secondary_opts[-1]}.")
    if isinstance(command, click.Group) and rest:
        _refuse_repeats(command.get_command(ctx, rest[0]), rest[1:], ctx)


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """Importing torch makes very many objects, which the collector would keep scanning."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    try:
        yield
    except click.UsageError as error:
        if (message := error.format_message()) != printable(message):
            raise click.UsageError(printable(message), error.ctx) from error
        raise
    except BrokenPipeError:
        raise  # click ends quietly when the reader of standard output has left
    except (HandfulError, OSError) as error:
        raise UserMistake(printable(str(error))) from error


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    from handful.cli.console import say

    say(f"Warning: {message}")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="handful")
def main() -> None:
    """Label text from a handful of examples, with a local language model."""
