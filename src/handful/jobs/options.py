"""The groups of options that `label_file` takes."""

from dataclasses import dataclass

from handful.heads import DEFER, SAMPLE
from handful.jobs.paths import PathLike


@dataclass(frozen=True)
class FileStyle:
    format: str | None = None  # by default, that of the output's extension
    delimiter: str | None = None  # of CSV and TSV; by default, the input's
    bom: bool | None = None  # whether they start with a byte-order mark; by default, as the input


@dataclass(frozen=True)
class OutputOptions:
    style: FileStyle = FileStyle()
    name: str | None = None  # of the question. It names the new columns and the side files.
    probabilities: bool = False  # add a column for each class
    min_confidence: float = 0.0  # leave rows under it unlabelled
    review: int | None = None  # also write this many rows for a person to label
    review_file: PathLike | None = None  # by default, beside the output
    audit: int | None = None  # also write this many random rows, for `handful shares`
    audit_file: PathLike | None = None  # by default, beside the output
    label_non_answers: bool = False  # label texts such as "n/a" too, which are otherwise left out


@dataclass(frozen=True)
class Fast:
    """Have a small student of the language model answer most rows."""

    sample: int = SAMPLE  # rows that the student learns from
    defer: float | None = None  # the share of rows that it leaves to the language model
    encoder: str | None = None  # its sentence-transformers model

    @property
    def defer_or_default(self) -> float:
        return DEFER if self.defer is None else self.defer

    def teacher_rows(self, rows: int) -> int:
        """About how many of so many rows the language model answers."""
        sample = min(self.sample, rows)
        return sample + round(self.defer_or_default * (rows - sample))
