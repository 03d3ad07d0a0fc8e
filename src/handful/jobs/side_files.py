"""Where the files go that a job writes for a person to fill in."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from handful.core.errors import HandfulError
from handful.core.rows import folded
from handful.jobs.output import Destination
from handful.jobs.paths import PathLike, check_writable, file_name
from handful.jobs.workspace import Workspace, free_path, is_stream, numbered
from handful.tables import FORMATS, Column, Layout, open_table, output_format
from handful.tables.cells import as_text
from handful.tables.formats import Writer
from handful.tables.formulas import DELIMITED, guarded, unguarded
from handful.tables.questions import Question

EDITABLE = ("tsv", "jsonl", "xlsx")  # any other output gets CSV

Lines = Sequence[Mapping[str, Any]]


class SideFile(NamedTuple):
    path: Path
    format: str
    writer: Writer

    @classmethod
    def of(
        cls,
        kind: str,
        rows: int | None,
        named: PathLike | None,
        output: Path | None,
        like: Destination,
        question: Question,
    ) -> "SideFile | None":
        """The named file, or else one beside the output, such as out.review.csv.

        Raises if that many `rows` of the table cannot be written there.
        """
        if not rows:
            return None
        flag, format = f"--{kind}-file", like.format if like.format in EDITABLE else "csv"
        if named is not None:
            path = file_name(named, flag)
            format = output_format(path, None, like.format)
        elif output is None or is_stream(output):
            path = Path(f"{question.infix}.{kind}.{format}".removeprefix("."))
        else:
            path = output.with_suffix(f"{question.infix}.{kind}.{format}")
        FORMATS[format].check(like.table.columns, min(rows, like.table.count))
        check_writable(path, flag)
        same_dialect = format == like.format and format in ("csv", "tsv")
        writer = like.writer if same_dialect else FORMATS[format].write
        return cls(path, format, partial(write_guarded, writer) if format in DELIMITED else writer)

    def save(self, columns: Mapping[str, Column], rows: Lines, workspace: Workspace) -> Path:
        """An earlier file may hold a person's work. It is used if it has these very rows, filled
        in or not, and otherwise the new one gets a number."""
        for path in takewhile(Path.is_file, numbered(self.path)):
            if _holds(path, self.format, list(columns), rows):
                return path
        with workspace.drafting(path := free_path(self.path)) as draft:
            self.writer(draft, columns, rows)
        return path


def _holds(path: Path, format: str, names: list[str], rows: Lines) -> bool:
    """Rows are matched by their first column. Fractions are left out, as spreadsheets round."""
    with suppress(HandfulError):
        table = open_table(path, Layout(format, expected=tuple(names)))
        found = {_plain(cells.get(names[0])): cells for _, cells in table}
        return table.count == len(rows) and all(
            _plain(found.get(_plain(row[names[0]]), {}).get(guarded(name))) == _plain(cell)
            for row in rows
            for name, cell in row.items()
            if not isinstance(cell, float | None)
        )
    return False


def _plain(cell: Any) -> str:
    return folded(unguarded(as_text(cell)))


def write_guarded(
    write: Writer, path: Path, columns: Mapping[str, Column], rows: Iterable[Mapping[str, Any]]
) -> None:
    """These files are made to be opened in a spreadsheet, where a text must stay text."""
    cells = ({guarded(name): guarded(cell) for name, cell in row.items()} for row in rows)
    write(path, {guarded(name): column for name, column in columns.items()}, cells)
