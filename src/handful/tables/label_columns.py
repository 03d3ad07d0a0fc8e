"""Labels over several columns: `Topic 1` and `Topic 2`, or a column of marks for each class."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from handful.core.errors import HandfulError, listing
from handful.core.levels import Levels
from handful.core.rows import LABEL
from handful.tables.cells import as_mark, as_text, is_blank
from handful.tables.columns import find_column, find_label, first_values, named_as_labels
from handful.tables.levels import level_headings
from handful.tables.model import Record, Table
from handful.tables.names import (
    CONFIDENCE,
    LABEL_NAMES,
    ROW,
    SUGGESTED,
    is_never_label,
    is_one_of,
    plain,
    stem,
    words,
)

_SERIES_NAMES = frozenset({("code",), ("theme",)})  # beside the familiar names of label columns
_CODER_NAMES = frozenset({"annotator", "coder", "rater", "labeller", "labeler", "reviewer"})
_CODER_NAMES |= {"worker", "completedby", "labelledby", "labeledby", "annotatedby", "codedby"}


class LabelColumns(NamedTuple):
    names: tuple[str, ...]
    classes: Mapping[str, str] = {}  # the class of each, if they hold marks in place of labels
    parent: str | None = None  # the column of each label's parent, with two levels


def find_label_columns(
    table: Table,
    named: Sequence[str],
    taken: Collection[str],
    classes: Sequence[Any],
    several: bool,
) -> LabelColumns:
    """The `named` columns that the table has, or else a guess among those that are not `taken`."""
    series = _series(table, taken)
    if columns := [column for name in named if (column := find_column(table, name))]:
        if several:
            return _named(table, columns, series)
        return _two_levels(table, *columns) if len(columns) > 1 else _as_they_are(table, columns)
    if form_columns(table) and LABEL in table.columns and (coders_columns(table) or not several):
        return LabelColumns((LABEL,))
    may_nest = not several and (not classes or Levels(classes).nested)
    if may_nest and (levels := level_headings(n for n in first_values(table) if n not in taken)):
        return LabelColumns((find_label(table, levels[1]),), parent=find_label(table, levels[0]))
    if several and (marks := _columns_of_marks(table, classes, taken)):
        return LabelColumns(tuple(marks), marks)
    if set(named_as_labels(table)) - set(series):
        label = find_label(table, text=taken)
        if label not in series:
            return LabelColumns((label,))
    if not several:
        _refuse_several(table, series)
    elif series:
        _refuse_two_coders(table, series)
        return _as_they_are(table, series)
    return LabelColumns((find_label(table, text=taken),))


def marked(
    record: Record, columns: Sequence[str], classes: Mapping[str, str] = {}
) -> list[Any] | None:
    """The marked columns, or their `classes`. None if all are blank, as nobody labelled the row."""
    found = []
    for column in columns:
        cell, name = record.cells.get(column), classes.get(column, column)
        if (mark := as_mark(cell)) is None and plain(as_text(cell)) != plain(name):
            raise HandfulError(
                f"{name!r} holds {as_text(cell)[:80]!r}. Write 0 or 1. If that column is no class, "
                "name the others with --class."
            )
        if mark is not False:
            found.append(name)
    return None if all(is_blank(record.cells.get(column)) for column in columns) else found


def coders_columns(table: Table) -> list[str]:
    """In a file of conflicts, the columns `label_<coder>`, which come before the `label` to use."""
    before = takewhile(LABEL.__ne__, table.columns) if LABEL in table.columns else ()
    found = [name for name in before if name.startswith(f"{LABEL}_") and not is_never_label(name)]
    return found if len(found) > 1 else []


def form_columns(table: Table) -> list[str]:
    """Those that handful adds to a file for filling in: a review, an audit or conflicts.

    There are none in any other file.
    """
    is_audit = next(iter(table.columns)) == ROW and LABEL in table.columns
    if is_audit or SUGGESTED in table.columns:
        return [name for name in (ROW, "draw", SUGGESTED, CONFIDENCE) if name in table.columns]
    return coders_columns(table)


def find_coder(table: Table) -> str | None:
    """The column that says who gave each label."""
    for name in first_values(table):
        heading = words(name if name in table.columns else name.partition(".")[2])
        if "".join(word for word in heading if word not in ("id", "name", "email")) in _CODER_NAMES:
            return name
    return None


def _named(table: Table, named: list[str], series: list[str]) -> LabelColumns:
    """A heading also names the columns that repeat it, continue it or stand under it."""
    marks, spans = _marks(table), _spans(table)
    columns: list[str] = []
    for name in named:
        repeats = [n for n in table.columns if stem(n) == stem(name) and n.startswith(f"{name}_")]
        columns += [name, *(repeats if name in table.source.repeated else ())]
        columns += [column for column in spans.get(name, ()) if column in marks]
    if named == series[:1] and _share_labels(table, series) and not _like_coders(table, series):
        columns += series
    found = _as_they_are(table, list(dict.fromkeys(columns)))
    if len(found.names) > 1 and all(name in marks for name in found.names):
        return found._replace(classes={name: marks[name] for name in found.names})
    return found


def _two_levels(table: Table, *columns: str) -> LabelColumns:
    """The columns that a user named, if they can be a parent's and a child's."""
    parent, child = level_headings(columns) or columns[:2]
    if len(columns) > 2 or (_share_labels(table, [*columns]) and not level_headings(columns)):
        raise HandfulError(
            "--label-column is repeated. Give it once, or once for each of two levels, or pass "
            "--multi-label if a row may have several labels."
        )
    return LabelColumns((find_label(table, child),), parent=find_label(table, parent))


def _as_they_are(table: Table, columns: Sequence[str]) -> LabelColumns:
    return LabelColumns(tuple(find_label(table, name) for name in columns))


def _series(table: Table, taken: Collection[str]) -> list[str]:
    """The only columns that have one familiar heading, repeated or numbered."""
    others, by_stem = {find_column(table, name) for name in taken}, defaultdict(list)
    for name, column in table.columns.items():
        heading = stem(name)
        familiar = heading in _SERIES_NAMES or is_one_of("".join(heading[-1:]), LABEL_NAMES)
        if familiar and not (column.hidden or name in others or is_never_label(name)):
            by_stem[heading].append(name)
    found = [names for names in by_stem.values() if len(names) > 1]
    return found[0] if len(found) == 1 else []


def _share_labels(table: Table, series: list[str]) -> bool:
    """False if the later columns have labels of their own, such as subcategories."""
    values = first_values(table)
    return any(set(values[series[0]]) & set(values[name]) for name in series[1:])


def _like_coders(table: Table, series: list[str]) -> bool:
    """One person seldom gives a row the same label twice, but two people do."""
    rows = [[c for name in series if not is_blank(c := r.cells.get(name))] for r in table.head]
    several = [list(map(as_text, cells)) for cells in rows if len(cells) > 1]
    return 4 * sum(len(set(cells)) < len(cells) for cells in several) > len(several)


def _refuse_two_coders(table: Table, series: list[str]) -> None:
    if _like_coders(table, series):
        raise table.file.error(
            f"{_listed(series)} often hold the same label, so they may be different people's. "
            "Give --label-column for each column to use."
        )


def _refuse_several(table: Table, series: list[str]) -> None:
    values = first_values(table)
    boxes = [column for column, name in _marks(table).items() if name in values[column]]
    if len(columns := series if _share_labels(table, series) else boxes) > 1:
        raise table.file.error(
            "its labels are in several columns. To use them all, pass --multi-label. To use one, "
            f"name it with --label-column. They are: {_listed(columns)}."
        )


def _columns_of_marks(
    table: Table, classes: Sequence[Any], taken: Collection[str]
) -> dict[str, str]:
    """Those named as the classes, or else all. None if a column has a name such as `labels`."""
    marks, stated = _marks(table), {plain(str(name)) for name in classes} - {""}
    named = {column: column for name in classes if (column := find_column(table, str(name)))}
    named |= {column: name for column, name in marks.items() if plain(name) in stated}
    no_class = {find_coder(table), *(find_column(table, name) for name in taken)}
    found = named or {column: name for column, name in marks.items() if column not in no_class}
    others = [name for name in named_as_labels(table) if name not in found]
    has_sets = any(is_one_of(name, {LABEL}) for name in others) if named else bool(others)
    return found if len(found) > 1 and not has_sets else {}


def _marks(table: Table) -> dict[str, str]:
    """The class of each column that mostly holds marks, such as 0 and 1, or its own name.

    A few other values do not count against a column, or a typo would silently lose a class.
    """
    values, found = first_values(table), {}
    subheader = _subheader(table)
    spanned = {name for first, rest in _spans(table).items() for name in (first, *rest)}
    for column in filter(values.__contains__, table.columns):
        cells, below = values[column], as_text(subheader.get(column)).strip()
        name = below if below and column in spanned else column
        if not name or is_never_label(name):
            continue
        usual = Counter(cells).most_common(1)[0][0] if cells else ""
        is_uniform = 2 * sum(plain(cell) == plain(usual) for cell in cells) >= len(cells)
        if 2 * sum(as_mark(cell) is not None for cell in cells) > len(cells):
            found[column] = name
        elif is_uniform and _ends_in(below or column, usual):
            found[column] = name if plain(name) == plain(usual) else usual
        elif is_uniform and name != column and not {"other", "specify"} & set(words(name)):
            found[column] = name  # a box of a survey's question, though its cells do not name it
    return found


def _ends_in(heading: str, name: str) -> bool:
    """As `Which topics apply? - Billing` does in `Billing`."""
    return bool(words(name)) and words(heading)[-len(words(name)) :] == words(name)


def _subheader(table: Table) -> Mapping[str, Any]:
    """The second header row, if there is one."""
    first = next(iter(table), None) if table.extra_rows else None
    return first.cells if first and first.number in table.extra_rows else {}


def _spans(table: Table) -> dict[str, list[str]]:
    """Each heading that columns with no heading follow, with those columns."""
    spans, heading = defaultdict(list), ""
    for name in table.columns:
        if name not in table.source.unnamed:
            heading = name
        elif heading:
            spans[heading].append(name)
    return dict(spans)


def _listed(columns: Sequence[str]) -> str:
    return listing([repr(name) for name in columns])
