"""A student with its sentence encoder: training it, and using it without the language model."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from handful.backends import language
from handful.backends.encoder import Encoder, shared_encoder
from handful.backends.local.devices import choose_device
from handful.core.errors import HandfulWarning
from handful.core.hashing import digest, seeded
from handful.core.labels import Labels
from handful.core.rows import Row, text_of
from handful.heads.student import Student, TrainingRows, distil
from handful.jobs.labeller import Answer
from handful.pipeline.fitted import Fitted
from handful.prompt.template import Template
from handful.saving import folder as saved_folder
from handful.saving import student as saved_student
from handful.saving.provenance import SavedEncoder, encoder_changes
from handful.tables.examples import Label

ENGLISH_ENCODER = "intfloat/e5-small-v2"  # far better than MiniLM on sentiment, in twice its time
MIN_ROWS = 10  # of the teacher's, to learn from
MAX_EXAMPLES = 1000
TEACHER, STUDENT = "language model", "embedding model"  # the values of `answered_by`


@dataclass(frozen=True)
class EncoderChoice:
    """Which encoder, where and in what precision. It holds no weights, so it can go to a worker."""

    name: str
    device: str | None = None
    dtype: str = "float32"
    revision: str | None = None

    @classmethod
    def for_rows(
        cls, rows: Sequence[Row], name: str | None, device: str | None, dtype: str | None
    ) -> Self:
        """By default the one for the rows' language, in int8 where the processor gains from it."""
        if name is None:
            suited = language.encoder_for([text_of(row) for row in rows])
            name = ENGLISH_ENCODER if suited == language.ENGLISH else suited
        return cls(name, device, dtype or "int8")

    def load(self) -> Encoder:
        return shared_encoder(self.name, str(choose_device(self.device)), self.revision, self.dtype)


def train(
    teacher: Fitted, answered: Sequence[tuple[Row, Answer]], encoder: Encoder, defer: float
) -> Student | None:
    """Learn from the answers, the examples and the classes' names. None if answers are too few."""
    pool, labels = teacher.pool, teacher.labels
    new = [(row, answer) for row, answer in answered if not pool.copies(row)]
    if len(new) < MIN_ROWS:
        return None
    examples = pool.take(pool.balanced(seeded("student"))[:MAX_EXAMPLES])
    named = [c for c in range(len(labels)) if c != labels.other]  # no row is like "none of these"
    texts = [text_of(row) for row, _ in new]
    known = [*map(text_of, examples.rows), *map(labels.meaning, named)]
    taught = np.array([answer.probabilities for _, answer in new])
    given = np.vstack([examples.targets, np.eye(len(labels))[named]])
    return distil(
        TrainingRows(texts, encoder.embed(texts), taught),
        TrainingRows(known, encoder.embed(known), given),
        labels.kind,
        defer,
    )


@dataclass
class StudentLabeller:
    """A student that answers every row. `label_file` and `create_app` take it for a classifier."""

    _fitted: Fitted  # the teacher, for its classes, its fields and its examples
    student: Student
    encoder: EncoderChoice

    extra_columns: ClassVar[Sequence[str]] = ("answered_by",)

    @classmethod
    def load(cls, folder: Path, device: str | None = None, dtype: str | None = None) -> Self | None:
        """The student that `fit --fast` saved in this folder, if there is one."""
        if (saved := saved_student.load(folder)) is None:
            return None
        choice = EncoderChoice(
            saved.encoder, device, dtype or saved.dtype, saved.provenance.revision
        )
        labeller = cls(saved_folder.load(folder).fitted, saved.student, choice)
        for change in encoder_changes(saved.encoder, saved.provenance, choice.load().identity):
            warnings.warn(change, HandfulWarning, stacklevel=2)
        return labeller

    def save(self, folder: Path) -> None:
        """Add it to the folder of its teacher."""
        encoder, name = self.encoder.load(), self.encoder.name
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        provenance = SavedEncoder(encoder.revision, encoder.identity)
        saved = saved_student.SavedStudent(self.student, name, encoder.dtype, provenance)
        saved_student.save(folder, saved)

    def summary(self) -> str:
        return (
            f"Model: a student over {self.encoder.name} in {self.encoder.load().dtype}. On "
            f"held-out rows it agreed with the language model on {self.student.agreement:.1%}."
        )

    @property
    def labels_(self) -> Labels:
        return self._fitted.labels

    @property
    def fields_(self) -> Sequence[str]:
        return Template(self._fitted.settings.template).fields

    @property
    def classes(self) -> Sequence[Label]:
        return list(self.labels_.classes)

    @property
    def device(self) -> str | None:
        return self.encoder.device

    def fingerprint(self) -> str:
        encoder = self.encoder.load()
        return digest([saved_student.checksum(self.student), encoder.identity, encoder.dtype])

    def for_device(self, device: str) -> Self:
        return replace(self, encoder=replace(self.encoder, device=device))

    def free_gpu(self) -> None:
        """The encoder is small enough to stay."""

    def answer(self, rows: Sequence[Row]) -> list[Answer]:
        if not (texts := [text_of(row) for row in rows]):
            return []
        guesses = self.student.probabilities(texts, self.encoder.load().embed(texts))
        return [Answer(guess, extras=[STUDENT]) for guess in guesses.tolist()]
