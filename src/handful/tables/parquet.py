"""Parquet, in batches. Columns that came from Parquet keep their types."""

import datetime
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from handful.errors import HandfulError
from handful.tables.cells import as_text, is_blank, well_formed
from handful.tables.model import Column, File, Record, Source

READ_ROWS = 1_024
GROUP_ROWS = 16_384

# A column of any other mixture of kinds is written as text, which loses nothing.
_TYPES = {
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
    frozenset({datetime.datetime}): pa.timestamp("us"),
}


def read(file: File) -> Source:
    with _opened(file) as parquet:
        schema = parquet.schema_arrow
    if len(set(schema.names)) < len(schema.names):
        raise file.error("two columns have the same name. Rename one.")
    columns = {field.name: Column(arrow_type=field.type) for field in schema}
    return Source(lambda: _records(file), "row", columns)


def write(path: Path, columns: Mapping[str, Column], rows: Iterable[Mapping[str, Any]]) -> None:
    schema = pa.schema([(name, _type(column)) for name, column in columns.items()])
    remaining = iter(rows)
    with pq.ParquetWriter(path, schema) as writer:
        while group := list(islice(remaining, GROUP_ROWS)):
            arrays = [_array([row.get(name) for row in group], c) for name, c in columns.items()]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


@contextmanager
def _opened(file: File) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(file.path, pre_buffer=False) as parquet:
            yield parquet
    except HandfulError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise file.error(
            f"cannot be read as Parquet ({error}). Export it again, or set {file.flag('format')}."
        ) from error


def _records(file: File) -> Iterator[Record]:
    with _opened(file) as parquet:
        rows = (row for batch in parquet.iter_batches(READ_ROWS) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield Record(number, row)


def _type(column: Column) -> pa.DataType:
    if column.arrow_type is not None:
        return column.arrow_type
    return _TYPES.get(frozenset(column.kinds), pa.string())


def _array(values: list[Any], column: Column) -> pa.Array:
    kind = _type(column)
    if column.arrow_type is None and kind == pa.string():
        values = [None if value is None else well_formed(as_text(value)) for value in values]
    elif column.arrow_type is None:
        values = [None if is_blank(value) else value for value in values]
    return pa.array(values, kind)
