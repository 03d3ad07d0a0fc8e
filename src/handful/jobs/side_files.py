"""Where the files go that a job writes for a person to fill in."""

from itertools import count
from pathlib import Path
from typing import NamedTuple

from handful.jobs.workspace import is_stream
from handful.tables import output_format

EDITABLE = ("tsv", "jsonl", "xlsx")  # any other output gets CSV


class SideFile(NamedTuple):
    path: Path
    format: str

    @classmethod
    def of(cls, kind: str, named: Path | None, output: Path | None, format: str) -> "SideFile":
        """The named file, or else one beside the output, such as out.review.csv."""
        if named:
            return cls(named, output_format(named, None, format))
        format = format if format in EDITABLE else "csv"
        if output is None or is_stream(output):
            return cls(Path(f"{kind}.{format}"), format)
        return cls(output.with_suffix(f".{kind}.{format}"), format)

    def free_path(self) -> Path:
        """An earlier file may hold a person's work, so a new one gets a number instead."""
        path = self.path
        names = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
        return next(name for name in names if not name.exists())
