"""Labelled examples from one or more tables."""

import re
import unicodedata
import warnings
from collections import Counter, defaultdict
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
from handful.tables.typos import likely_typos

Label = str | int | bool

_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(NULL|DIV/0|VALUE|REF|NUM|SPILL|CALC)!)")
_WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]00?")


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
    labels = _merge_spellings(labels, classes)
    for rare, common in () if set(labels) <= set(classes) else likely_typos(labels):
        place = places[labels.index(rare)]
        _warn(f"{place}: the label {rare!r} may be a typo for {common!r}. It is kept as a class.")
    return Examples(rows, labels, places)


def gather_label_sets(parts: Sequence[LabelledTable], classes: Sequence[Label] = ()) -> Examples:
    """As `gather_examples`, with a list of labels for each example."""
    found = [example for part in parts for example in _examples(part, several=True)]
    if not found:
        raise NoExamples(parts)
    rows, sets, places = map(list, zip(*found, strict=True))
    merged = iter(_merge_spellings([label for labels in sets for label in labels], classes))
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
        elif several and (labels := _label_set(part, record, place)) is not None and row:
            yield row, labels, table.place(record)
        elif several:
            skipped["with no label" if labels is None else "with no text"].append(record.number)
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


def _label(value: Any) -> Label:
    if isinstance(value, float) and value.is_integer():
        return int(value)  # pandas turns whole numbers into floats when one is missing
    return value if isinstance(value, int) else well_formed(as_text(value))


def _merge_spellings(labels: list[Label], classes: Sequence[Label]) -> list[Label]:
    """Make one class of labels that differ only in case, spacing, a full stop, ".0" or type."""
    spellings: dict[str, Counter[Label]] = defaultdict(Counter)
    for label in labels:
        spellings[label_key(label)][label] += 1
    chosen = {key: _best_spelling(counts) for key, counts in spellings.items()}
    if len(set(map(type, chosen.values()))) > 1:  # classes must be sortable
        chosen = {key: str(label) for key, label in chosen.items()}
    chosen |= {label_key(label): label for label in classes}
    for key, counts in spellings.items():
        if len(written := dict.fromkeys(map(str, counts))) > 1:
            variants = listing([repr(spelling) for spelling in written])
            _warn(f"The labels {variants} are taken as one class, {chosen[key]!r}.")
    return [chosen[label_key(label)] for label in labels]


def _best_spelling(counts: Counter[Label]) -> Label:
    """Prefer the number 1 to the text "1", that to "1.0", and otherwise the commonest spelling."""

    def rank(label: Label) -> tuple[bool, bool, int]:
        return not isinstance(label, str), not _WHOLE_FLOAT.fullmatch(str(label)), counts[label]

    label = max(counts, key=rank)
    return " ".join(label.split()) if isinstance(label, str) else label


def label_key(label: Label) -> str:
    text = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    if whole := _WHOLE_FLOAT.fullmatch(text):
        return whole[1]
    return text.removesuffix(".") or text


def _warn(message: str) -> None:
    warnings.warn(message, HandfulWarning, stacklevel=3)
