"""Fitting every method on every split, with one shared model."""

import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from handful.backends.base import Backend
from handful.backends.local import Engine
from handful.classifier import FewShotClassifier
from handful.core.errors import HandfulError, listing
from handful.evaluation.contenders import contenders
from handful.evaluation.result import Evaluation, summarise
from handful.evaluation.splits import Split
from handful.evaluation.study import Labelled, Study, cross_validation, hold_out
from handful.pipeline import axes
from handful.pipeline.estimator import seed_of

MethodProgress = Callable[[str, int, int], None]  # the method, answers so far, answers in all


def evaluate(
    classifier: FewShotClassifier,
    examples: tuple[Any, ...],
    test: tuple[Any, ...] | None = None,
    *,
    folds: int = 5,
    compare: bool = True,
    progress: MethodProgress | None = None,
) -> Evaluation:
    """Judge a classifier's settings on `test`, or else by cross-validation on the examples.

    Each is `(X, y)`, or `(X, y, places)` to say where a person finds each row. With `compare`,
    plain ICL, ICCD, IDAICL and a baseline answer the same rows. The classifier is left unchanged.
    """
    seed = seed_of(classifier.random_state)  # once, so that all get the same demonstrations
    study = (
        cross_validation(Labelled(*examples), classifier.template, folds, seed)
        if test is None
        else hold_out(Labelled(*examples), classifier.template, Labelled(*test))
    )
    axes.resolve(classifier.select, classifier.scoring, classifier.calibration)  # fails early
    with _shared_engine(classifier) as engine:
        methods = contenders(clone(classifier).set_params(model=engine, random_state=seed), compare)
        run = _Run(study, methods, progress or (lambda *_: None))
        for split in study.splits:  # outermost, so that a fold's context stays in the engine
            for name in methods:
                run.answer(name, split)
    return summarise(study, run.answers, engine.name, run.notes)


@contextmanager
def _shared_engine(classifier: FewShotClassifier) -> Iterator[Backend]:
    """One engine with a disk cache, so that methods with the same prompts share their passes."""
    if isinstance(classifier.model, Backend):
        yield classifier.model
        return
    with tempfile.TemporaryDirectory(prefix="handful-", ignore_cleanup_errors=True) as folder:
        cache, device, dtype = Path(folder, "states.sqlite"), classifier.device, classifier.dtype
        try:
            yield Engine(classifier.model, device=device, dtype=dtype, cache=cache)
        except sqlite3.OperationalError as error:
            raise HandfulError(
                f"Cannot keep the model's results in {folder}: {error}. "
                "Free some space, or set TMPDIR to a larger disk."
            ) from error


class _Run:
    def __init__(self, study: Study, methods: dict[str, Any], progress: MethodProgress) -> None:
        self._study, self._methods, self._progress = study, methods, progress
        self.answers = {name: np.zeros((len(study.rows), len(study.classes))) for name in methods}
        self._done, self._total = 0, len(methods) * len(study.rows)
        self._cut: set[int] = set()
        self._notices: dict[str, str] = {}

    def answer(self, name: str, split: Split) -> None:
        self._report(name, 0)
        estimator = self._fit(name, split.train)
        rows = [self._study.rows.rows[i] for i in split.held_out]
        if isinstance(estimator, FewShotClassifier):
            predictions = estimator.answer(rows)
            probabilities = predictions.probabilities
            self._cut.update(split.held_out[predictions.truncated].tolist())
            for notice in predictions.notices:
                self._note(name, notice)
        else:
            probabilities = estimator.predict_proba(rows)
        # Every training set has every class, and labels that only the test set has come last.
        self.answers[name][split.held_out, : probabilities.shape[1]] = probabilities
        self._done += len(rows)
        self._report(name, 0)

    @property
    def notes(self) -> list[str]:
        places = [f"({self._study.places[i]})" for i in sorted(self._cut)]
        cut = [f"Text was cut to fit the model's window: {listing(places, 5)}."] if places else []
        return [*cut, *self._notices.values()]

    def _fit(self, name: str, train: np.ndarray) -> Any:
        study, estimator = self._study, clone(self._methods[name])
        rows, labels = [study.examples.rows[i] for i in train], study.examples.labels[train]
        if not isinstance(estimator, FewShotClassifier):
            return estimator.fit(rows, labels)
        # As in `handful label`, the unlabelled rows are the ones that are to be labelled.
        unlabelled = study.rows.rows if estimator.wants_unlabelled() else None
        estimator.on_notice = lambda notice: self._note(name, notice)
        estimator.fit(rows, [study.classes[label] for label in labels], unlabelled)
        estimator.progress = lambda done, _total: self._report(name, done)
        return estimator

    def _note(self, name: str, notice: str) -> None:
        # Every fold and method repeats a notice with different counts, so keep only the first.
        self._notices.setdefault(re.sub(r"\d+", "", notice), f"{name}: {notice}")

    def _report(self, name: str, more: int) -> None:
        self._progress(name, self._done + more, self._total)
