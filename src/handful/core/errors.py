"""What handful raises and warns about."""

import importlib
from collections.abc import Sequence
from types import ModuleType


class HandfulError(ValueError):
    """A mistake that the user can mend. The message names the cause and the fix."""


class ServerError(HandfulError):
    """A model server failed, or gave an answer that cannot be used."""


class HandfulWarning(UserWarning):
    """The work went on, but not quite as asked."""


class TruncationWarning(HandfulWarning):
    """Some rows were cut to fit the model's window; `rows` holds their indices in the call."""

    def __init__(self, message: str, rows: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.rows = list(rows)

    @classmethod
    def of(cls, rows: Sequence[int], window: int) -> "TruncationWarning":
        return cls(
            f"The text of row {listing(rows)} (by index, from 0) was cut to fit the model's "
            f"window of {window} tokens.",
            rows,
        )


def require(module: str, extra: str) -> ModuleType:
    """Import a module that only an extra installs, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise HandfulError(
            f"This needs the '{extra}' extra, because {module} cannot be imported ({error}). "
            f"In handful's source folder, run: pip install '.[{extra}]'"
        ) from error


def listing(items: Sequence[object], most: int = 10) -> str:
    """Join items for a message, and count those past the first few."""
    shown = ", ".join(map(str, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
