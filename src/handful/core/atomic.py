"""The one atomic writer: a file or a folder takes its name only when it is whole and on disk."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from handful.core.errors import HandfulError

DRAFT_PREFIX = ".saving-"


@contextmanager
def writing(target: Path, draft: Path | None = None) -> Iterator[Path]:
    """A path at which to make a file or a folder. It becomes `target` if the block ends well.

    A file replaces a file, and a folder an empty folder. A `draft` must be on the target's disk.
    """
    target = target.resolve()  # write through a link, not over it
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = draft or target.with_name(DRAFT_PREFIX + uuid.uuid4().hex)
    try:
        yield draft
        for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())  # or a power cut could leave the name without the content
        if target.exists():
            shutil.copymode(target, draft)  # a private file stays private
        if target.is_dir() and draft.is_dir():
            target.rmdir()
        _rename(draft, target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif draft.exists():
            draft.unlink()


def write(target: Path, content: bytes) -> None:
    with writing(target) as draft:
        draft.write_bytes(content)


def _rename(draft: Path, target: Path) -> None:
    try:
        draft.replace(target)
    except PermissionError as error:  # Windows refuses while any program has the target open
        raise HandfulError(
            f"Cannot replace {target}: {error.strerror}. If it is open in another program, such "
            "as Excel, close it and run the same command again."
        ) from error
