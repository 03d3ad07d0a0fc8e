"""Opening a job's input and examples, and telling the user what was found in them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from handful.core.errors import HandfulError, counted, listing
from handful.core.listener import QUIET, Listener
from handful.prompt.template import Template
from handful.tables import (
    Examples,
    Fields,
    LabelledTable,
    Layout,
    Table,
    find_fields,
    gather_examples,
    open_table,
)
from handful.tables.columns import require_somewhere
from handful.tables.label_columns import find_label_columns, form_columns
from handful.tables.questions import UNNAMED, Question
from handful.tables.spellings import Label
from handful.tables.verdicts import NO_VERDICT, find_verdicts


@dataclass(frozen=True)
class Columns:
    """The columns that the user named, and the classifier's fields that they fill."""

    text: tuple[str, ...] = ()
    label: str | None = None
    fields: tuple[str, ...] = ("text",)
    several_labels: bool = False  # whether a row may have any number
    more_labels: tuple[str, ...] = ()  # other columns that hold some of them
    verdict: str | None = None  # the column that says whether a row's label holds
    question: Question = UNNAMED  # whose labels to take from an output that has several

    @property
    def labels(self) -> tuple[str, ...]:
        return () if self.label is None else (self.label, *self.more_labels)

    def for_settings(self, settings: Mapping[str, Any]) -> "Columns":
        several = bool(settings.get("multi_label"))
        return replace(self.for_template(settings.get("template")), several_labels=several)

    def for_template(self, template: str | None) -> "Columns":
        return replace(self, fields=Template(template).fields) if template else self


def read_table(path: Path, layout: Layout, columns: Columns, listener: Listener = QUIET) -> Table:
    """Open a file, and tell the user what had to be guessed."""
    expected = (*columns.text, *columns.fields, *columns.labels)
    table = open_table(path, replace(layout, expected=expected))
    for note in table.source.notes:
        listener.say(f"{table.name}: {note}.")
    return table


def text_fields(table: Table, columns: Columns, listener: Listener = QUIET) -> Fields:
    """Find the text in a table of rows to label, and tell the user where."""
    fields = find_fields(table, columns.fields, columns.text)
    listener.say(f"{table.name}: {_found(table, fields)}.")
    return fields


def read_examples(
    paths: Sequence[Path],
    layout: Layout,
    columns: Columns,
    *,
    classes: Sequence[Label] = (),
    beside: Sequence[Table] = (),
    listener: Listener = QUIET,
) -> Examples:
    """Read every labelled row, and tell the user which columns were used.

    Labels that conflict are all kept, as a test set must keep its hard rows.

    For a test set, pass the training set's `classes`, so that both spell their labels alike.
    `beside` are the command's other tables, which --text-column may be meant for.
    """
    parts = labelled_tables(paths, layout, columns, beside, listener, classes)
    return gather_examples(parts, classes, columns.several_labels)


def labelled_tables(
    paths: Sequence[Path],
    layout: Layout,
    columns: Columns,
    beside: Sequence[Table],
    listener: Listener,
    classes: Sequence[Label] = (),
) -> list[LabelledTable]:
    layouts = [_layout_for(path, layout) for path in paths] if len(paths) > 1 else [layout]
    tables = [read_table(*file, columns, listener) for file in zip(paths, layouts, strict=False)]
    require_somewhere([*tables, *beside], columns.text, "--text-column")
    require_somewhere(tables, columns.labels, "--label-column")
    require_somewhere(tables, {columns.verdict or NO_VERDICT} - {NO_VERDICT}, "--verdict-column")
    return [_labelled(table, columns, classes, listener) for table in tables]


def _labelled(
    table: Table, columns: Columns, classes: Sequence[Label], listener: Listener
) -> LabelledTable:
    not_labels = [*columns.text, *columns.fields, *filter(None, [columns.verdict])]
    labels = find_label_columns(table, columns.labels, not_labels, classes, columns.several_labels)
    parent = [labels.parent] if labels.parent else []
    no_text = [*parent, *labels.names, *form_columns(table)]
    fields = find_fields(table, columns.fields, columns.text, *no_text)
    used = [*fields.columns.values(), *no_text]
    where = listing([repr(labels.classes.get(name, name)) for name in (*parent, *labels.names)])
    listener.say(f"{table.name}: {_found(table, fields)}, labels in {where}.")
    verdicts = find_verdicts(table, columns.verdict, labels.names[0], used)
    return LabelledTable(table, fields, labels, verdicts)


def _layout_for(path: Path, layout: Layout) -> Layout:
    """The flags describe the user's own files, not those that handful wrote for filling in."""
    default = Layout(flag_prefix=layout.flag_prefix)
    if layout != default and path.is_file():
        with suppress(HandfulError):
            if form_columns(open_table(path, default)):
                return default
    return layout


def _found(table: Table, fields: Fields) -> str:
    names = " and ".join(map(repr, fields.columns.values()))
    return f"{counted(table.count)} of {table.format}, text in {names}"
