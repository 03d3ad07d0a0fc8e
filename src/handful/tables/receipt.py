"""A hidden file beside an output that says what handful wrote there, so that edits can be found.

It is a line of JSON, and then two marks of 8 bytes for each row. A mark is a hash, so the receipt
holds no row's text, and a row is found by it wherever a sort has put the row. Each question of an
output has a receipt of its own. The line also says how the labels were made, for a report.
"""

import glob
import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from handful.core.labels import Kind
from handful.core.rows import folded
from handful.tables import Record
from handful.tables.cells import as_text
from handful.tables.formulas import unguarded
from handful.tables.questions import UNNAMED, Question
from handful.tables.spellings import label_key

VERSION = 1


class Labelling(NamedTuple):
    """How a column of labels was made."""

    classes: Mapping[str, str]  # in order, each with its description
    kind: Kind
    other: str | None = None  # the class of rows that fit no other
    text: Sequence[str] = ()  # the names of these columns
    models: Sequence[str] = ()
    by_student: bool = False
    examples: int = 0
    version: str = ""  # of handful; empty where there was no receipt


class Receipt(NamedTuple):
    digest: str  # of the whole output
    format: str
    sheet: str | None
    text: list[str]  # the names of these columns
    label: str
    confidence: str
    source: str | None
    corrections: int  # how many texts have a label that a person typed into an earlier output
    version: int = VERSION
    question: str | None = None
    labellings: Mapping[str, Mapping[str, Any]] = {}  # by column, with those that the input had

    def line(self) -> bytes:
        return json.dumps(self._asdict()).encode() + b"\n"


def path_of(output: Path, question: Question = UNNAMED) -> Path:
    output = output.resolve()
    mark = f".{_mark(question.name).hex()}" if question.name else ""
    return output.with_name(f".{output.name}{mark}.handful")


def read_all(output: Path) -> dict[Question, Receipt]:
    """Those that this version can read."""
    first, found = path_of(output), {}
    for path in [first, *sorted(first.parent.glob(f"{glob.escape(first.stem)}.*.handful"))]:
        with suppress(OSError, ValueError, TypeError), path.open("rb") as stream:
            receipt = Receipt(**json.loads(stream.readline()))
            question, size = Question(receipt.question), path.stat().st_size - stream.tell()
            if receipt.version == VERSION and size % 16 == 0 and path == path_of(output, question):
                found[question] = receipt
    return found


def labellings(output: Path) -> dict[str, Labelling]:
    """By the name of each column of labels. A column's own receipt knows it best."""
    receipts = read_all(output).values()
    with suppress(TypeError, KeyError):  # another version of handful wrote them
        found = {column: fields for one in receipts for column, fields in one.labellings.items()}
        found |= {one.label: one.labellings[one.label] for one in receipts if one.labellings}
        return {column: Labelling(**fields) for column, fields in found.items()}
    return {}


def digest_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class Marks:
    """The marks of an output's receipt."""

    def __init__(self, output: Path, question: Question) -> None:
        content = path_of(output, question).read_bytes().partition(b"\n")[2]
        self._sorted = np.sort(np.frombuffer(content, dtype="<i8"))

    def __contains__(self, mark: bytes) -> bool:
        number = int.from_bytes(mark, "little", signed=True)
        at = self._sorted.searchsorted(number)
        return bool(at < len(self._sorted) and self._sorted[at] == number)


def text_key(record: Record, columns: Sequence[str]) -> str:
    return "\0".join(folded(as_text(record.cells.get(name))) for name in columns)


def confidence_key(cell: Any) -> str:
    """The same however a spreadsheet has saved the number."""
    text = as_text(cell).strip().replace(",", ".")
    with suppress(ValueError):
        return f"{float(text):.6f}"
    return text


def row_mark(text: str, confidence: Any) -> bytes:
    """Tells a row of this output from a row with the same text that another run wrote."""
    return _mark("row", text, confidence_key(confidence))


def label_mark(text: str, label: Any, typed: bool) -> bytes:
    return _mark("typed" if typed else "written", text, label_key(unguarded(as_text(label))))


def _mark(*parts: str) -> bytes:
    content = "\0".join(parts).encode(errors="surrogatepass")
    return hashlib.blake2b(content, digest_size=8).digest()
