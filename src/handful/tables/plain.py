"""Plain text, one row a line. Blank lines are rows too, so that the output lines up."""

from collections.abc import Iterator

from handful.tables.model import Column, File, Record, Source
from handful.tables.text import encoding_notes, find_encoding, read_lines


def read(file: File) -> Source:
    encoding = find_encoding(file)

    def records() -> Iterator[Record]:
        for number, line in enumerate(read_lines(file, encoding), 1):
            yield Record(number, {"text": line.rstrip("\r\n")})

    return Source(records, "line", {"text": Column()}, notes=encoding_notes(file, encoding))
