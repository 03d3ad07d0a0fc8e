"""The flags that say how to read and write a table."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from handful.cli.headings import Heading
from handful.cli.values import NEW_FILE
from handful.core.errors import HandfulError
from handful.core.rows import LABEL
from handful.jobs.options import FileStyle
from handful.jobs.sources import Columns
from handful.tables import FORMATS, Layout
from handful.tables.verdicts import NO_VERDICT

Command = Callable[..., Any]

TABLE = click.Path(allow_dash=True, dir_okay=False, exists=True, path_type=Path)


def column_options(command: Command) -> Command:
    """Add the flags that name columns. The command gets them as `columns`."""

    @Heading.EVERYDAY.option(
        "--text-column",
        multiple=True,
        metavar="NAME",
        help="The column that holds the text. Repeat it for several fields.",
    )
    @Heading.EVERYDAY.option(
        "--label-column",
        multiple=True,
        metavar="NAME",
        help="The column that holds the labels. Repeat it for two levels, or with --multi-label.",
    )
    @Heading.READING.option(
        "--verdict-column",
        metavar="NAME",
        help=f"The column that says whether an example's label holds, or {NO_VERDICT}.",
    )
    @functools.wraps(command)
    def with_columns(**rest: Any) -> Any:
        text, labels = (tuple(dict.fromkeys(rest.pop(f"{x}_column"))) for x in ("text", "label"))
        if set(labels) & set(text) or (len(text) > 1 and LABEL in text):
            raise HandfulError("--text-column names the label column. Name the text's instead.")
        columns = Columns(
            text,
            next(iter(labels), None),
            text if len(text) > 1 else ("text",),
            more_labels=labels[1:],
            verdict=rest.pop("verdict_column"),
        )
        return command(columns=columns, **rest)

    return with_columns


def _delimiter(_ctx: click.Context, _param: click.Parameter, text: str | None) -> str | None:
    text = "\t" if text in ("tab", "\\t") else text
    if text is not None and (len(text) != 1 or text in '"\r\n'):
        raise click.BadParameter("give one character, such as ';', or the word tab")
    return text


def output_options(command: Command) -> Command:
    """Add -o and the flags for its form. The command gets them as `output` and `style`."""

    @Heading.EVERYDAY.option(
        "-o", "--output", type=NEW_FILE, help="The file to write.  [default: standard output]"
    )
    @Heading.OUTPUT.option(
        "--output-format", type=click.Choice(list(FORMATS)), help="[default: by extension]"
    )
    @Heading.OUTPUT.option(
        "--output-delimiter",
        metavar="CHAR",
        callback=_delimiter,
        help="Between the cells of CSV.  [default: the input's]",
    )
    @Heading.OUTPUT.option(
        "--output-bom/--no-output-bom",
        default=None,
        help="Start CSV with a byte-order mark, as Excel likes.  [default: as the input]",
    )
    @functools.wraps(command)
    def with_style(**rest: Any) -> Any:
        style = FileStyle(*(rest.pop(f"output_{name}") for name in ("format", "delimiter", "bom")))
        return command(style=style, **rest)

    return with_style


_LAYOUT_FLAGS: dict[str, dict[str, Any]] = {
    "format": {"type": click.Choice(list(FORMATS)), "help": "The format of {}."},
    "encoding": {"metavar": "NAME", "help": "The encoding of {}, such as cp1251."},
    "delimiter": {"metavar": "CHAR", "callback": _delimiter, "help": "Between the cells of {}."},
    "header_row": {
        "type": click.IntRange(min=0),
        "metavar": "N",
        "help": "The row of {} that names the columns; 0 for none.",
    },
    "sheet": {"metavar": "NAME", "help": "The sheet of {} to read."},
}


def layout_options(of: str = "") -> Callable[[Command], Command]:
    """Add --format, --encoding, --delimiter, --header-row and --sheet, as the argument `layout`.

    For a second file, `of="test"` adds --test-format and so on, as the argument `test_layout`.
    """
    flag_prefix, prefix = (f"--{of}-", f"{of}_") if of else ("--", "")

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_layout(**arguments: Any) -> Any:
            given = {name: arguments.pop(prefix + name) for name in _LAYOUT_FLAGS}
            layout = Layout(**given, flag_prefix=flag_prefix)
            return command(**{f"{prefix}layout": layout}, **arguments)

        for name, flag in reversed(_LAYOUT_FLAGS.items()):
            described = flag | {"help": flag["help"].format(f"--{of}" if of else "the file")}
            option = Heading.READING.option(flag_prefix + name.replace("_", "-"), **described)
            with_layout = option(with_layout)
        return with_layout

    return decorate
