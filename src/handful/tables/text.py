"""From a file's bytes to its lines."""

import codecs
import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

import charset_normalizer

from handful.tables.limits import MAX_LINE
from handful.tables.model import File

# Any bytes decode as Windows-1252. Western text has few accents in a row; other scripts read as
# runs of them, UTF-8 as pairs such as "Ã©", and Polish as signs such as "³" inside words.
_NOT_WESTERN = re.compile(
    rb"[\xc0-\xff]{4}|[\x80-\xff]{6}|[\xc2\xc3][\x80-\xbf]|\xe2\x80|[\x81\x8d\x8f\x90\x9d]"
    rb"|[a-z][\xb3\xb9\xbf][a-z\xe0-\xff]"
)
_BLOCK = 1 << 20


def find_encoding(file: File) -> str:
    """Unicode, or else Windows-1252 if the text looks Western. Anything else must be named."""
    if file.layout.encoding:
        return _named_encoding(file, file.layout.encoding)
    with file.path.open("rb") as stream:
        encoding = json.detect_encoding(stream.read(4))  # by byte-order mark or zero bytes
    if encoding != "utf-8" or _decodes(file.path, "utf-8"):
        return encoding
    for block in _blocks(file.path):
        if _NOT_WESTERN.search(block):
            guess = charset_normalizer.from_bytes(block).best()
            raise file.error(
                f"line {_first_bad_line(file.path, 'utf-8')} is not UTF-8, and the file does not "
                f"look like Windows-1252. Save it as UTF-8, or name its encoding with "
                f"{file.flag('encoding')}{f' (perhaps {guess.encoding})' if guess else ''}."
            )
    return "cp1252"


def encoding_notes(file: File, encoding: str) -> list[str]:
    """Only Windows-1252 is a guess, so only it is worth a word."""
    if encoding != "cp1252" or file.layout.encoding:
        return []
    return [f"not UTF-8, so read as Windows-1252 (change it with {file.flag('encoding')})"]


def read_lines(file: File, encoding: str, longest: int = MAX_LINE) -> Iterator[str]:
    """Lines with their endings, which may be LF, CRLF or CR."""
    try:
        with file.path.open(encoding=encoding, newline="") as stream:
            for number, line in enumerate(iter(partial(stream.readline, longest + 1), ""), 1):
                if len(line) > longest:
                    problem = f"longer than the limit of {longest:,} characters. Shorten it."
                    raise file.error(problem, f"line {number}")
                if number == 1 and "\0" in line:
                    raise file.error(
                        f"holds a zero byte, so this is not {encoding} text. Remove it, or set "
                        f"{file.flag('encoding')} or {file.flag('format')}.",
                        f"line {number}",
                    )
                # Joined files keep their byte-order marks, and DOS ended a file with Ctrl-Z.
                yield line.lstrip("\ufeff").removesuffix("\x1a")
    except UnicodeError as error:
        raise file.error(
            f"not valid {encoding}. Save the file as UTF-8, or set {file.flag('encoding')}.",
            f"line {_first_bad_line(file.path, encoding)}",
        ) from error


def create_text(path: Path) -> TextIO:
    # The handler writes half an emoji as \ud83d, which is how its JSON source spelt it.
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def _named_encoding(file: File, name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise file.error(
            f"{file.flag('encoding')} {name} is not an encoding. Try utf-8, utf-16 or cp1252."
        ) from error
    return name


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from iter(partial(stream.read, _BLOCK), b"")


def _decodes(path: Path, encoding: str) -> bool:
    try:
        for _ in codecs.iterdecode(_blocks(path), encoding):
            pass
    except UnicodeError:
        return False
    return True


def _first_bad_line(path: Path, encoding: str) -> int:
    try:
        with path.open(encoding=encoding, errors="replace") as stream:
            return next((n for n, line in enumerate(stream, 1) if "\ufffd" in line), 1)
    except UnicodeError:  # UTF-16 without its byte-order mark
        return 1
