"""Where the files go that a job writes for a person to fill in."""

from itertools import count
from pathlib import Path
from typing import NamedTuple

from handful.jobs.destination import Destination
from handful.jobs.paths import PathLike, check_writable, file_name
from handful.jobs.workspace import is_stream
from handful.tables import FORMATS, output_format
from handful.tables.formats import Writer

EDITABLE = ("tsv", "jsonl", "xlsx")  # any other output gets CSV


class SideFile(NamedTuple):
    path: Path
    format: str
    writer: Writer

    @classmethod
    def of(
        cls, kind: str, named: PathLike | None, output: Path | None, like: Destination, rows: int
    ) -> "SideFile":
        """The named file, or else one beside the output, such as out.review.csv.

        Raises if that many `rows` of the table cannot be written there.
        """
        flag, format = f"--{kind}-file", like.format if like.format in EDITABLE else "csv"
        if named is not None:
            path = file_name(named, flag)
            format = output_format(path, None, like.format)
        elif output is None or is_stream(output):
            path = Path(f"{kind}.{format}")
        else:
            path = output.with_suffix(f".{kind}.{format}")
        FORMATS[format].check(like.table.columns, min(rows, like.table.count))
        check_writable(path, flag)
        same_dialect = format == like.format and format in ("csv", "tsv")
        return cls(path, format, like.writer if same_dialect else FORMATS[format].write)

    def free_path(self) -> Path:
        """An earlier file may hold a person's work, so a new one gets a number instead."""
        path = self.path
        names = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
        return next(name for name in names if not (name.is_file() or name.is_dir()))
