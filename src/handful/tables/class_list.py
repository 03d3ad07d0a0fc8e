"""A file of class names, each with a description or without."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile, islice
from typing import NamedTuple

from handful.core.classes import MAX_CLASSES
from handful.tables import delimited, grid
from handful.tables.cells import as_text, well_formed
from handful.tables.contents import is_sentence
from handful.tables.formats import input_format
from handful.tables.grid import Line
from handful.tables.model import File, Layout
from handful.tables.names import LABEL_NAMES, is_never_label, is_one_of, words
from handful.tables.reading import open_file, scan
from handful.tables.text import encoding_notes, find_encoding

NAME_HEADINGS = LABEL_NAMES | {"name", "classes", "categories", "theme"}
DESCRIPTION_HEADINGS = frozenset({"description", "definition", "meaning", "explanation"})
MAX_BYTES = 2**20  # of a JSON object that maps names to descriptions

_KEYED_FORMATS = ("json", "jsonl", "parquet")  # their columns always have names


class ClassList(NamedTuple):
    classes: list[tuple[str, str]]  # names and descriptions
    notes: list[str]  # guesses to report to the user


def read_class_list(path: str | os.PathLike[str], layout: Layout = Layout()) -> ClassList:
    """From a table's columns, from lines of text, or from one JSON object."""
    file = open_file(path, replace(layout, expected=(*NAME_HEADINGS, *DESCRIPTION_HEADINGS)))
    format = input_format(file)
    if format in _KEYED_FORMATS and (mapping := _json_object(file)):
        return ClassList([(_clean(name), _clean(text)) for name, text in mapping.items()], [])
    lines, notes = _lines(file, format)
    header = lines[0] if format in _KEYED_FORMATS else _header(lines, file)
    rows = [line for line in lines if header is None or line.number > header.number]
    if not rows:
        raise file.error("the file names no class. Write one in each row.")
    if len(rows) > MAX_CLASSES:
        raise file.error(f"more classes than the limit of {MAX_CLASSES:,}. Remove some.")
    return ClassList(_classes(file, header.cells if header else (), rows), notes)


def split_class(text: str) -> tuple[str, str]:
    """`NAME` or `NAME=DESCRIPTION`. A name may hold `<=` or `>=`."""
    name, _, description = text.partition("=")
    return (text.strip(), "") if name.endswith(("<", ">")) else (name.strip(), description.strip())


def _json_object(file: File) -> Mapping[str, str | None]:
    with suppress(ValueError, RecursionError):  # the table reader explains any fault
        if file.path.stat().st_size <= MAX_BYTES:
            found = json.loads(file.path.read_text(find_encoding(file)))
            if isinstance(found, dict) and all(isinstance(v, str | None) for v in found.values()):
                return found
    return {}


def _lines(file: File, format: str) -> tuple[list[Line], list[str]]:
    """The rows that are not empty, as text, with any header among them."""
    lines: Iterable[Line]
    if format in ("csv", "tsv"):  # a class with no description may lack its delimiter too
        dialect = delimited.best_reading(file).dialect
        lines, notes = delimited.split(file, dialect), encoding_notes(file, dialect.encoding)
    else:
        table = scan(replace(file, layout=replace(file.layout, header_row=0)), format)
        names, notes = [*table.columns], table.source.notes
        top = [Line(0, names)] if format in _KEYED_FORMATS else []
        records = islice(table, 10 * MAX_CLASSES)
        lines = [*top, *(Line(r.number, list(map(r.cells.get, names))) for r in records)]
    texts = (Line(n, list(map(_clean, cells))) for n, cells in lines)
    filled = (line for line in texts if not line.is_empty)
    past_comments = dropwhile(lambda line: line.cells[0].startswith("# "), filled)
    return list(islice(past_comments, grid.TITLE_ROWS + MAX_CLASSES + 1)), notes


def _header(lines: Sequence[Line], file: File) -> Line | None:
    """A row of headings. Below the first row, it needs two of them or an empty row above it."""
    if (given := file.layout.header_row) is not None:
        return grid.header_line(lines, file) if given else None
    for i, line in enumerate(lines[: grid.TITLE_ROWS]):
        set_apart = i == 0 or lines[i - 1].number < line.number - 1
        if sum(map(_is_heading, line.cells)) >= (1 if set_apart else 2):
            return line
    return None


def _is_heading(cell: str) -> bool:
    """`class name` is a heading, and `wrong name` is a class."""
    known = NAME_HEADINGS | DESCRIPTION_HEADINGS
    return bool(words(cell)) and all(is_one_of(word, known) for word in words(cell))


def _classes(file: File, headings: Sequence[str], rows: Sequence[Line]) -> list[tuple[str, str]]:
    width = max(len(row.cells) for row in rows)
    padded = [[*row.cells, *[""] * (width - len(row.cells))] for row in rows]
    columns = {i: cells for i, cells in enumerate(zip(*padded, strict=True)) if any(cells)}
    name, about = _name_and_description(file, dict(enumerate(headings)), columns)
    for row, cells in zip(rows, padded, strict=True):
        if not cells[name]:
            raise file.error("a class has no name. Name it, or remove it.", f"row {row.number}")
    if about is None:
        return list(map(split_class, columns[name]))
    return list(zip(columns[name], columns[about], strict=True))


def _name_and_description(
    file: File, headings: Mapping[int, str], columns: Mapping[int, Sequence[str]]
) -> tuple[int, int | None]:
    """By their headings, or else the first column and the second."""

    def headed(known: frozenset[str]) -> list[int]:
        return [i for i in usable if any(is_one_of(w, known) for w in words(headings.get(i, "")))]

    usable = [i for i in columns if not is_never_label(headings.get(i, ""))] or [*columns]
    prose = [i for i in usable if any(map(is_sentence, columns[i]))]
    about = headed(DESCRIPTION_HEADINGS)
    others = [i for i in usable if i not in about]
    if names := [i for i in headed(NAME_HEADINGS) if i not in about]:
        about = about or [i for i in prose if i not in names]
    else:
        names, about = (others, about) if about else (others[:1], others[1:])
    swapped = not headings and about and prose == names and all(map(is_sentence, columns[names[0]]))
    unquoted = headings and max(columns) >= len(headings)
    if len(names) != 1 or len(about) > 1 or swapped or unquoted:
        raise file.error(
            "cannot tell which columns hold the classes. Head them 'name' and 'description', or "
            "keep only those two. In CSV, put quotation marks around a description that has commas."
        )
    return names[0], about[0] if about else None


def _clean(cell: object) -> str:
    return well_formed(as_text(cell)).strip()
