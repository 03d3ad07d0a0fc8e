"""The groups of options that `label_file` takes."""

from dataclasses import dataclass

from handful.core.errors import HandfulError
from handful.heads import SAMPLE
from handful.jobs.paths import PathLike

USUALLY_PASSED_ON = 0.25  # of rows, under a promise. It serves estimates before any row is read.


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
    stop_on_new: bool = False  # look for new topics even if that needs one more model
    why: bool = False  # add the runner-up and the nearest example


@dataclass(frozen=True)
class Fast:
    """Have a small student of the classifier answer most rows."""

    sample: int = SAMPLE  # the most rows that the student learns from
    defer: float | None = None  # in place of a promise, the share of rows that it passes on
    encoder: str | None = None  # its sentence-transformers model
    agreement: float | None = None  # the share of labels promised to be the teacher's, or 0.95

    def __post_init__(self) -> None:
        if self.agreement is not None and self.defer is not None:
            raise HandfulError(
                "Give either --agreement or --fast-defer. Each decides what is passed on."
            )

    def teacher_rows(self, rows: int) -> int:
        """About how many of so many rows the teacher answers."""
        sample = min(self.sample, rows)
        share = USUALLY_PASSED_ON if self.defer is None else self.defer
        return sample + round(share * (rows - sample))
