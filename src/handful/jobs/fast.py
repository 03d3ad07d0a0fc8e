"""`--fast`: the language model labels a sample, and a small student of it labels the rest."""

from collections.abc import Iterable, Iterator, Sequence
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

# Checkpoints exist from when these were the defaults. Such a job goes on with them.
FORMER_ENCODER, FORMER_DEFER = "sentence-transformers/all-MiniLM-L6-v2", 0.1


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

    def began_with(self, encoder: str, defer: float) -> bool:
        """Whether the checkpoint's last run was of this lesson, with these settings."""
        possible = [_fingerprint(encoder, defer, alone, self.rows) for alone in (False, True)]
        return self._checkpoint.fact("labeller") in possible

    def labeller(
        self, defer: float, whole_input: bool, device: str | None, encoder: str = ENCODER
    ) -> "FastLabeller":
        student = None
        if not whole_input and len(self.rows) >= 2 * FOLDS:
            taught = np.array([self.answers[key].probabilities for key in self.rows])
            student = distil(vectors(list(self.rows.values()), encoder, device), taught, defer)
        teacher = self._teacher
        return FastLabeller(
            teacher, teacher.fingerprint(), self.answers, student, defer, device, encoder
        )


@dataclass
class FastLabeller:
    teacher: Labeller
    teacher_fingerprint: str
    known: Answers  # the lesson
    student: Student | None  # None if the lesson left nothing to do, or too little to learn from
    defer: float
    device: str | None
    encoder: str = ENCODER

    extra_columns: ClassVar[Sequence[str]] = ("answered_by",)

    @property
    def classes(self) -> Sequence[Label]:
        return self.teacher.classes

    def fingerprint(self) -> str:
        return _fingerprint(self.encoder, self.defer, self.student is None, self.known)

    def answer(self, rows: Sequence[Row]) -> list[Answer]:
        keys = (answer_key(self.teacher_fingerprint, row) for row in rows)
        taught = {i: self.known[key] for i, key in enumerate(keys) if key in self.known}
        sure: dict[int, Answer] = {}
        if self.student is not None:
            guesses = self.student.probabilities(vectors(rows, self.encoder, self.device)).tolist()
            for i, guess in enumerate(guesses):
                if i not in taught and max(guess) >= self.student.threshold:
                    sure[i] = Answer(guess, extras=[STUDENT])
        if unsure := [i for i in range(len(rows)) if i not in taught and i not in sure]:
            taught.update(zip(unsure, self.teacher.answer([rows[i] for i in unsure]), strict=True))
        return [sure.get(i) or taught[i]._replace(extras=[TEACHER]) for i in range(len(rows))]


def vectors(rows: Sequence[Row], encoder: str, device: str | None) -> np.ndarray:
    return embed(encoder, [text_of(row) for row in rows], str(choose_device(device)))


def _fingerprint(encoder: str, defer: float, alone: bool, lesson: Iterable[bytes]) -> str:
    return digest(["fast", encoder, defer, alone, sorted(key.hex() for key in lesson)])
