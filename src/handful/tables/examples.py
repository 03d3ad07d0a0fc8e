"""Labelled examples from one or more tables."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import islice
from typing import Any, NamedTuple

from handful.core.errors import HandfulError, HandfulWarning, listing
from handful.core.rows import Row, duplicate_key
from handful.tables import label_sets
from handful.tables.cells import as_text, is_blank, well_formed
from handful.tables.columns import Fields, nested_fields
from handful.tables.conflicts import Annotation, keep_all
from handful.tables.formulas import unguarded
from handful.tables.joined_labels import check_whole, split_joined
from handful.tables.label_columns import (
    LabelColumns,
    coders_columns,
    find_coder,
    form_columns,
    marked,
)
from handful.tables.levels import nested_name
from handful.tables.model import MAX_EXAMPLES, Record, Table
from handful.tables.nested import holds_object, one_for_each_item
from handful.tables.spellings import Label, label_key, likely_typos, merge_spellings
from handful.tables.verdicts import Verdict

_SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(NULL|DIV/0|VALUE|REF|NUM|SPILL|CALC)!)")


class LabelledTable(NamedTuple):
    table: Table
    fields: Fields
    labels: LabelColumns
    verdicts: Sequence[Verdict] = ()

    @property
    def class_names(self) -> tuple[str, ...]:
        """What the labels 0, 1, 2... mean, if the file's schema says."""
        column = self.table.columns.get(self.labels.names[0])
        return column.class_names if column else ()


class Examples(NamedTuple):
    """`rows` and `labels` are the `X` and `y` of `FewShotClassifier.fit`."""

    rows: list[Row]
    labels: list[Any]  # a `Label` each, or a list of them
    places: list[str]  # such as "examples.csv, line 7"
    set_aside: Sequence[Annotation] = ()  # labelled rows that were corrected, or are in conflict

    @classmethod
    def of(
        cls, annotations: Sequence[Annotation], several: bool, set_aside: Sequence[Annotation] = ()
    ) -> "Examples":
        labels = [a.labels if several else a.labels[0] for a in annotations]
        rows, places = [a.row for a in annotations], [a.place for a in annotations]
        return cls(rows, labels, places, set_aside)


class NoExamples(HandfulError):
    def __init__(self, parts: Sequence[LabelledTable]) -> None:
        names = listing([part.table.name for part in parts])
        super().__init__(f"No row of {names} has both a text and a label. Label a few rows.")


def gather_examples(
    parts: Sequence[LabelledTable], classes: Sequence[Label] = (), several: bool = False
) -> Examples:
    """Every labelled row of the tables, even those in conflict, as a test set needs them."""
    if not (given := keep_all(read_annotations(parts, classes, several))):
        raise NoExamples(parts)
    return Examples.of(given, several)


def read_annotations(
    parts: Sequence[LabelledTable], classes: Sequence[Label], several: bool
) -> list[Annotation]:
    """The tables' labels, in one spelling each. One that resembles a class takes its spelling."""
    stated = set(map(label_key, classes))
    found = [a for i, part in enumerate(parts) for a in _annotations(part, i, stated, several)]
    found = _split(found, classes, several)
    labels = merge_spellings([label for a in found for label in a.labels], classes)
    _warn_of_typos(labels, [a.place for a in found for _ in a.labels], classes)
    merged, by_file = iter(labels), defaultdict(list)
    for a in found:
        a.labels[:] = dict.fromkeys(islice(merged, len(a.labels)))
        by_file[a.file].append(a)
    if several:
        by_file.update({i: _join_rows(parts[i], own) for i, own in by_file.items()})
    return [a for own in by_file.values() for a in own]


def class_names(parts: Sequence[LabelledTable], labels: Sequence[Label]) -> dict[Label, str]:
    """The names that the tables' schemas give to `labels`, to pass as `label_words`."""
    names: dict[str, str] = {}
    for part in parts:
        for number, name in enumerate(part.class_names):
            if names.setdefault(str(number), name) != name:
                raise part.table.file.error(
                    f"the label {number} means {name!r} here, but {names[str(number)]!r} in "
                    "another file. Give both files the same classes."
                )
    return {label: names[str(label)] for label in dict.fromkeys(labels) if str(label) in names}


def _annotations(
    part: LabelledTable, file: int, stated: Set[str], several: bool
) -> Iterator[Annotation]:
    table, unit = part.table, part.table.source.unit
    if table.count > MAX_EXAMPLES:
        raise table.file.error(f"more examples than the limit of {MAX_EXAMPLES:,}. Take a sample.")
    coder, coders, skipped = find_coder(table), coders_columns(table), defaultdict(list)
    for record in table:
        row, place = part.fields.row(record), table.place(record)
        if row is None:
            if record.number not in table.extra_rows:  # the reader has told of those
                skipped["with no text"].append(record.number)
            continue
        for cells in one_for_each_item(record.cells, part.labels.names[0]):
            try:
                labels = _labels(part, Record(record.number, cells), stated, several)
            except HandfulError as error:
                raise HandfulError(f"{place}: {error}") from None
            if not isinstance(labels, str):
                yield Annotation(row, labels, place, file, as_text(coder and cells.get(coder)))
                continue
            skipped[labels].append(record.number)
            if len({label_key(as_text(cells.get(name))) for name in coders} - {""}) > 1:
                yield Annotation(row, [], place, file, is_open=True)
    for reason, numbers in skipped.items():
        _warn(f"{table.name}: skipped {len(numbers):,} {reason} ({unit} {listing(numbers)}).")


def _labels(
    part: LabelledTable, record: Record, stated: Set[str], several: bool
) -> list[Label] | str:
    """The record's labels, or else the reason to skip it."""
    labels = marked(record, *part.labels[:2]) if part.labels.classes else None
    for cell in () if part.labels.classes else map(record.cells.get, part.labels.names):
        if isinstance(cell, str) and _SPREADSHEET_ERROR.fullmatch(cell):
            return "with an error such as #N/A for a label"
        if (found := _read(part, cell, stated, several)) is not None:
            labels = [*(labels or ()), *found]
    if part.labels.parent and not is_blank(parent := record.cells.get(part.labels.parent)):
        children = [str(_label(child)).strip() for child in labels or [""]]
        labels = [nested_name(str(_label(parent)).strip(), child) for child in children]
    if labels is None or not (labels or several) or (labels == [-1] and part.class_names):
        return "with no label"
    for verdict in part.verdicts:
        if verdict.rejects(record.cells):
            return f"whose label does not hold, as {verdict.column!r} says"
    if not several and len(labels) > 1:
        raise HandfulError(_one_or_several(as_text(record.cells.get(part.labels.names[0]))))
    return list(map(_label, labels))


def _read(part: LabelledTable, cell: Any, stated: Set[str], several: bool) -> list[Any] | None:
    is_text = isinstance(cell, str) and not is_blank(cell)
    if is_text and (label_key(cell) in stated or not (several or label_sets.is_set(cell))):
        return [cell.strip() if several else cell]
    try:
        return label_sets.parse(cell)
    except HandfulError:
        if holds_object(cell) and (inner := nested_fields(part.table, part.labels.names[0])):
            raise HandfulError(
                "the label is an object. Name one of its fields with --label-column: "
                f"{listing([repr(name) for name in inner])}."
            ) from None
        if part.labels.names[0] not in part.table.columns:
            raise HandfulError(
                f"{as_text(cell)[:80]} may answer several questions. Export the file as CSV, "
                "and name one question's column with --label-column."
            ) from None
        raise


def _one_or_several(cell: str) -> str:
    return (
        f"the label is {cell[:80]}, which reads as several. Give it one value, or pass "
        "--multi-label. If it is one class, name the classes with --class or --classes."
    )


def _split(found: list[Annotation], classes: Sequence[Label], several: bool) -> list[Annotation]:
    """Take apart the labels that are made of other labels."""
    places: dict[Label, str] = {}
    for a in found:
        for label in a.labels:
            places.setdefault(label, a.place)
    split = split_joined(places, classes)
    if joined := next((label for label in places if label in split), None):
        if not several:
            raise HandfulError(f"{places[joined]}: {_one_or_several(repr(joined))}")
        _warn(f"Cells such as {joined!r} are taken as several labels.")
        found = [
            a._replace(labels=[part for label in a.labels for part in split.get(label, [label])])
            for a in found
        ]
    if several and not classes:  # with classes, any other label is refused as not among them
        in_sets = {label for a in found if len(a.labels) > 1 for label in a.labels}
        whole = {label: place for label, place in places.items() if label not in split}
        check_whole(whole, in_sets, bool(split))
    return found


def _join_rows(part: LabelledTable, own: list[Annotation]) -> list[Annotation]:
    """Where a file has a row for each label, make one example of a coder's rows for one text.

    Other files give a row's whole set: those with several labels in a row, and those to fill in.
    """
    has_sets = len(part.labels.names) > 1 or any(len(a.labels) > 1 for a in own)
    if has_sets or form_columns(part.table):
        return own
    labels: dict[Any, list[Label]] = defaultdict(list)
    keys = [(duplicate_key(a.row), a.coder, bool(a.labels)) for a in own]
    for key, a in zip(keys, own, strict=True):
        labels[key] += a.labels
    joined = {key: [*dict.fromkeys(found)] for key, found in labels.items() if len(set(found)) > 1}
    kept, seen = [], set()
    for key, a in zip(keys, own, strict=True):
        if key not in joined or key not in seen:
            kept.append(a._replace(labels=joined.get(key, a.labels)))
        seen.add(key)
    if joined:
        first = next(a.place for a in kept if len(a.labels) > 1)
        _warn(f"{first}: rows that share a text are taken as one example with all their labels.")
    return kept


def _warn_of_typos(labels: list[Label], places: list[str], classes: Sequence[Label]) -> None:
    for rare, common in () if set(labels) <= set(classes) else likely_typos(labels):
        place = places[labels.index(rare)]
        kept = "" if classes else " It is kept as a class."
        _warn(f"{place}: the label {rare!r} may be a typo for {common!r}.{kept}")


def _label(value: Any) -> Label:
    if isinstance(value, float) and value.is_integer():
        return int(value)  # pandas turns whole numbers into floats when one is missing
    return value if isinstance(value, int) else unguarded(well_formed(as_text(value)))


def _warn(message: str) -> None:
    warnings.warn(message, HandfulWarning, stacklevel=3)
