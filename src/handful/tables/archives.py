"""Tables that come packed, in gzip or zip."""

import gzip
import zipfile
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO

from handful.core.errors import listing
from handful.tables.model import File

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
# A workbook is a zip file too. One of these parts tells which kind it is.
_WORKBOOK_PARTS = {"xl/workbook.bin": "xlsb", "[Content_Types].xml": "xlsx", "content.xml": "ods"}


def zip_format(file: File) -> str:
    """The format of a file that starts like a zip file: "zip", or that of a workbook."""
    try:
        with zipfile.ZipFile(file.path) as archive:
            names = set(archive.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):  # its reader says what is wrong
        return "zip" if file.suffix == ".zip" else "xlsx"
    return next((format for part, format in _WORKBOOK_PARTS.items() if part in names), "zip")


def is_packed(file: File) -> bool:
    start = file.start()
    return start.startswith(GZIP) or (start.startswith(ZIP) and zip_format(file) == "zip")


@contextmanager
def unpacked(file: File, suffixes: Container[str]) -> Iterator[tuple[IO[bytes], str]]:
    """The packed table's bytes and its extension. In a zip file it has one of `suffixes`."""
    try:
        if file.start().startswith(GZIP):
            with gzip.open(file.path) as stream:
                yield stream, file.path.with_suffix("").suffix  # type: ignore[misc]
        else:
            with zipfile.ZipFile(file.path) as archive:
                name = _only_table(file, archive.namelist(), suffixes)
                with archive.open(name) as member:
                    yield member, PurePosixPath(name).suffix
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise file.error(
            f"this compressed file cannot be unpacked ({error}). Pack it again, without a password."
        ) from error


def _only_table(file: File, names: list[str], suffixes: Container[str]) -> str:
    # macOS adds a hidden file for each real one.
    files = [n for n in names if not n.endswith("/") and not PurePosixPath(n).name.startswith(".")]
    tables = [name for name in files if PurePosixPath(name).suffix.lower() in suffixes]
    tables = [name for name in tables if PurePosixPath(name).stem.lower() != "readme"] or files
    if len(tables) != 1:
        found = listing([repr(name) for name in tables]) or "nothing"
        raise file.error(f"a zip file must hold one table, and this holds {found}. Unpack it.")
    return tables[0]
