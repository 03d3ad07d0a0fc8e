"""Refusing paths that cannot be used, before any work is done."""

import errno
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from handful.core.errors import HandfulError
from handful.jobs.old_output import OldOutput, holds_labels
from handful.jobs.workspace import SUFFIX

PathLike = str | os.PathLike[str]


def check_paths(
    sources: Sequence[Path],
    target: PathLike | None = None,
    flag: str = "-o",
    guards_labels: bool = True,
) -> None:
    """Refuse to read standard input twice, or a `target` that cannot or must not be written."""
    if (path := _checked(sources, target, flag)) and guards_labels:
        _refuse_labels(path, flag)


def output_path(
    name: PathLike | None,
    sources: Sequence[Path],
    keeps_corrections: bool = False,
    keeps_copy: bool = False,
) -> Path | None:
    """Where a command that reads `sources` will write. None and "-" are standard output.

    Only a command that `keeps_corrections` may write over an output that a person has edited,
    and only one that `keeps_copy` over a list of classes.
    """
    path = _checked(sources, None if name is None or os.fspath(name) == "-" else name, "-o")
    if path is None and sys.stdout is None:
        raise HandfulError("Standard output is closed. Open it, or name a file with -o.")
    if path and keeps_copy and OldOutput(path).lists_classes:
        return path
    if path and not (keeps_corrections and OldOutput(path).is_output):
        _refuse_labels(path, "-o")
    return path


def file_name(name: PathLike, flag: str) -> Path:
    """`Path` would take "" for the current folder, and "new/" for a file."""
    text = os.fspath(name)
    if text == "-" or text.replace(os.sep, "/").rpartition("/")[2] in ("", ".", ".."):
        raise HandfulError(f"{flag} needs the name of a file, not {text!r}.")
    return Path(text)


def check_writable(path: Path, flag: str) -> None:
    """Refuse a place where no file can be made. A device or a pipe is fine."""
    with _explained(path, flag):
        if (mode := _mode(path)) is None or stat.S_ISREG(mode):
            _check_creatable(Path(f"{path.resolve()}{SUFFIX}"))
        elif stat.S_ISDIR(mode):
            raise _os_error(errno.EISDIR)


def check_folder(path: Path, flag: str = "-o") -> None:
    """Refuse a folder that cannot be written in, or cannot be made."""
    with _explained(path, flag):
        _check_creatable(path / "file")


def _checked(sources: Sequence[Path], target: PathLike | None, flag: str) -> Path | None:
    if list(map(str, sources)).count("-") > 1:
        raise HandfulError("Standard input can serve as only one file. Give the others by name.")
    if target is None:
        return None
    check_writable(path := file_name(target, flag), flag)
    if path.is_file():
        _check_replaceable(path, flag, sources)
    return path


def _refuse_labels(path: Path, flag: str) -> None:
    if holds_labels(path):
        raise HandfulError(
            f"{path} may hold a person's labels, so it is not replaced. Give {flag} another name, "
            "or delete the file."
        )


def _check_replaceable(path: Path, flag: str, sources: Sequence[Path]) -> None:
    for source in filter(Path.is_file, sources):
        if path.samefile(source):
            what = "output" if flag == "-o" else flag.lstrip("-")
            raise HandfulError(f"The {what} would replace {source}. Give {flag} another name.")
    if not path.stat().st_mode & 0o222:  # root could write it, but the mark is there to prevent it
        raise HandfulError(f"{path} is read-only. Make it writable, or give {flag} another name.")
    try:
        os.close(os.open(path, os.O_WRONLY))
    except PermissionError as error:
        raise HandfulError(
            f"Cannot replace {path}: {error.strerror}. If it is open in another program, such as "
            f"Excel, close it. Otherwise give {flag} another name."
        ) from error


def _check_creatable(path: Path) -> None:
    """Raise the error that making this file and its missing folders would raise."""
    path = path.absolute()
    folder = next(parent for parent in path.parents if _mode(parent) is not None)
    for name in path.relative_to(folder).parts:
        _mode(folder / name)  # raises if the name is too long, or if `folder` is a file
    if not os.access(folder, os.W_OK | os.X_OK):
        raise _os_error(errno.EACCES)


def _mode(path: Path) -> int | None:
    """None if nothing is there. Unlike `exists`, this lets other errors through."""
    with suppress(FileNotFoundError):
        return path.stat().st_mode
    return None


def _os_error(number: int) -> OSError:
    return OSError(number, os.strerror(number))


@contextmanager
def _explained(path: Path, flag: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HandfulError(
            f"Cannot write {path}: {error.strerror}. Give {flag} another name or folder."
        ) from error
