"""Fitting every method on every split, with one shared model."""

import re
import sqlite3
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from handful.backends.base import Backend
from handful.backends.local import Engine
from handful.backends.remote import RemoteModel
from handful.classifier import FewShotClassifier, MultiLabelClassifier
from handful.core import inputs
from handful.core.classes import described
from handful.core.errors import HandfulError, listing
from handful.core.listener import Relay
from handful.core.rows import Row
from handful.evaluation.contenders import RIVALS, contenders, drop_unsuited
from handful.evaluation.result import Evaluation, summarise
from handful.evaluation.splits import Split
from handful.evaluation.study import ClassSettings, Labelled, Study, cross_validation, hold_out
from handful.heads.guided import Guided
from handful.papers import axes
from handful.pipeline.arguments import prepare
from handful.readers.estimator import seed_of
from handful.readers.store import FeatureStore

MethodProgress = Callable[[str, int, int], None]  # the method, answers so far, answers in all


def evaluate(
    classifier: FewShotClassifier,
    examples: tuple[Any, ...] | None = None,
    test: tuple[Any, ...] | None = None,
    *,
    unlabelled: Any = None,
    folds: int = 5,
    compare: bool = True,
    progress: MethodProgress | None = None,
) -> Evaluation:
    """Judge a classifier's settings on `test`, or else by cross-validation on the examples.

    Each is `(X, y)`, or `(X, y, places)` to say where a person finds each row. A classifier with
    `classes` can be tested with no examples. `unlabelled` is as in `fit`. With `compare`, plain
    ICL, ICCD, IDAICL and a baseline answer the same rows. The classifier is left unchanged.
    """
    seed = seed_of(classifier.random_state)  # once, so that all get the same demonstrations
    study = _study(classifier, Labelled(*examples or ([], [])), test, folds, seed)
    own = clone(classifier).set_params(random_state=seed)
    if study.kind != "single" and own.classes is None:  # a fold's labels do not show them all
        classes = [label for label in study.known_classes if label != own.other]
        own.set_params(classes=classes, ordered=own.ordered or study.kind == "ordered")
    sheet = _sheet(study, unlabelled)
    # Bad arguments are refused here, before the model loads.
    X, y = _training_set(study, study.splits[0])
    prepare(vars(own), X, y, sheet or study.rows.rows, study.kind == "multi")
    own.set_params(dtype=own.asked_dtype())
    with _shared_engine(own) as engine, closing(FeatureStore()) as store:
        methods = contenders(own.set_params(model=engine), compare)
        notes = drop_unsuited(methods, study, engine)
        if own.dtype != classifier.dtype:  # the default's own choice, so the papers' stay exact
            for rival in filter(methods.__contains__, RIVALS):
                exact = engine.in_float32 if isinstance(engine, Engine) else engine
                methods[rival].set_params(model=exact, dtype=None)
        if engine:
            engine.announce("label", len(study.rows) * len(methods))
        run = _Run(study, sheet, methods, classifier.feature_store or store, progress)
        for split in study.splits:  # outermost, so that a fold's context stays in the engine
            for name in methods:
                run.answer(name, split)
    name = engine.name if engine else "no language model"
    return summarise(study, run.answers, name, [*run.notes, *notes], run.thresholds)


def _study(
    classifier: FewShotClassifier, examples: Labelled, test: Any, folds: int, seed: int
) -> Study:
    given = ClassSettings(
        list(described(classifier.classes, classifier.other)),
        classifier.other,
        bool(classifier.ordered),
        isinstance(classifier, MultiLabelClassifier),
    )
    if test is None:
        return cross_validation(examples, classifier.template, folds, seed, given)
    return hold_out(examples, classifier.template, Labelled(*test), given)


def _sheet(study: Study, unlabelled: Any) -> list[Row]:
    """The user's unlabelled rows, apart from those that are judged."""
    items = None if unlabelled is None else inputs.as_items(unlabelled, "unlabelled")
    rows = inputs.as_unlabelled(items, list(study.rows.rows[0])) or []
    return [row for row in rows if not study.rows.copies(row)]


def _training_set(study: Study, split: Split) -> tuple[list[Row], Any]:
    pool = study.examples.take(split.train.tolist())
    labels = pool.labels if study.kind == "multi" else [study.classes[c] for c in pool.labels]
    return pool.rows, labels


@contextmanager
def _shared_engine(classifier: FewShotClassifier) -> Iterator[Backend | None]:
    """One engine with a disk cache, so that methods with the same prompts share their passes."""
    if isinstance(classifier.model, Backend | None) and not isinstance(
        classifier.model, RemoteModel
    ):
        yield classifier.model
        return
    with tempfile.TemporaryDirectory(prefix="handful-", ignore_cleanup_errors=True) as folder:
        cache, device, dtype = Path(folder, "states.sqlite"), classifier.device, classifier.dtype
        try:
            if isinstance(classifier.model, RemoteModel):
                yield classifier.model.cached_in(cache)
            else:
                yield Engine(classifier.model, device=device, dtype=dtype, cache=cache)
        except sqlite3.OperationalError as error:
            raise HandfulError(
                f"Cannot keep the model's results in {folder}: {error}. "
                "Free some space, or set TMPDIR to a larger disk."
            ) from error


class _Run:
    def __init__(
        self,
        study: Study,
        sheet: list[Row],
        methods: dict[str, Any],
        store: FeatureStore,
        progress: MethodProgress | None,
    ) -> None:
        self._study, self._sheet, self._methods, self._store = study, sheet, methods, store
        self._progress = progress or (lambda *_: None)
        self.answers = {name: np.zeros((len(study.rows), len(study.classes))) for name in methods}
        self.thresholds = {name: np.full((len(study.rows), 1), 0.5) for name in methods}
        self._done, self._total = 0, len(methods) * len(study.rows)
        self._cut: set[int] = set()
        self._notices: dict[str, str] = {}

    def answer(self, name: str, split: Split) -> None:
        self._report(name, 0)
        study, estimator = self._study, clone(self._methods[name])
        rows = [study.rows.rows[i] for i in split.held_out]
        if isinstance(estimator, FewShotClassifier):
            predictions = self._fit(name, estimator, split).answer(rows, read_all=True)
            probabilities = predictions.probabilities
            columns = np.array([study.classes.index(c) for c in predictions.labels.classes])
            self._cut.update(split.held_out[predictions.truncated].tolist())
            self.thresholds[name][split.held_out] = predictions.labels.threshold
        else:
            examples = study.examples.take(split.train.tolist())
            with warnings.catch_warnings():  # of labels that no example has, or few do
                warnings.simplefilter("ignore", UserWarning)
                probabilities = estimator.fit(examples.rows, examples.labels).predict_proba(rows)
            columns = estimator.classes_
        self.answers[name][np.ix_(split.held_out, columns)] = probabilities
        self._done += len(rows)
        self._report(name, 0)

    @property
    def notes(self) -> list[str]:
        places = [f"({self._study.places[i]})" for i in sorted(self._cut)]
        cut = [f"Text was cut to fit the model's window: {listing(places, 5)}."] if places else []
        return [*cut, *self._notices.values()]

    def _fit(self, name: str, classifier: FewShotClassifier, split: Split) -> FewShotClassifier:
        # In cross-validation, a row that is judged in this fold is an example in the next.
        store, note = self._store, partial(self._note, name)
        classifier.feature_store = store.for_fitting() if self._study.has_test_set else store
        classifier.listener = Relay(note)
        classifier.fit(*_training_set(self._study, split), self._unlabelled(classifier))
        classifier.listener = Relay(note, partial(self._report, name))
        return classifier

    def _unlabelled(self, classifier: FewShotClassifier) -> list[Row] | None:
        """The user's own, or else the texts that are to be labelled, as in `handful label`.

        In cross-validation the default gets none of those. It sets its examples aside, and would
        learn from the held-out fold alone, whose rows were chosen by their labels.
        """
        if len(self._study.examples) and not classifier.wants_unlabelled():
            return None
        methods = axes.resolve(classifier.select, classifier.scoring, classifier.calibration)
        if isinstance(methods.calibration, Guided) and not self._study.has_test_set:
            return self._sheet or None
        return self._sheet or self._study.rows.rows

    def _note(self, name: str, notice: str) -> None:
        # Every fold and method repeats a notice with different counts, so keep only the first.
        self._notices.setdefault(re.sub(r"\d+", "", notice), f"{name}: {notice}")

    def _report(self, name: str, more: int) -> None:
        self._progress(name, self._done + more, self._total)
