"""Plain text, one row a line. Blank lines within it are rows too, so that the output lines up."""

from collections.abc import Iterator

from handful.tables.model import Column, File, Record, Source
from handful.tables.text import encoding_notes, find_encoding, read_lines


def read(file: File) -> Source:
    encoding = find_encoding(file)
    notes = encoding_notes(file, encoding)
    if not any(map(str.strip, read_lines(file, encoding))):
        raise file.error("the file is empty.")

    def records() -> Iterator[Record]:
        last = 0
        for number, line in enumerate(read_lines(file, encoding), 1):
            if line.strip():
                yield from (Record(blank, {"text": ""}) for blank in range(last + 1, number))
                yield Record(number, {"text": line.rstrip("\r\n")})
                last = number

    return Source(records, "line", {"text": Column()}, notes=notes)
