"""The flags that say how to read a file, and reading examples with them.

A command that takes examples needs only:

    @column_options
    @layout_options()
    def command(path, columns, layout, settings):
        examples = read_examples([path], layout, columns.for_template(settings.get("template")))
        FewShotClassifier(**settings).fit(examples.rows, examples.labels)
"""

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from handful.cli.console import say
from handful.errors import HandfulError
from handful.prompt.template import LABEL, Template
from handful.tables import (
    FORMATS,
    Examples,
    Fields,
    LabelledTable,
    Layout,
    Table,
    find_fields,
    find_label,
    gather_examples,
    open_table,
)
from handful.tables.columns import require_somewhere
from handful.tables.examples import Label
from handful.tables.names import SUGGESTED

Command = Callable[..., Any]

TABLE = click.Path(allow_dash=True, dir_okay=False, exists=True, path_type=Path)


@dataclass(frozen=True)
class Columns:
    """The columns that the user named, and the classifier's fields that they fill."""

    text: tuple[str, ...] = ()
    label: str | None = None
    fields: tuple[str, ...] = ("text",)

    def for_template(self, template: str | None) -> "Columns":
        return replace(self, fields=Template(template).fields) if template else self

    def for_fields(self, fields: Sequence[str]) -> "Columns":
        return replace(self, fields=tuple(fields))


def column_options(command: Command) -> Command:
    """Add --text-column and --label-column. The command gets them as `columns`."""

    @click.option(
        "--text-column",
        multiple=True,
        metavar="NAME",
        help="The column that holds the text. Repeat it for several fields.",
    )
    @click.option("--label-column", metavar="NAME", help="The column that holds the labels.")
    @functools.wraps(command)
    def with_columns(text_column: tuple[str, ...], label_column: str | None, **rest: Any) -> Any:
        text = tuple(dict.fromkeys(text_column))
        if label_column in text or (len(text) > 1 and LABEL in text):
            raise HandfulError("--text-column names the label column. Name the text's instead.")
        columns = Columns(text, label_column, text if len(text) > 1 else ("text",))
        return command(columns=columns, **rest)

    return with_columns


def _delimiter(_ctx: click.Context, _param: click.Parameter, text: str | None) -> str | None:
    text = "\t" if text in ("tab", "\\t") else text
    if text is not None and (len(text) != 1 or text in '"\r\n'):
        raise click.BadParameter("give one character, such as ';', or the word tab")
    return text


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
            with_layout = click.option(flag_prefix + name.replace("_", "-"), **described)(
                with_layout
            )
        return with_layout

    return decorate


def check_paths(sources: Sequence[Path], target: Path | None = None, flag: str = "-o") -> None:
    """Refuse to read standard input twice, or to write over a file that is being read."""
    if list(map(str, sources)).count("-") > 1:
        raise HandfulError("Standard input can serve as only one file. Give the others by name.")
    for path in sources:
        if target and target.is_file() and path.is_file() and target.samefile(path):
            what = "output" if flag == "-o" else flag.lstrip("-")
            raise HandfulError(f"The {what} would replace {path}. Give {flag} another name.")


def read_table(path: Path, layout: Layout, columns: Columns) -> Table:
    """Open a file, and tell the user what had to be guessed."""
    expected = (*columns.text, *columns.fields, *filter(None, [columns.label]))
    table = open_table(path, replace(layout, expected=expected))
    for note in table.source.notes:
        say(f"{table.name}: {note}.")
    return table


def text_fields(table: Table, columns: Columns) -> Fields:
    """Find the text in a table of rows to label, and tell the user where."""
    fields = find_fields(table, columns.fields, columns.text)
    say(f"{table.name}: {_found(table, fields)}.")
    return fields


def read_examples(
    paths: Sequence[Path],
    layout: Layout,
    columns: Columns,
    *,
    classes: Sequence[Label] = (),
    beside: Sequence[Table] = (),
) -> Examples:
    """Read labelled files, and tell the user which columns were used.

    For a test set, pass the training set's `classes`, so that both spell their labels alike.
    `beside` are the command's other tables, which --text-column may be meant for.
    """
    tables = [read_table(path, _layout_for(path, layout), columns) for path in paths]
    require_somewhere([*tables, *beside], columns.text, "--text-column")
    require_somewhere(tables, filter(None, [columns.label]), "--label-column")
    parts = []
    for table in tables:
        label = find_label(table, columns.label, (*columns.text, *columns.fields))
        fields = find_fields(table, columns.fields, columns.text, label)
        say(f"{table.name}: {_found(table, fields)}, labels in {label!r}.")
        parts.append(LabelledTable(table, fields, label))
    return gather_examples(parts, classes)


def _layout_for(path: Path, layout: Layout) -> Layout:
    """The flags describe the user's own files, not a review file passed along with them."""
    default = Layout(flag_prefix=layout.flag_prefix)
    if layout != default and path.is_file():
        with suppress(HandfulError):
            if SUGGESTED in open_table(path, default).columns:
                return default
    return layout


def _found(table: Table, fields: Fields) -> str:
    names = " and ".join(map(repr, fields.columns.values()))
    rows = "row" if table.count == 1 else "rows"
    return f"{table.count:,} {rows} of {table.format}, text in {names}"
