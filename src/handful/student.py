"""A small classifier that learns from another's answers, and passes on what it is unsure of."""

import os
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from handful.backends import QUICKEST, language
from handful.backends.encoder import Encoder, shared_encoder
from handful.backends.local.devices import choose_device
from handful.classifier import FewShotClassifier
from handful.core import inputs
from handful.core.errors import HandfulError
from handful.core.hashing import digest, sample_of, seeded
from handful.core.labels import Predictions
from handful.core.method import check_number
from handful.core.rows import Row, text_of
from handful.estimator import Classifier
from handful.heads import AGREEMENT, SAMPLE
from handful.heads.lessons import Lessons, checked_for_reuse, learn, rows_needed
from handful.heads.picking import MAX_CANDIDATES, pick
from handful.heads.promise import NEVER, Promise
from handful.heads.student import MIN_ROWS, Student, TrainingRows, distil
from handful.pipeline.explanation import Explanation
from handful.saving import folder as saved_folder
from handful.saving import provenance
from handful.saving.folder import Saved
from handful.saving.provenance import SavedEncoder
from handful.saving.student import SavedStudent, checksum

ENGLISH_ENCODER = "intfloat/e5-small-v2"  # far better than MiniLM on sentiment, in twice its time
MAX_EXAMPLES = 1000
ROWS_AT_ONCE = 2048

Ask = Callable[[Sequence[Row]], np.ndarray]  # for the teacher's probabilities


class StudentClassifier(Classifier):
    """Learns a teacher's answers for a sample of rows, and is many times as quick.

    Args:
        teacher: A fitted `FewShotClassifier`.
        agreement: It passes as few rows to the teacher as it can, while at least this share of
            labels are the teacher's, with 95% confidence. That holds for the rows given to `fit`,
            and for any later sheet from their source that is as long, or has 1,000 rows. The
            default is 0.95.
        defer: In place of a promise, about what share of rows to pass on. At 0 a saved student
            needs none of the teacher's models.
        encoder: Its sentence encoder. "auto" picks one for the rows' language.
        sample: The most rows that it learns from. For a promise, others then check it.
        device, dtype: Of the encoder. By default it runs in int8 where the processor gains by it.

    Attributes:
        agreement_: The share of held-out rows that get the teacher's label.
        deferred_: The share of held-out rows that it passes on.
    """

    def __init__(
        self,
        teacher: FewShotClassifier | None,
        agreement: float | None = None,
        *,
        defer: float | None = None,
        encoder: str = "auto",
        sample: int = SAMPLE,
        device: str | None = None,
        dtype: str | None = None,
    ) -> None:
        self.teacher = teacher
        self.agreement = agreement
        self.defer = defer
        self.encoder = encoder
        self.sample = sample
        self.device = device
        self.dtype = dtype

    def fit(self, X: Any, y: Any = None, *, probabilities: Any = None) -> Self:
        """Learn from the teacher's answers for these rows, its examples and its classes' names.

        `y` is ignored. Give the teacher's `probabilities` for all of `X` if you have them already.
        """
        teacher = self.checked_teacher()
        rows = inputs.as_rows(inputs.as_items(X), teacher.fields_, allow_blank=True)
        answers: dict[str, np.ndarray] = {}
        if probabilities is not None:
            if np.shape(probabilities) != (len(rows), len(teacher.labels_)):
                raise HandfulError("probabilities needs a row for each of X, and a column a class.")
            answers = dict(zip(map(digest, rows), np.asarray(probabilities), strict=True))

        def ask(asked: Sequence[Row]) -> np.ndarray:
            if new := {key: row for row in asked if (key := digest(row)) not in answers}:
                answers.update(zip(new, teacher.answer([*new.values()]).probabilities, strict=True))
            return np.array([answers[digest(row)] for row in asked])

        seed = teacher.saved().fitted.settings.seed
        if self.defer is None:
            return self._fit_to_promise([*filter(teacher.reads, rows)], ask, seed)
        rows = [rows[i] for i in sample_of(self.learnable(rows), self.sample, seed)]
        self.require_rows(len(rows))
        encoder, texts = self.encoder_for(rows), texts_of(teacher, rows)
        sample = TrainingRows(texts, encoder.embed(texts), ask(rows))
        student, _ = distil(sample, known_rows(teacher, encoder), teacher.labels_, self.defer)
        return self.adopt(student, encoder)

    def checked_teacher(self) -> FewShotClassifier:
        """The teacher, if all the arguments are sound."""
        if not isinstance(teacher := self.teacher, FewShotClassifier):
            raise HandfulError(f"teacher takes a fitted FewShotClassifier, not {teacher!r:.60}.")
        check_is_fitted(teacher)
        check_number("sample", self.sample, least=MIN_ROWS, whole=True)
        if self.agreement is not None and self.defer is not None:
            raise HandfulError("Give either agreement or defer. Each decides what is passed on.")
        name, share = ("agreement", self.promised) if self.defer is None else ("defer", self.defer)
        check_number(name, share)
        if share > 1 or self.promised == 0:
            limits = "above 0 and up to 1, such as 0.95" if self.defer is None else "from 0 to 1"
            raise HandfulError(f"{name} is a share of the rows, {limits}, not {share}.")
        return teacher

    @property
    def promised(self) -> float:
        return AGREEMENT if self.agreement is None else self.agreement

    def take_lessons(self, rows: Sequence[Row], ask: Ask, promise: Promise) -> Lessons:
        """Learn from some of these rows, which are in a random order. No row is checked yet, so
        the student passes every row on until it `adopt`s a threshold."""
        teacher, encoder = self.checked_teacher(), self.encoder_for(rows)
        lessons = learn(
            texts_of(teacher, rows),
            encoder.embed,
            lambda positions: ask([rows[i] for i in positions]),
            known_rows(teacher, encoder),
            teacher.labels_,
            promise,
            self.sample,
        )
        self.adopt(replace(lessons.student, threshold=NEVER), encoder)
        return lessons

    def adopt(self, student: Student, encoder: Encoder | None = None) -> Self:
        """Answer as this student, over this encoder or the one that it has."""
        encoder = encoder or self._encoder
        name = str(Path(encoder.name).resolve()) if Path(encoder.name).is_dir() else encoder.name
        record = SavedEncoder(encoder.revision, encoder.identity)
        own = SavedStudent(student, name, self.dtype or QUICKEST, record)
        self._keep(self.checked_teacher().saved()._replace(student=own))
        self._encoder = encoder
        return self

    def learnable(self, rows: Sequence[Row]) -> list[int]:
        """The positions of the distinct rows that say something, and are not examples."""
        assert self.teacher is not None
        reads, pool = self.teacher.reads, self.teacher.examples_
        return [
            *{text_of(r): i for i, r in enumerate(rows) if reads(r) and not pool.copies(r)}.values()
        ]

    @staticmethod
    def require_rows(count: int) -> None:
        if count < MIN_ROWS:
            raise HandfulError(
                f"A student needs at least {MIN_ROWS} different texts that are not examples, and "
                "learns best from thousands. Give it more rows to learn from."
            )

    def encoder_for(self, rows: Sequence[Row]) -> Encoder:
        """The encoder that `fit` would use on these rows, loaded."""
        name = os.fspath(self.encoder)
        if name == "auto":
            suited = language.encoder_for([text_of(row) for row in rows])
            name = ENGLISH_ENCODER if suited == language.ENGLISH else suited
        return shared_encoder(name, str(choose_device(self.device)), None, self.dtype or QUICKEST)

    def passes_on(self, X: Any) -> np.ndarray:
        """For each row, whether the teacher answers it. The teacher is not asked."""
        rows = self._rows(X)
        passed = np.array([*map(self.reads, rows)], dtype=bool)
        passed[passed] = ~self._guess([*compress(rows, passed)]).by_student
        return passed

    def guess(self, rows: Sequence[Row]) -> np.ndarray:
        """The student's own probabilities, whether or not it would pass these rows on."""
        texts, found = texts_of(self, rows), np.empty((len(rows), len(self.labels_)))
        for start in range(0, len(rows), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            found[part] = self.head_.probabilities(texts[part], self._encoder.embed(texts[part]))
        return found

    def pick(self, rows: Sequence[Row], probabilities: np.ndarray, count: int) -> list[int]:
        known = sample_of(self.examples_.rows, MAX_CANDIDATES, self._fitted.settings.seed)
        vectors = np.split(self._encoder.embed(texts_of(self, [*rows, *known])), [len(rows)])
        return pick(self.labels_, probabilities, self.examples_.counts, count, *vectors)

    def announce(self, rows: int) -> None:
        if self._asked:
            self._asked.announce(round(rows * self.deferred_))

    def warm_up(self) -> None:
        if self._asked:
            self._asked.warm_up()

    def summary(self) -> str:
        check_is_fitted(self)
        encoder, promised = self._encoder, self.head_.promised
        promise = (
            f"With 95% confidence, at least {100 * promised:g}% of labels are its teacher's."
            if promised
            else "It makes no promise."
        )
        return (
            f"Model: a student over {encoder.name} in {encoder.dtype}. {promise} Of held-out rows "
            f"it passes on {self.deferred_:.0%}, and its agreement is then {self.agreement_:.1%}. "
            "Agreement is not accuracy."
        )

    def fingerprint(self) -> str:
        check_is_fitted(self)
        student, dtype = self.head_, self.dtype or self._own.dtype
        parts: list[Any] = [checksum(student), self._encoder.identity, dtype]
        parts += ["clean"] if self._fitted.settings.clean else []
        parts += [student.threshold, self._asked.fingerprint()] if self._asked else []
        return digest(parts)

    def saved(self) -> Saved:
        check_is_fitted(self)
        return self._saved

    @classmethod
    def from_saved(cls, saved: Saved, *, accept_changes: bool = False, **loading: Any) -> Self:
        """The teacher's models are loaded only if the student passes rows on."""
        assert saved.student is not None
        student, name, dtype, record = saved.student
        teacher = None
        if student.needs_teacher:
            teacher = FewShotClassifier.from_saved(saved, accept_changes=accept_changes, **loading)
        device, dtype = loading.get("device"), loading.get("dtype") or dtype
        classifier = cls(teacher, student.promised, encoder=name, device=device, dtype=dtype)
        classifier.defer = None if student.promised else student.deferred
        classifier._keep(saved)
        now = classifier._encoder.identity
        provenance.check(f"sentence encoder {name}", record, now, accept_changes, cls.listener)
        return classifier

    def _fit_to_promise(self, rows: list[Row], ask: Ask, seed: int | None) -> Self:
        if not rows:
            raise HandfulError("A student needs rows with text to learn from, and X has none.")
        (rng := seeded(seed, "promise")).shuffle(rows)
        promise = Promise(self.promised, len(rows), reused=True)
        offered = min(rows_needed(self.sample), (len(rows) + 1) // 2)  # half are left for the check
        student = checked_for_reuse(
            self.take_lessons(rows[:offered], ask, promise),
            lambda positions: self.guess([rows[i] for i in positions]),
            lambda positions: ask([rows[i] for i in positions]),
            self.labels_,
            promise,
            rng,
        )
        return self.adopt(student)

    def _keep(self, saved: Saved) -> None:
        assert saved.student is not None
        self._saved, self._own, student = saved, saved.student, saved.student.student
        self._asked = copy(self.teacher) if student.needs_teacher else None  # safe from a refit
        self.engine_ = self._asked.engine_ if self._asked else None
        self.head_, self.deferred_ = student, student.deferred
        self.agreement_ = 1 - (1 - student.agreement) * (1 - student.deferred)
        self._set_fitted(saved.fitted)

    def _answer(self, rows: Sequence[Row], again: bool = False) -> Predictions:
        found = self._guess(rows)
        if self._asked and (unsure := np.flatnonzero(~found.by_student).tolist()):
            found.put(unsure, self._asked.answer([rows[i] for i in unsure], read_all=True))
        return found

    def _explain(self, row: Row) -> Explanation:
        found = self._guess([row])
        if self._asked and not found.by_student[0]:
            return self._asked.explain(row)
        texts = texts_of(self, [row])
        parts = self.head_.parts(texts, self._encoder.embed(texts))
        return replace(Explanation.of(self.labels_, found.probabilities, parts), by_student=True)

    def _guess(self, rows: Sequence[Row]) -> Predictions:
        found = Predictions.empty(self.labels_, len(rows))
        if self.head_.threshold < NEVER:
            found.probabilities[:] = self.guess(rows)
            found.by_student[:] = self.head_.keeps(self.labels_, found.probabilities)
        return found

    @cached_property
    def _encoder(self) -> Encoder:
        own, device = self._own, str(choose_device(self.device))
        return shared_encoder(own.encoder, device, own.provenance.revision, self.dtype or own.dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "_encoder"}

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params(deep=False))  # the teacher stays fitted


def known_rows(teacher: FewShotClassifier, encoder: Encoder) -> TrainingRows:
    """The examples, and the classes' names."""
    labels, chosen = teacher.labels_, teacher.examples_.balanced(seeded("student"))
    examples = teacher.saved().fitted.shown_pool.take(chosen[:MAX_EXAMPLES])
    named = [c for c in range(len(labels)) if c != labels.other]  # no row is "none of these"
    texts = [*map(text_of, examples.rows), *(labels.meanings[c] for c in named)]
    given = np.vstack([examples.targets, np.eye(len(labels))[named]])
    return TrainingRows(texts, encoder.embed(texts), given)


def texts_of(classifier: Classifier, rows: Sequence[Row]) -> list[str]:
    """As a student reads them."""
    return [*map(text_of, classifier.saved().fitted.cleaned(rows))]


def from_saved(saved: Saved, **loading: Any) -> Classifier:
    return (StudentClassifier if saved.student else FewShotClassifier).from_saved(saved, **loading)


def load(folder: str | os.PathLike[str], **loading: Any) -> Classifier:
    """Whatever was saved in the folder: a student if there is one, and else the classifier.

    The other arguments are those of `FewShotClassifier.load`.
    """
    return from_saved(saved_folder.load(folder), **loading)
