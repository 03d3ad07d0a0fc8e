"""Several labels in one cell. An empty set is an answer, and a blank cell is none."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from handful.core.errors import HandfulError
from handful.tables.cells import as_text, is_blank

SEPARATOR = ";"
NONE = "(none)"  # the empty set, in a cell of text

_QUOTED_LIST = re.compile(r"\[('[^'\\]*',?\s*)+\]")  # as pandas saves one: ['a', 'b'] or ['a' 'b']


def parse(cell: Any) -> list[Any] | None:
    """The distinct labels of a cell, in its order, or None if nobody labelled it.

    The cell holds a list, a list written as text, `a; b`, `(none)`, or a single value.
    An error does not say where the cell is, so the caller adds that.
    """
    if is_blank(cell):
        return None
    items = _split(cell.strip()) if isinstance(cell, str) else cell
    labels = list(items) if isinstance(items, list | tuple) else [items]
    if any(isinstance(label, list | tuple | dict | set) for label in labels):
        raise _unreadable(cell)
    stripped = (label.strip() if isinstance(label, str) else label for label in labels)
    found = list(dict.fromkeys(label for label in stripped if not is_blank(label)))
    if not any(map(_is_none, found)):
        return found if found or not labels else None  # a separator alone is no answer
    if len(found) > 1:
        raise HandfulError(f"{as_text(cell)[:80]!r} has both {NONE} and a label. Remove one.")
    return []


def format(labels: Iterable[Any]) -> str:
    """The text of a cell that `parse` reads back. Refuses a name that it would not."""
    names = [as_text(label) for label in labels]
    for name in names:
        if SEPARATOR in name:
            raise HandfulError(
                f"The class {name[:80]!r} holds {SEPARATOR!r}, which separates the labels of a "
                "row. Rename it."
            )
        if _is_none(name) or _is_list(name):
            raise HandfulError(
                f"The class {name[:80]!r} would be read as a whole set of labels. Rename it."
            )
    return f"{SEPARATOR} ".join(names) or NONE


def _split(text: str) -> Any:
    if not _is_list(text):
        return text.split(SEPARATOR)
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    if _QUOTED_LIST.fullmatch(text):
        return re.findall(r"'([^']*)'", text)
    raise _unreadable(text)


def _is_list(text: str) -> bool:
    return text.startswith("[") and text.endswith("]")


def _is_none(label: Any) -> bool:
    return isinstance(label, str) and label.casefold() == NONE


def _unreadable(cell: Any) -> HandfulError:
    return HandfulError(
        f"{as_text(cell)[:80]!r} is not a list of labels. "
        f'Write them as a{SEPARATOR} b or as ["a", "b"].'
    )
