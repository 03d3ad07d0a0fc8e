"""`--fast`: the language model labels a sample, and a model trained on it labels the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import ClassVar, Self

import numpy as np

from handful.backends.encoder import embed, shared_encoder
from handful.backends.local.devices import choose_device
from handful.core.hashing import digest
from handful.core.rows import Row, text_of
from handful.heads.student import ENCODER, FOLDS, Student, distil
from handful.jobs.checkpoint import Checkpoint, answer_key
from handful.jobs.job import CHUNK_ROWS, Dispatch, sample_rows
from handful.jobs.labeller import Answer, Answers, Labeller, Movable
from handful.jobs.listener import Listener
from handful.jobs.messages import report_student
from handful.jobs.options import FAST_DEFER, Fast
from handful.tables import Fields, Table
from handful.tables.examples import Label

TEACHER, STUDENT = "language model", "embedding model"

# Earlier defaults. An unfinished job that started with them resumes with them.
FORMER_ENCODER, FORMER_DEFER = "sentence-transformers/all-MiniLM-L6-v2", 0.1


class TeacherSample:
    """The teacher's answers for a sample. They are checkpointed, so sampling can resume."""

    def __init__(self, teacher: Labeller, sample: Sequence[Row], checkpoint: Checkpoint) -> None:
        self._teacher, self._checkpoint = teacher, checkpoint
        self._fingerprint = checkpoint.fingerprint_of(teacher)
        self.rows = {answer_key(self._fingerprint, row): row for row in sample}
        self.answers = {key: found for key in self.rows if (found := checkpoint.get(key))}

    def run(self, runner: Dispatch) -> Iterator[int]:
        """Answer the rest of the sample. Yields the size of each chunk once it is stored."""
        waiting = [(key, row) for key, row in self.rows.items() if key not in self.answers]
        chunks = [dict(waiting[at : at + CHUNK_ROWS]) for at in range(0, len(waiting), CHUNK_ROWS)]
        for answers in runner(self._teacher, chunks) if chunks else ():
            self._checkpoint.add(answers)
            self.answers |= answers
            yield len(answers)

    def matches_checkpoint(self, encoder: str, defer: float) -> bool:
        """Whether the checkpoint's last run had this sample and these settings."""
        possible = [_fingerprint(encoder, defer, flag, self.rows) for flag in (False, True)]
        return self._checkpoint.fact("labeller") in possible

    def labeller(
        self, defer: float, whole_input: bool, device: str | None, encoder: str = ENCODER
    ) -> "FastLabeller":
        student = None
        if not whole_input and len(self.rows) >= 2 * FOLDS:
            targets = np.array([self.answers[key].probabilities for key in self.rows])
            student = distil(vectors(list(self.rows.values()), encoder, device), targets, defer)
        return FastLabeller(
            self._teacher, self._fingerprint, self.answers, student, defer, device, encoder
        )


def distilled(
    teacher: Labeller,
    job: tuple[Table, Fields, Checkpoint],
    options: Fast,
    device: str | None,
    runner: Dispatch,
    listener: Listener,
) -> "FastLabeller":
    """Have the teacher label a sample of the table, and train a student on its answers."""
    table, fields, checkpoint = job

    def settings(encoder: str, defer: float) -> tuple[str, float]:
        return options.encoder or encoder, defer if options.defer is None else options.defer

    sample = TeacherSample(teacher, sample_rows(table, fields, options.sample), checkpoint)
    former = settings(FORMER_ENCODER, FORMER_DEFER)
    encoder, defer = former if sample.matches_checkpoint(*former) else settings(ENCODER, FAST_DEFER)
    whole_input = table.count <= options.sample
    if not whole_input:  # load the encoder now, so that a bad name fails before any labelling
        shared_encoder(encoder, str(choose_device(device)))
    listener.say(f"The language model labels a sample of {len(sample.rows):,} texts first.")
    for _ in chain([0], sample.run(runner)):
        listener.progress("Sample", len(sample.answers), len(sample.rows), "texts")
    labeller = sample.labeller(defer, whole_input, device, encoder)
    report_student(labeller.student, listener)
    return labeller


@dataclass
class FastLabeller:
    teacher: Labeller
    teacher_fingerprint: str
    known: Answers  # the teacher's answers for the sample
    student: Student | None  # None if the sample is the whole input, or too small to learn from
    defer: float
    device: str | None
    encoder: str = ENCODER

    extra_columns: ClassVar[Sequence[str]] = ("answered_by",)

    @property
    def classes(self) -> Sequence[Label]:
        return self.teacher.classes

    def fingerprint(self) -> str:
        return _fingerprint(self.encoder, self.defer, self.student is None, self.known)

    def for_device(self, device: str) -> Self:
        teacher = self.teacher
        moved = teacher.for_device(device) if isinstance(teacher, Movable) else teacher
        return replace(self, teacher=moved, device=device)

    def free_gpu(self) -> None:
        if isinstance(self.teacher, Movable):
            self.teacher.free_gpu()

    def answer(self, rows: Sequence[Row]) -> list[Answer]:
        keys = (answer_key(self.teacher_fingerprint, row) for row in rows)
        by_teacher = {i: self.known[key] for i, key in enumerate(keys) if key in self.known}
        by_student: dict[int, Answer] = {}
        if self.student is not None:
            guesses = self.student.probabilities(vectors(rows, self.encoder, self.device)).tolist()
            for i, guess in enumerate(guesses):
                if i not in by_teacher and max(guess) >= self.student.threshold:
                    by_student[i] = Answer(guess, extras=[STUDENT])
        if deferred := [i for i in range(len(rows)) if i not in by_teacher and i not in by_student]:
            by_teacher.update(
                zip(deferred, self.teacher.answer([rows[i] for i in deferred]), strict=True)
            )
        return [
            by_student.get(i) or by_teacher[i]._replace(extras=[TEACHER]) for i in range(len(rows))
        ]


def vectors(rows: Sequence[Row], encoder: str, device: str | None) -> np.ndarray:
    return embed(encoder, [text_of(row) for row in rows], str(choose_device(device)))


def _fingerprint(encoder: str, defer: float, no_student: bool, sample: Iterable[bytes]) -> str:
    return digest(["fast", encoder, defer, no_student, sorted(key.hex() for key in sample)])
