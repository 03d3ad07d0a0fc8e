"""A file of class names, each with a description or without."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from handful.core.classes import MAX_CLASSES
from handful.tables.cells import as_text
from handful.tables.model import Layout, Table
from handful.tables.names import LABEL_NAMES, is_one_of, words
from handful.tables.reading import open_table

NAME_HEADINGS = LABEL_NAMES | {"name", "classes", "categories", "code", "theme"}
DESCRIPTION_HEADINGS = {"description", "definition", "meaning", "explanation"}
MAX_BYTES = 2**20  # of a JSON object that maps names to descriptions


def read_class_list(path: Path) -> list[tuple[str, str]]:
    """Names and descriptions, from a table's columns, lines of text, or one JSON object."""
    if mapping := _json_object(path):
        return [(name.strip(), as_text(text)) for name, text in mapping.items()]
    table = _as_rows(path)
    if table.count > MAX_CLASSES + 1:
        raise table.file.error(f"more classes than the limit of {MAX_CLASSES:,}.")
    cells = ([as_text(r.cells.get(name)).strip() for name in table.columns] for r in table)
    rows = [row for row in cells if any(row)]
    headings = [*table.columns]
    if rows and table.format not in ("json", "jsonl", "parquet") and _is_header(rows[0]):
        headings = rows.pop(0)
    if len(headings) == 1:
        return [split_class(row[0]) for row in rows]
    about = _column(headings, DESCRIPTION_HEADINGS)
    name = _column([h if i != about else "" for i, h in enumerate(headings)], NAME_HEADINGS)
    if len(headings) > 2 and (name is None or about is None):
        raise table.file.error(
            "cannot tell which columns hold the classes. Head them 'name' and 'description', or "
            "keep only those two. In CSV, put quotes around a description that has commas."
        )
    name = int(about == 0) if name is None else name
    return [(row[name], row[1 - name if about is None else about]) for row in rows]


def split_class(text: str) -> tuple[str, str]:
    """`NAME` or `NAME=DESCRIPTION`. A name may hold `<=` or `>=`."""
    name, _, description = text.partition("=")
    return (text.strip(), "") if name.endswith(("<", ">")) else (name.strip(), description.strip())


def _as_rows(path: Path) -> Table:
    """With the first row as data, since a list of classes often has no header."""
    table = open_table(path, Layout(format="txt") if path.suffix.lower() == ".txt" else Layout())
    return open_table(path, Layout(header_row=0)) if table.source.header_row else table


def _json_object(path: Path) -> Mapping[str, str | None]:
    with suppress(OSError, ValueError, RecursionError):  # the table reader explains any fault
        if path.suffix.lower() == ".json" and path.stat().st_size <= MAX_BYTES:
            found = json.loads(path.read_bytes())
            if isinstance(found, dict) and all(isinstance(v, str | None) for v in found.values()):
                return found
    return {}


def _is_header(row: list[str]) -> bool:
    """`billing code` is a class, and `class name` is a heading."""
    is_name = bool(words(row[0])) and all(is_one_of(w, NAME_HEADINGS) for w in words(row[0]))
    return is_name or any(is_one_of(cell, DESCRIPTION_HEADINGS) for cell in row[len(row) == 1 :])


def _column(headings: Iterable[str], known: set[str] | frozenset[str]) -> int | None:
    matches = (any(is_one_of(word, known) for word in words(heading)) for heading in headings)
    return next((i for i, found in enumerate(matches) if found), None)
