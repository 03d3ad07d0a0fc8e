"""A `Fitted` joined to its models: rows in, answers out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from handful.backends import QUICKEST
from handful.backends.base import Backend
from handful.backends.encoder import Encoders
from handful.core.calibration import Calibration
from handful.core.capabilities import Capability
from handful.core.errors import HandfulError
from handful.core.features import Features
from handful.core.hashing import sample_of
from handful.core.labels import Predictions
from handful.core.landmarks import MOST_TEXTS, landmarks_of
from handful.core.listener import QUIET, Listener
from handful.core.rows import Row, duplicate_key
from handful.core.tokens import Branches
from handful.heads.picking import MAX_CANDIDATES, pick
from handful.pipeline.explanation import Explanation, example_at, explain
from handful.pipeline.features import Readers
from handful.pipeline.fitted import Demonstrations, Fitted
from handful.prompt.introduction import with_letters
from handful.prompt.prompter import Prompter
from handful.readers import READERS, precision
from handful.readers.base import TextReader
from handful.readers.planner import Planner, Query
from handful.readers.scorer import Reading, Scorer
from handful.readers.store import FeatureStore
from handful.readers.task import Task

MAX_LABEL_TOKENS = 32  # past this, scoring the labels would cost more than reading the row


class Pipeline:
    """Rows are cleaned here, as they come in.

    Args:
        backend: The language model, if there is one.
        device: Of the other models.
        dtype: That which is saved, and asked of the other models.
    """

    def __init__(self, fitted: Fitted, backend: Backend | None, device: str, dtype: str) -> None:
        self.backend, self.device, self.dtype = backend, device, dtype
        self._encoders = Encoders(device, fitted.revisions, dtype)
        self.scorer = _scorer(fitted, backend, self._encoders) if backend else None
        if self.scorer and fitted.head and not fitted.spec:
            fitted = replace(fitted, spec=fitted.head.spec(_offered(self.scorer)))
        if backend and fitted.spec:
            fitted.methods.require(backend, fitted.spec.needs)
        self.fitted, self.listener = fitted, QUIET
        others = {kind: self._reader(kind, name) for kind, name in fitted.readers.items()}
        self.readers = Readers(fitted, self.scorer, others)

    def using(self, store: FeatureStore, listener: Listener) -> "Pipeline":
        self.readers.store, self.listener = store, listener
        if self.scorer:
            self.scorer.listener = listener
        return self

    @property
    def other_models(self) -> dict[str, Any]:
        """All but the language model, by name. Each has a `revision` and an `identity`."""
        found = {name: self._encoders[name] for name in self.fitted.methods.select.encoders()}
        return dict(sorted((found | {r.name: r for r in self.readers.others.values()}).items()))

    def checked(self, rows: Sequence[Row]) -> "Pipeline":
        """This, or one in another precision if the model's is not good enough on these rows."""
        if self.scorer:
            backend, failure = precision.checked(self.scorer.planner, rows)
            if failure:
                if self.dtype != QUICKEST:
                    self.listener.warn(failure)
                exact = Pipeline(self.fitted, backend, backend.device, backend.dtype)
                return exact.using(self.readers.store, self.listener)
        return self

    def start(self, unlabelled: Sequence[Row]) -> "Pipeline":
        """Fit the selector and freeze the prompt. Returns the pipeline to use from now on."""
        if self.scorer and self.fitted.pool.rows:
            self.fitted.methods.select.fit(self.scorer.task)
        pipeline = self.checked(unlabelled)
        if scorer := pipeline.scorer:
            scorer.planner.warn_of_dropped(self.listener)
            if scorer.backend.lettered:
                self.listener.warn(
                    "This server lists only its likeliest tokens, so classes are scored by letter. "
                    "The probabilities are approximate: an unlisted letter gets the most it could "
                    "have."
                )
            if scorer.prompt and not self.fitted.demonstrations:
                drawn = Demonstrations(scorer.prompt.contexts, scorer.prompt.dropped)
                pipeline.fitted = replace(pipeline.fitted, demonstrations=drawn)
        return pipeline

    def learn(self, unlabelled: Sequence[Row]) -> None:
        unlabelled = self.fitted.cleaned(unlabelled)
        if head := self.fitted.head:
            head.learn(self.readers.evidence(head, unlabelled, self.listener))
        elif isinstance(method := self.fitted.methods.calibration, Calibration):
            method.fit(self.scorer, unlabelled)
        self.fitted = replace(self.fitted, landmarks=self._landmarks(unlabelled))

    def _landmarks(self, unlabelled: Sequence[Row]) -> np.ndarray | None:
        """What a later sheet is compared with, beside the examples."""
        sample = sample_of(unlabelled, MOST_TEXTS, self.fitted.settings.seed)
        pool, readers = self.fitted.shown_pool, self.readers
        rows = {duplicate_key(row): row for row in sample if not pool.copies(row)}.values()
        if not (rows and "encoder" in readers.others):
            return None
        return landmarks_of(readers.embed([readers.as_read(row) for row in rows]))

    def answer(self, rows: Sequence[Row], keep: bool = False) -> Predictions:
        """With `keep`, the rows' features are stored even if the store is only for fitting."""
        found, dropped = Predictions.empty(self.fitted.labels, len(rows)), list[int]()
        for queries, features, logits in self._logits(self.fitted.cleaned(rows), keep):
            these = slice(len(dropped), len(dropped) + len(queries))
            found.probabilities[these] = self._probabilities(logits)
            found.nearest[these] = self.fitted.nearest(features, found.probabilities[these])
            found.truncated[these] = [query.cut for query in queries]
            dropped += [query.prompt.dropped for query in queries]
            self.listener.progress("Labelling", len(dropped), len(rows))
        if self.scorer and not self.scorer.prompt and any(dropped):
            self.listener.warn(
                f"{np.count_nonzero(dropped)} of {len(dropped)} rows got fewer demonstrations, to "
                f"fit the model's window of {self.scorer.backend.window} tokens: {sum(dropped)} "
                "were dropped in all."
            )
        return found

    def features(self, rows: Sequence[Row]) -> Features:
        return self.readers.read(self.fitted.cleaned(rows))

    def decide(self, features: Features) -> np.ndarray:
        """The probabilities of rows that have been read."""
        if not self.fitted.head:
            raise HandfulError("A paper's calibration asks the model itself. Use predict_proba.")
        return self._probabilities(self.fitted.head.logits(features))

    def pick(self, rows: Sequence[Row], probabilities: np.ndarray, count: int) -> list[int]:
        """Of distinct rows that have been answered, those most worth labelling, best first."""
        pool, vectors, known = self.fitted.pool, None, None
        if "encoder" in self.readers.others:
            read = [*rows, *sample_of(pool.rows, MAX_CANDIDATES, self.fitted.settings.seed)]
            found = self.readers.embed([self.readers.as_read(r) for r in self.fitted.cleaned(read)])
            vectors, known = np.split(found, [len(rows)])
        return pick(self.fitted.labels, probabilities, pool.counts, count, vectors, known)

    def explain(self, row: Row) -> Explanation:
        [(queries, features, logits)] = self._logits(self.fitted.cleaned([row]))
        reading = Reading(self.scorer, queries, labels=True) if self.scorer else None
        probabilities = self._probabilities(logits)
        found = explain(self.fitted, probabilities, logits, features, reading)
        [at] = self.fitted.nearest(features, probabilities).tolist()
        return replace(found, nearest_example=example_at(self.fitted, at))

    def _logits(
        self, rows: Sequence[Row], keep: bool = False
    ) -> Iterator[tuple[Sequence[Query], Features | None, np.ndarray]]:
        method, readers = self.fitted.methods.calibration, self.readers
        if head := self.fitted.head:
            for queries in readers.batches(rows):
                features = readers.features(queries, keep or readers.store.keeps_answered)
                yield queries, features, head.logits(features)
        elif self.scorer and isinstance(method, Calibration):
            for reading in self.scorer.read_rows(rows, method.needs_labels):
                yield reading.queries, None, method.decide(reading)

    def _probabilities(self, logits: np.ndarray) -> np.ndarray:
        probabilities = self.fitted.labels.probabilities(logits)
        if not np.isfinite(probabilities).all():
            raise HandfulError(
                f"The model's scores are not finite in {self.dtype}. Try dtype='float32'."
            )
        return probabilities

    def _reader(self, kind: str, name: str) -> TextReader:
        place = self.device, self.dtype, self.fitted.revisions.get(name)
        try:
            reader: TextReader = READERS[kind].load()(name, self.fitted.labels, *place)
        except HandfulError as error:
            raise HandfulError(
                f"{error}\nTo fit without it, pass {kind}=None (--{kind} none)."
            ) from error
        return reader


def _scorer(fitted: Fitted, backend: Backend, encoders: Encoders) -> Scorer:
    settings, methods = fitted.settings, fitted.methods
    methods.require(backend)
    if backend.lettered and not settings.lettered:
        raise HandfulError(
            f"This classifier scores whole labels, and the server of {backend.name} lists only "
            "its likeliest tokens. Fit it again with that server."
        )
    words = settings.prompt_words or fitted.labels.words
    prompter = Prompter(
        backend,
        settings.template,
        with_letters(words) if settings.lettered else words,
        instruction=settings.opening,
        separator=settings.separator,
        chat=settings.chat,
        label_first=methods.scoring.label_first,
    )
    draws = settings.shots, settings.seed
    task = Task(fitted.shown_pool, prompter, backend, *draws, encoders, settings.stand_ins)
    planner = Planner(task, methods.select, methods.scoring)
    if shown := fitted.demonstrations:
        planner.shared = planner.prompt_of(shown.contexts, shown.dropped)
    return Scorer(planner)


def _offered(scorer: Scorer) -> set[Capability]:
    """With no states, scores are all that the model can add, and are read whatever they cost."""
    has = set(scorer.backend.capabilities)
    costly = Branches.of(scorer.label_tokens).size > MAX_LABEL_TOKENS
    return has - {Capability.LABEL_SCORES} if costly and Capability.LAST_STATE in has else has
