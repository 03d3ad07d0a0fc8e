"""The table of formats, and which one a file is in."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from handful.errors import HandfulError
from handful.tables import delimited, jsonfile, parquet, plain, xlsx
from handful.tables.model import Column, File, Source
from handful.tables.text import find_encoding, read_lines

Writer = Callable[[Path, Mapping[str, Column], Iterable[Mapping[str, Any]]], None]


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    read: Callable[[File], Source]
    write: Writer
    # Given the columns and the number of rows, raises if the format cannot hold them.
    check: Callable[[Mapping[str, Column], int], None] = lambda _columns, _count: None


_write_csv = partial(delimited.write, delimiter=",")
_write_tsv = partial(delimited.write, delimiter="\t")

FORMATS = {
    "csv": Format((".csv",), delimited.read, _write_csv),
    "tsv": Format((".tsv", ".tab"), delimited.read, _write_tsv),
    "jsonl": Format((".jsonl", ".ndjson"), jsonfile.read, jsonfile.write_lines),
    "json": Format((".json",), jsonfile.read, jsonfile.write_document),
    "parquet": Format((".parquet", ".pq"), parquet.read, parquet.write),
    "xlsx": Format((".xlsx", ".xlsm"), xlsx.read, xlsx.write, xlsx.check),
    "txt": Format((".txt",), plain.read, _write_tsv),
}

_BY_SUFFIX = {suffix: name for name, entry in FORMATS.items() for suffix in entry.suffixes}
_BY_SIGNATURE = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx"}
_JSON_OPENING = re.compile(r'\s*((?P<row>\{\s*")|\[\s*[{"]|[\[{]\s*$)')
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as plain .xlsx.",
    b"\x1f\x8b": "compressed. Unpack it, or pipe it in: gunzip -c FILE | handful label - ...",
    b"%PDF-": "a PDF. Export its table as CSV or xlsx.",
}


def input_format(file: File) -> str:
    """By the flag, the first bytes, the extension or the first lines, in that order."""
    if file.layout.format:
        return file.layout.format
    with file.path.open("rb") as stream:
        start = stream.read(8)
    for signature, what in _UNREADABLE.items():
        if start.startswith(signature):
            raise file.error(f"this file is {what}")
    name = _BY_SIGNATURE.get(start[:4]) or _BY_SUFFIX.get(file.path.suffix.lower())
    # Excel saves tab-separated tables as .txt, so that extension settles nothing.
    return name if name and name != "txt" else _text_format(file, named_txt=name == "txt")


def output_format(path: Path | None, named: str | None, source: str) -> str:
    """By the flag or the extension. With neither, text stays in the format it came in."""
    if named:
        return named
    if path is None or not path.suffix:
        return source if source in ("tsv", "jsonl", "json") else "csv"
    suffix = path.suffix.lower()
    if suffix not in _BY_SUFFIX or suffix == ".xlsm":
        endings = ", ".join(entry.suffixes[0] for entry in FORMATS.values())
        raise HandfulError(
            f"Cannot tell which format to give {path}. End its name in one of {endings}, "
            "or set --output-format."
        )
    return _BY_SUFFIX[suffix]


def _text_format(file: File, named_txt: bool) -> str:
    first = next(filter(str.strip, read_lines(file, find_encoding(file))), "")
    if opening := _JSON_OPENING.match(first):
        return "jsonl" if opening["row"] else "json"
    reading = delimited.best_reading(file)
    tabs = reading.dialect.delimiter == "\t"
    # Sentences have commas too, but with a space after them, and not one on every line.
    regular = reading.width > 1 and reading.fit == 1 and not reading.dialect.padded
    if file.layout.delimiter or file.layout.header_row or reading.familiar > 1:
        is_table = True
    elif named_txt:
        is_table = regular and (tabs or reading.familiar > 0)
    else:
        is_table = regular or (reading.familiar > 0 and not reading.dialect.padded)
    return ("tsv" if tabs else "csv") if is_table else "txt"
