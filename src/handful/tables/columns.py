"""Which columns hold the text and the label. A guess is made only where no other is sensible."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from handful.errors import HandfulError, listing
from handful.tables.cells import as_text, is_blank, well_formed
from handful.tables.model import Record, Table
from handful.tables.names import LABEL_NAMES, TEXT_NAMES, is_one_of, plain, words

Row = dict[str, str]
Test = Callable[[str], bool]  # of a column, by its name

# Three words in a row, or a run of a script that is written without spaces.
_PROSE = re.compile(r"[^\W\d_]\S*\s+\S+\s+\S*[^\W\d_]|[\u0e00-\u0e7f\u3040-\u9fff]{5}")


@dataclass(frozen=True)
class Fields:
    """For each field of the template, the column of one table that fills it."""

    columns: Mapping[str, str]

    def row(self, record: Record) -> Row | None:
        """What the classifier sees of a record, or None if that is all blank."""
        row = {field: _clean(record.cells.get(name)) for field, name in self.columns.items()}
        return row if any(row.values()) else None


def find_column(table: Table, name: str) -> str | None:
    """The column of that name, or else the only one that differs in just case and spacing."""
    if name in table.columns:
        return name
    alike = [column for column in table.columns if plain(name) and plain(column) == plain(name)]
    return alike[0] if len(alike) == 1 else None


def require_somewhere(tables: Sequence[Table], names: Iterable[str], flag: str) -> None:
    """Files may call a column differently, so a flag need fit only one. A typo fits none."""
    for name in names:
        if all(find_column(table, name) is None for table in tables):
            has = " ".join(f"{table.name} has: {_listed(table)}." for table in tables)
            raise HandfulError(f"{flag} {name!r} names no column. {has}")


def find_fields(
    table: Table, fields: Sequence[str], named: Sequence[str] = (), label: str | None = None
) -> Fields:
    """Fill the fields from the `named` columns, or columns of their own name, or by a guess."""
    if named and len(named) != len(fields):
        raise HandfulError(
            f"The template's fields are {listing(fields)}, but --text-column names "
            f"{listing(named)}. Give it once for each field, in that order."
        )
    if sorted(map(plain, named)) == sorted(map(plain, fields)):
        named = ()  # the same names in another order must not swap the fields
    for names in filter(None, (named, fields)):
        found = [column for name in names if (column := find_column(table, name)) is not None]
        unclear = names is not named and len(fields) == 1 and table.source.repeated & set(found)
        if len(found) == len(fields) and not unclear:
            return Fields(dict(zip(fields, found, strict=True)))
    if len(fields) > 1:
        raise table.file.error(
            f"needs a column for each of {listing(fields)}, but has: {_listed(table)}. "
            "Name them in that order, each with its own --text-column."
        )
    return Fields({fields[0]: _guess_text(table, label)})


def find_label(table: Table, named: str | None = None, text: Iterable[str] = ()) -> str:
    if named is not None and (found := find_column(table, named)) is not None:
        return found
    taken = {find_column(table, name) for name in text}
    # A model's guesses are never taken for a person's labels, unless the flag names them.
    others = [
        name
        for name in table.columns
        if name not in taken
        and not {"predicted", "suggested", "confidence"} & set(words(name))
        and not name.startswith("p_")
    ]
    tests = [*_name_tests("label", LABEL_NAMES), _by_content(table, partial(_repeats, table))]
    return _only(table, others, tests, "the labels. Name it with --label-column")


def _guess_text(table: Table, label: str | None) -> str:
    others = [name for name in table.columns if name != label]

    def fits(name: str) -> bool:
        is_text = table.columns[name].kinds <= {str}
        return is_text and (len(others) == 1 or _is_prose(table, name))

    tests = [*_name_tests("text", TEXT_NAMES), _by_content(table, fits)]
    fix = "the text. Name it with --text-column, once for each if there are several"
    return _only(table, others, tests, fix)


def _only(table: Table, candidates: list[str], tests: list[Test], what_and_fix: str) -> str:
    """The strongest test that any column passes must leave just one."""
    passed = next(filter(None, (list(filter(test, candidates)) for test in tests)), [])
    if len(passed) == 1 and passed[0] not in table.source.repeated:
        return passed[0]
    hint = ""
    if _header_was_guessed(table) and not passed:
        flag = table.file.flag("header-row")
        hint = f" If those are not the names, set {flag} to the header's row, or to 0 for none."
    raise table.file.error(
        f"cannot tell which column holds {what_and_fix}. The columns are: {_listed(table)}.{hint}"
    )


def _name_tests(usual: str, known: frozenset[str]) -> list[Test]:
    return [
        lambda name: plain(name) == usual,
        lambda name: is_one_of(name, known),
        # Such as "Customer message". A longer name may be the first row of a headerless file.
        lambda name: len(words(name)) == 2 and is_one_of(words(name)[1], known),
    ]


def _by_content(table: Table, test: Test) -> Test:
    """Content decides only under a real header. A first row of data would be lost in silence."""
    if not _header_was_guessed(table):
        return test
    may_be_data = any(name.isdigit() or name in _values(table, name) for name in table.columns)
    return lambda name: not may_be_data and name.isidentifier() and test(name)


def _header_was_guessed(table: Table) -> bool:
    return table.format in ("csv", "tsv", "xlsx") and table.file.layout.header_row is None


def _is_prose(table: Table, name: str) -> bool:
    values = _values(table, name)
    return sum(bool(_PROSE.search(value[:200])) for value in values) > len(values) / 2


def _repeats(table: Table, name: str) -> bool:
    values = _values(table, name)
    return 1 < len(set(values)) <= len(values) / 2


def _values(table: Table, name: str) -> list[str]:
    cells = (record.cells.get(name) for record in table.head)
    return [as_text(cell).strip() for cell in cells if not is_blank(cell)]


def _listed(table: Table) -> str:
    return listing([repr(name[:60]) for name in table.columns], most=30)


def _clean(value: object) -> str:
    """The same text must give the same answer, however its file was saved."""
    return well_formed(as_text(value)).replace("\r\n", "\n").strip()
