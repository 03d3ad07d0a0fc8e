"""What a sheet would cost with each promise of `--fast`, for a person to choose from."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from handful.classifier import FewShotClassifier
from handful.core.rows import Row
from handful.heads.lessons import first_round
from handful.heads.promise import Promise
from handful.heads.student import TrainingRows, distil
from handful.jobs.fast import SMALL_SHEET
from handful.jobs.options import Fast
from handful.student import StudentClassifier, known_rows, texts_of

AGREEMENTS = 0.98, 0.95, 0.9
LEAST_SAMPLE, MOST_SAMPLE = 100, 500
WORTHWHILE = 0.8  # the most of the plain job's time that an offer may take


class Offer(NamedTuple):
    fast: Fast | None  # for `label_file`. With None, the classifier answers every row.
    teacher_rows: int
    seconds: float


def offers(
    teacher: FewShotClassifier,
    sample: Sequence[Row],
    probabilities: Any,
    rows: int,
    rows_a_second: float,
) -> list[Offer]:
    """The plain job, and then each promise that would save time, slowest first.

    It trains a trial student, which takes some seconds, and asks the teacher nothing. The job's
    own student learns from more rows, so it usually passes on fewer than is said here.

    Args:
        sample: Random rows of the sheet. With fewer than 100, only the plain job is offered.
        probabilities: The teacher's, for those.
        rows, rows_a_second: The sheet's distinct texts, and the teacher's rate on them.
    """
    plain = Offer(None, rows, rows / rows_a_second)
    if len(sample) < LEAST_SAMPLE or rows <= SMALL_SHEET:
        return [plain]
    sample, taught = sample[:MOST_SAMPLE], np.asarray(probabilities)[:MOST_SAMPLE]
    encoder = StudentClassifier(teacher, device=teacher.device).encoder_for(sample)
    known, texts = known_rows(teacher, encoder), texts_of(teacher, sample)
    start = perf_counter()
    vectors = encoder.embed(texts)
    reading = (perf_counter() - start) * rows / len(texts)
    student, guesses = distil(TrainingRows(texts, vectors, taught), known, teacher.labels_)
    held_out = student.graded(teacher.labels_, guesses, taught)

    def offer(fast: Fast) -> Offer:
        promise = Promise(fast.agreement or 1, rows)
        untaught = rows - first_round(fast.sample, rows)
        checked, passed_on = promise.plan(held_out, untaught)
        asked = rows - round((1 - passed_on) * (untaught - checked))
        return Offer(fast, asked, asked / rows_a_second + reading)

    found = (offer(Fast(agreement=agreement)) for agreement in AGREEMENTS)
    return [plain, *(one for one in found if one.seconds < WORTHWHILE * plain.seconds)]
