"""Opening a table: one pass that finds every fault before a model has been loaded."""

import os
import shutil
import sys
import tempfile
import weakref
from pathlib import Path
from typing import Any, BinaryIO

from handful.errors import HandfulError
from handful.tables.cells import as_text, is_blank
from handful.tables.formats import FORMATS, input_format
from handful.tables.limits import MAX_CELL, MAX_COLUMNS, TOO_WIDE
from handful.tables.model import Column, File, Layout, Record, Table

HEAD_ROWS = 200
_EXACT = 2**53  # past this, a whole number does not survive as a float


def open_table(path: str | os.PathLike[str], layout: Layout | None = None) -> Table:
    """Check a file, or standard input for `-`, and count its rows, in bounded memory."""
    try:
        file = _locate(Path(path), layout or Layout())
        return _survey(file, input_format(file))
    except OSError as error:
        raise HandfulError(f"Cannot read {path}: {error.strerror or error}.") from error


def _locate(path: Path, layout: Layout) -> File:
    if str(path) == "-":
        return _spool("standard input", sys.stdin.buffer, layout)
    if path.is_file():
        return File(str(path), path, layout)
    with path.open("rb") as pipe:  # raises for a folder or a missing file
        return _spool(str(path), pipe, layout)


def _spool(name: str, stream: BinaryIO, layout: Layout) -> File:
    """A table is read more than once and a pipe cannot be, so copy it to disk."""
    folder = tempfile.mkdtemp(prefix="handful-")
    file = File(name, Path(folder, "input"), layout)
    weakref.finalize(file, shutil.rmtree, folder, ignore_errors=True)
    with file.path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return file


def _survey(file: File, format: str) -> Table:
    stamp = file.stamp()
    source = FORMATS[format].read(file)
    columns = dict(source.columns)
    head: list[Record] = []
    count = 0
    for count, record in enumerate(source.records(), 1):
        for name, value in record.cells.items():
            if name not in columns:
                columns[name] = Column()
            _observe(columns[name], value)
            if columns[name].longest > MAX_CELL:
                raise file.error(
                    f"the cell in {name!r} is longer than the limit of {MAX_CELL:,} characters. "
                    "Shorten it.",
                    f"{source.unit} {record.number}",
                )
        if len(columns) > MAX_COLUMNS:
            raise file.error(TOO_WIDE, f"{source.unit} {record.number}")
        if count <= HEAD_ROWS:
            head.append(record)
    kept = {name: c for name, c in columns.items() if c.kinds or name not in source.unnamed}
    if not kept:
        raise file.error("the file is empty.")
    return Table(file, format, source, kept, count, head, stamp)


def _observe(column: Column, value: Any) -> None:
    if is_blank(value):
        return
    kind = float if isinstance(value, float) else type(value)
    column.kinds.add(str if kind is int and abs(value) > _EXACT else kind)
    column.longest = max(column.longest, len(as_text(value)))
