"""`--fast`: the language model labels a sample, and a small student of it labels the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from handful.distillation import ENCODER, FOLDS, Student, distil
from handful.engine.embedding import embed
from handful.engine.loading import choose_device
from handful.examples import text_of
from handful.jobs.checkpoint import Checkpoint, answer_key
from handful.jobs.job import CHUNK_ROWS, Runner
from handful.jobs.labeller import Answer, Answers, Labeller
from handful.storage import digest
from handful.tables.columns import Row
from handful.tables.examples import Label

TEACHER, STUDENT = "language model", "embedding model"


class Lesson:
    """The teacher's answers for a sample. They go in the checkpoint, so this too resumes."""

    def __init__(self, teacher: Labeller, sample: Sequence[Row], checkpoint: Checkpoint) -> None:
        self._teacher, self._checkpoint = teacher, checkpoint
        fingerprint = teacher.fingerprint()
        self.rows = {answer_key(fingerprint, row): row for row in sample}
        self.answers = {key: found for key in self.rows if (found := checkpoint.get(key))}

    def run(self, runner: Runner) -> Iterator[int]:
        """Answer the rest of the sample. Yields the size of each chunk once it is stored."""
        waiting = [(key, row) for key, row in self.rows.items() if key not in self.answers]
        chunks = [dict(waiting[at : at + CHUNK_ROWS]) for at in range(0, len(waiting), CHUNK_ROWS)]
        for answers in runner(self._teacher, chunks) if chunks else ():
            self._checkpoint.add(answers)
            self.answers |= answers
            yield len(answers)

    def labeller(self, defer: float, whole_input: bool, device: str | None) -> "FastLabeller":
        student = None
        if not whole_input and len(self.rows) >= 2 * FOLDS:
            taught = np.array([self.answers[key].probabilities for key in self.rows])
            student = distil(_vectors(list(self.rows.values()), device), taught, defer)
        return FastLabeller(
            self._teacher, self._teacher.fingerprint(), self.answers, student, defer, device
        )


@dataclass
class FastLabeller:
    teacher: Labeller
    teacher_fingerprint: str
    known: Answers  # the lesson
    student: Student | None  # None if the lesson left nothing to do, or too little to learn from
    defer: float
    device: str | None

    extra_columns: ClassVar[Sequence[str]] = ("answered_by",)

    @property
    def classes(self) -> Sequence[Label]:
        return self.teacher.classes

    def fingerprint(self) -> str:
        lesson = sorted(key.hex() for key in self.known)
        return digest(["fast", ENCODER, self.defer, self.student is None, lesson])

    def answer(self, rows: Sequence[Row]) -> list[Answer]:
        keys = (answer_key(self.teacher_fingerprint, row) for row in rows)
        taught = {i: self.known[key] for i, key in enumerate(keys) if key in self.known}
        sure: dict[int, Answer] = {}
        if self.student is not None:
            guesses = self.student.probabilities(_vectors(rows, self.device)).tolist()
            for i, guess in enumerate(guesses):
                if i not in taught and max(guess) >= self.student.threshold:
                    sure[i] = Answer(guess, extras=[STUDENT])
        if unsure := [i for i in range(len(rows)) if i not in taught and i not in sure]:
            taught.update(zip(unsure, self.teacher.answer([rows[i] for i in unsure]), strict=True))
        return [sure.get(i) or taught[i]._replace(extras=[TEACHER]) for i in range(len(rows))]


def _vectors(rows: Sequence[Row], device: str | None) -> np.ndarray:
    return embed(ENCODER, [text_of(row) for row in rows], str(choose_device(device)))
