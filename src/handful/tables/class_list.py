"""A file of class names, each with a description or without."""

import json
import os
import re
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile, islice, pairwise
from typing import Any, NamedTuple, Self

from handful.core.classes import MAX_CLASSES
from handful.core.errors import HandfulError
from handful.tables import delimited, grid
from handful.tables.cells import as_text, is_number, is_sentence, most, well_formed
from handful.tables.formats import input_format
from handful.tables.formulas import unguarded
from handful.tables.grid import Line
from handful.tables.levels import LEVEL_HEADINGS, level_headings, nested_names
from handful.tables.model import File, Layout
from handful.tables.names import LABEL_NAMES, is_never_label, is_one_of, plain, words
from handful.tables.pasted import BULLET, parse_classes, split_class, split_classes
from handful.tables.reading import open_file, scan
from handful.tables.text import encoding_notes, find_encoding, read_lines

__all__ = ["ClassList", "CodedName", "parse_classes", "read_class_list", "split_class"]

NAME_HEADINGS = LABEL_NAMES | {"name", "classes", "categories", "theme", "subcategory"}
NAME_HEADINGS |= {"kategorie", "catégorie", "categoría", "categoria", "categorie", "klasse"}
DESCRIPTION_HEADINGS = frozenset({
    "description", "definition", "meaning", "explanation", "beschreibung", "définition",
    "descripción", "descrizione", "descrição", "omschrijving",
})  # fmt: skip
CODE_HEADINGS = ("code", "id", "value", "number", "no", "nr")  # the first that a file has wins
TITLE_WORDS = NAME_HEADINGS | {"codebook", "codeframe", "code", "coding", "list", "taxonomy"}
TITLE_LINES = 3
_HEADINGS = (*NAME_HEADINGS, *DESCRIPTION_HEADINGS, *LEVEL_HEADINGS)
MAX_BYTES = 2**20  # of a JSON object that maps names to descriptions

_KEYED_FORMATS = ("json", "jsonl", "parquet")  # their columns always have names
# A bullet or `name: `, and after it no delimiter but those of a sentence.
_PASTED_LINE = re.compile(rf'(?:{BULLET.pattern}|[^,;|\t"]+: )(?!.*(?:[,;](?! )|\t))')

Columns = Mapping[int, Sequence[str]]


class CodedName(str):
    """A class's name, with the code that stands for it in a file of examples."""

    code: str

    def __new__(cls, name: str, code: str) -> Self:
        coded = super().__new__(cls, name)
        coded.code = code
        return coded

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # so that nothing stored depends on this class


class ClassList(NamedTuple):
    classes: list[tuple[str, str]]  # names and descriptions
    notes: list[str]  # guesses to report to the user


def read_class_list(path: str | os.PathLike[str], layout: Layout = Layout()) -> ClassList:
    """From a table's columns, from lines of text, or from one JSON object."""
    file = open_file(path, replace(layout, expected=_HEADINGS))
    format = input_format(file)
    if format in _KEYED_FORMATS and (mapping := _json_object(file)):
        return ClassList([(_clean(name), _clean(text)) for name, text in mapping.items()], [])
    lines, notes = _lines(file, format)
    header = lines[0] if format in _KEYED_FORMATS else _header(lines, file)
    rows = [line for line in lines if header is None or line.number > header.number]
    guessing = header is None and file.layout.header_row is None
    if guessing and (count := _count_titles(rows, file)):
        notes.append(f"{rows[0].cells[0]!r} is read as a title, not as a class")
        rows = rows[count:]
    if not rows:
        raise file.error("the file names no class. Write one in each row.")
    if guessing and _starts_with_headings(rows):
        raise file.error(
            f"cannot tell whether {rows[0].cells[0]!r} is a heading or a class. If it is a "
            f"heading, pass {file.flag('header-row')} {rows[0].number}. If it is a class, pass 0.",
            f"row {rows[0].number}",
        )
    if header is None and len(rows) == 1:
        classes = parse_classes("\t".join(filter(None, rows[0].cells)))
    else:
        classes = _classes(file, header.cells if header else (), rows)
    if len(classes) > MAX_CLASSES:
        raise file.error(f"more classes than the limit of {MAX_CLASSES:,}. Remove some.")
    return ClassList(classes, notes)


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
    if format in ("csv", "tsv") and _is_pasted(file):
        format = "txt"
    if format in ("csv", "tsv"):  # a class with no description may lack its delimiter too
        dialect = delimited.best_trial(file).dialect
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


def _is_pasted(file: File) -> bool:
    """In a pasted list, commas belong to the descriptions and tabs to the bullets."""
    lines = islice(filter(str.strip, read_lines(file, find_encoding(file))), grid.SAMPLE_ROWS)
    return not file.layout.delimiter and most(list(lines), _PASTED_LINE.match)


def _header(lines: Sequence[Line], file: File) -> Line | None:
    """A row of headings. Below the first row, it needs two of them or an empty row above it."""
    if (given := file.layout.header_row) is not None:
        return grid.header_line(lines, file) if given else None
    for i, line in enumerate(lines[: grid.TITLE_ROWS]):
        set_apart = i == 0 or lines[i - 1].number < line.number - 1
        if sum(map(_is_heading, line.cells)) >= (1 if set_apart else 2):
            return line
        if level_headings(line.cells):
            return line
        if any(map(_is_heading, line.cells)) and {*map(plain, line.cells)} & {*CODE_HEADINGS}:
            return line
    first = {*map(plain, lines[0].cells)} if lines else set()
    return lines[0] if "text" in first and first & {*CODE_HEADINGS} else None


def _starts_with_headings(lines: Sequence[Line]) -> bool:
    """In any language: a word above numbers or sentences, or a capital above names with none."""
    top, *below = (line.cells for line in lines)
    for heading, *cells in zip(top, *below, strict=False) if len(below) > 1 else ():
        capital = heading.isalpha() and heading.istitle() and all(map(str.islower, cells))
        one_word = heading.isalpha() and len(top) > 1
        unlike = all(map(is_sentence, cells)) or all(map(is_number, cells))
        if (capital and (len(cells) > 2 or len(top) > 1)) or (one_word and unlike):
            return True
    return False


def _count_titles(lines: Sequence[Line], file: File) -> int:
    """How many lines at the top are set apart from the list, by their form or by an empty row."""
    texts = [" ".join(filter(None, line.cells)) for line in lines]
    listed = [
        line.filled > 1 or bool(BULLET.match(text) or re.search(r": \S|[^<>]=", text))
        for line, text in zip(lines, texts, strict=True)
    ]
    gaps = [i for i in range(1, len(lines)) if lines[i].number > lines[i - 1].number + 1]
    gap = gaps[0] if len(gaps) == 1 and gaps[0] <= min(TITLE_LINES, len(lines) - 2) else 0
    bare = listed.index(True) if True in listed[: TITLE_LINES + 1] else 0
    bare = bare if 2 * sum(listed) > len(lines) else 0
    count = gap or bare or 1
    if len(lines) <= count or any(line.filled > 1 for line in lines[:count]):
        return 0
    below = [name for name, _ in split_classes([line.cells[0] for line in lines[count:]])]
    worded = any(is_one_of(word, TITLE_WORDS) for word in words(texts[0]))
    longer = len(words(texts[0])) > max(len(words(name)) for name in below)
    bullets = all(map(BULLET.match, texts[count:])) and not listed[0]
    unlike = bare or (gap and all(listed[gap:]) and not all(listed[:gap]))
    if texts[0].endswith(":") or bullets or (gap and unlike) or (worded and (gap or unlike)):
        return count
    if not listed[0] and (gap == 1 or (longer and (gap or unlike or worded))):
        raise file.error(
            f"cannot tell whether {texts[0]!r} is a title or a class. Remove it if it is a title. "
            f"If it is a class, pass {file.flag('header-row')} 0.",
            f"row {lines[0].number}",
        )
    return 0


def _is_heading(cell: str) -> bool:
    """`class name` is a heading, and `wrong name` is a class."""
    known = NAME_HEADINGS | DESCRIPTION_HEADINGS
    return bool(words(cell)) and all(is_one_of(word, known) for word in words(cell))


def _classes(file: File, headings: Sequence[str], rows: Sequence[Line]) -> list[tuple[str, str]]:
    width = max(len(row.cells) for row in rows)
    padded = [[*row.cells, *[""] * (width - len(row.cells))] for row in rows]
    described = [i for i, heading in enumerate(headings) if plain(heading) == "description"]
    by_column = enumerate(zip(*padded, strict=True))
    columns = {i: cells for i, cells in by_column if any(cells) or i in described}
    headed = {i: headings[i] if i < len(headings) else "" for i in columns} if headings else {}
    if headings and max(columns) >= len(headings):  # a description's commas made more columns
        raise _unclear(file)
    levels = level_headings(headed.values())
    code = _code_column({i: "" if h in (levels or ()) else h for i, h in headed.items()}, columns)
    named = columns if headed or code is None else {i: columns[i] for i in columns if i != code}
    parent = _parent_column(headed, named)
    if levels:  # the child's column has the names
        headed = {i: "name" if heading == levels[1] else heading for i, heading in headed.items()}
    name, about = _name_and_description(file, headed, {i: named[i] for i in named if i != parent})
    for row, cells in zip(rows, padded, strict=True):
        if not cells[name] and (parent is None or not cells[parent]):
            raise file.error("a class has no name. Name it, or remove it.", f"row {row.number}")
    names = list(columns[name])
    classes = split_classes(names) if about is None else [*zip(names, columns[about], strict=True)]
    codes = [""] * len(rows) if code in (None, name) else columns[code or 0]
    whole: Sequence[str | None] = [own for own, _ in classes]
    if parent is not None:
        whole = nested_names(columns[parent], [own for own, _ in classes], fill=parent < name)
    found = zip(whole, codes, (text for _, text in classes), strict=True)
    return [(CodedName(n, c) if c else n, text) for n, c, text in found if n is not None]


def _code_column(headings: Mapping[int, str], columns: Columns) -> int | None:
    """By its heading. With no header, a column of numbers before a name and a description."""
    distinct = [i for i, cells in columns.items() if all(cells) and len({*cells}) == len(cells)]
    if not headings:
        numbers = len(columns) == 3 and 0 in distinct and all(map(str.isdigit, columns[0]))
        return 0 if numbers else None
    found = (i for word in CODE_HEADINGS for i in distinct if words(headings[i])[-1:] == [word])
    return next(found, None)


def _parent_column(headings: Mapping[int, str], columns: Columns) -> int | None:
    """A column of categories, if another holds their subcategories."""
    usable = [
        i
        for i, cells in columns.items()
        if not all(map(is_number, filter(None, cells)))
        and not {*words(headings.get(i, ""))} & {*DESCRIPTION_HEADINGS, *CODE_HEADINGS}
    ]
    if levels := level_headings(headings.values()):
        return next(i for i, heading in headings.items() if heading == levels[0])
    named = [i for i in usable if plain(headings.get(i, "")) == "name"]
    for left, right in (pair for pair in pairwise(usable) if not named or pair[1] in named):
        parents, children = columns[left], columns[right]
        grouped = len({*parents}) < len(parents) or not all(parents)
        finer = len({*children}) > len({*filter(None, parents)}) and all(children)
        if grouped and finer and not most(children, is_sentence):
            return left
    return None


def _name_and_description(
    file: File, headings: Mapping[int, str], columns: Columns
) -> tuple[int, int | None]:
    """By their headings, or else the first column and the second."""

    def headed(known: Container[str]) -> list[int]:
        return [i for i in usable if any(is_one_of(w, known) for w in words(headings.get(i, "")))]

    usable = [i for i in columns if not is_never_label(headings.get(i, ""))] or [*columns]
    prose = [i for i in usable if any(map(is_sentence, columns[i]))]
    about = headed(DESCRIPTION_HEADINGS)
    others = [i for i in usable if i not in about]
    names = [i for i in headed(NAME_HEADINGS) if i not in about]
    names = [i for i in names if words(headings[i])[-1] not in CODE_HEADINGS] or names
    texts = [i for i in usable if plain(headings.get(i, "")) == "text"]  # names or descriptions
    if names := names or [i for i in texts if not most(columns[i], is_sentence)]:
        about = about or [i for i in prose if i not in names]
    else:
        names, about = (others, about) if about else (others[:1], others[1:])
    swapped = not headings and about and prose == names and all(map(is_sentence, columns[names[0]]))
    if len(names) != 1 or len(about) > 1 or swapped:
        raise _unclear(file)
    return names[0], about[0] if about else None


def _unclear(file: File) -> HandfulError:
    return file.error(
        "cannot tell which columns hold the classes. Head them 'name' and 'description', or "
        "keep only those two. In CSV, put quotation marks around a description that has commas."
    )


def _clean(cell: object) -> str:
    return unguarded(well_formed(as_text(cell)).strip())
