"""Labelled examples from one or more tables."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from handful.core.errors import HandfulError, HandfulWarning, listing
from handful.core.rows import Row
from handful.tables import label_sets
from handful.tables.cells import as_text, is_blank, well_formed
from handful.tables.columns import Fields
from handful.tables.label_columns import marked
from handful.tables.limits import MAX_EXAMPLES
from handful.tables.model import Record, Table
from handful.tables.spellings import Label, label_key, merge_spellings
from handful.tables.typos import likely_typos

_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(NULL|DIV/0|VALUE|REF|NUM|SPILL|CALC)!)")


class LabelledTable(NamedTuple):
    table: Table
    fields: Fields
    label: str | tuple[str, ...]  # the column, or a column of 0 and 1 for each of several labels

    @property
    def label_columns(self) -> tuple[str, ...]:
        return () if isinstance(self.label, str) else self.label

    @property
    def first_label_column(self) -> str:
        return self.label if isinstance(self.label, str) else self.label[0]


class Examples(NamedTuple):
    """`rows` and `labels` are the `X` and `y` of `FewShotClassifier.fit`."""

    rows: list[Row]
    labels: list[Any]  # a `Label` each, or a list of them
    places: list[str]  # such as "examples.csv, line 7"


class NoExamples(HandfulError):
    def __init__(self, parts: Sequence[LabelledTable]) -> None:
        names = listing([part.table.name for part in parts])
        super().__init__(f"No row of {names} has both a text and a label. Label a few rows.")


def gather_examples(parts: Sequence[LabelledTable], classes: Sequence[Label] = ()) -> Examples:
    """Join the tables' examples. A label that resembles one of `classes` takes its spelling."""
    found = [example for part in parts for example in _examples(part)]
    if not found:
        raise NoExamples(parts)
    rows, labels, places = map(list, zip(*found, strict=True))
    labels = merge_spellings(labels, classes)
    _warn_of_typos(labels, places, classes)
    return Examples(rows, labels, places)


def gather_label_sets(parts: Sequence[LabelledTable], classes: Sequence[Label] = ()) -> Examples:
    """As `gather_examples`, with a list of labels for each example."""
    found = [example for part in parts for example in _examples(part, several=True)]
    if not found:
        raise NoExamples(parts)
    rows, sets, places = map(list, zip(*found, strict=True))
    sets = _split_joined(sets, places, classes)
    labels = merge_spellings([label for s in sets for label in s], classes)
    _warn_of_typos(labels, [p for p, s in zip(places, sets, strict=True) for _ in s], classes)
    merged = iter(labels)
    return Examples(rows, [list(dict.fromkeys(next(merged) for _ in s)) for s in sets], places)


def class_names(parts: Sequence[LabelledTable], labels: Sequence[Label]) -> dict[Label, str]:
    """The names that the tables' schemas give to `labels`, to pass as `label_words`."""
    names: dict[str, str] = {}
    for part in parts:
        for number, name in enumerate(part.table.columns[part.first_label_column].class_names):
            if names.setdefault(str(number), name) != name:
                raise part.table.file.error(
                    f"the label {number} means {name!r} here, but {names[str(number)]!r} in "
                    "another file. Give both files the same classes."
                )
    return {label: names[str(label)] for label in dict.fromkeys(labels) if str(label) in names}


def _examples(part: LabelledTable, several: bool = False) -> Iterator[tuple[Row, Any, str]]:
    table, unit = part.table, part.table.source.unit
    if table.count > MAX_EXAMPLES:
        raise table.file.error(f"more examples than the limit of {MAX_EXAMPLES:,}. Take a sample.")
    skipped = defaultdict(list)
    for record in table:
        row, label = part.fields.row(record), record.cells.get(part.first_label_column)
        place = f"{unit} {record.number}"
        if record.number in table.extra_headers:
            skipped["repeating the header"].append(record.number)
        elif several and row and (labels := _label_set(part, record, place)) is not None:
            yield row, labels, table.place(record)
        elif several:
            skipped["with no label" if row else "with no text"].append(record.number)
        elif is_blank(label) or (
            label == -1 and table.columns[part.first_label_column].class_names
        ):
            skipped["with no label"].append(record.number)
        elif isinstance(label, str) and _SPREADSHEET_ERROR.fullmatch(label):
            skipped["with an error such as #N/A for a label"].append(record.number)
        elif row is None:
            skipped["with no text"].append(record.number)
        elif isinstance(label, list | dict):
            raise table.file.error(
                f"the label is {as_text(label)[:80]}. Give it one value, or pass --multi-label.",
                place,
            )
        else:
            yield row, _label(label), table.place(record)
    for reason, numbers in skipped.items():
        _warn(f"{table.name}: skipped {len(numbers):,} {reason} ({unit} {listing(numbers)}).")


def _label_set(part: LabelledTable, record: Record, place: str) -> list[Label] | None:
    try:
        if part.label_columns:
            return marked(record, part.label_columns)
        cell = record.cells.get(part.first_label_column)
        is_error = isinstance(cell, str) and _SPREADSHEET_ERROR.fullmatch(cell)
        labels = None if is_error else label_sets.parse(cell)
    except HandfulError as error:
        raise part.table.file.error(str(error), place) from None
    return None if labels is None else list(map(_label, labels))


def _split_joined(
    sets: list[list[Label]], places: list[str], classes: Sequence[Label]
) -> list[list[Label]]:
    """`a, b` and `a|b` are two labels if both also stand alone. A comma may be part of a name."""
    first = {label: p for p, s in zip(places[::-1], sets[::-1], strict=True) for label in s}
    stated, known = set(map(label_key, classes)), set(map(label_key, [*first, *classes]))
    split: dict[Label, list[str]] = {}
    for label, place in first.items():
        parts = [part.strip() for part in re.split("[,|]", str(label)) if part.strip()]
        if len(parts) < 2 or label_key(label) in stated:
            continue
        if all(label_key(part) in known for part in parts):
            split[label] = parts
        elif not classes:  # with classes, it is refused as not among them
            _warn(f"{place}: {label!r} is taken as one label. Separate several with ';'.")
    if split:
        _warn(f"Cells such as {next(iter(split))!r} are taken as several labels.")
    return [[part for label in s for part in split.get(label, [label])] for s in sets]


def _warn_of_typos(labels: list[Label], places: list[str], classes: Sequence[Label]) -> None:
    for rare, common in () if set(labels) <= set(classes) else likely_typos(labels):
        place = places[labels.index(rare)]
        kept = "" if classes else " It is kept as a class."
        _warn(f"{place}: the label {rare!r} may be a typo for {common!r}.{kept}")


def _label(value: Any) -> Label:
    if isinstance(value, float) and value.is_integer():
        return int(value)  # pandas turns whole numbers into floats when one is missing
    return value if isinstance(value, int) else well_formed(as_text(value))


def _warn(message: str) -> None:
    warnings.warn(message, HandfulWarning, stacklevel=3)
