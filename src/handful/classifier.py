"""The estimator. It composes the three axes and holds no formula."""

import os
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from handful import axes, inputs, storage
from handful.calibration.base import Calibration
from handful.engine import Engine
from handful.errors import HandfulError, HandfulWarning, TruncationWarning, listing
from handful.estimator import ModelEstimator, seed_of
from handful.examples import Pool
from handful.explanation import Explanation, explain
from handful.method import Task, check_number
from handful.planner import Planner
from handful.prompt.prompter import Prompter
from handful.prompt.template import Row, Template, label_words
from handful.registry import DEFAULT_MODEL
from handful.scorer import Progress, Reading, Scorer
from handful.scoring.base import Scoring
from handful.selection.base import Selector


class FewShotClassifier(ClassifierMixin, ModelEstimator):
    """Labels text from a handful of examples, with a language model that it does not train.

    Args:
        model: A Hugging Face name, a folder, or a loaded `Engine`.
        template: One example as text, with any field names and `{label}` last.
        label_words: What the prompt calls each label. By default, the label itself.
        shots: How many examples a prompt shows.
        select, scoring, calibration: Each a name, a name with options such as
            "iccd:alpha=0.5", or a method object.
        instruction: Text that opens the prompt.
        separator: Text between demonstrations.
        chat: Show the examples as turns of the model's chat template.
        device, dtype: As for `Engine`.
    """

    progress: Progress | None = None  # set it to hear how many rows have been read

    def __init__(
        self,
        model: str | os.PathLike[str] | Engine = DEFAULT_MODEL,
        *,
        template: str | None = None,
        label_words: Mapping[Any, str] | None = None,
        shots: int = 16,
        select: str | Selector = "auto",
        scoring: str | Scoring = "auto",
        calibration: str | Calibration = "auto",
        instruction: str | None = None,
        separator: str = "\n",
        chat: bool = False,
        random_state: int | None = 0,
        device: str | None = None,
        dtype: str | None = None,
    ) -> None:
        self.model = model
        self.template = template
        self.label_words = label_words
        self.shots = shots
        self.select = select
        self.scoring = scoring
        self.calibration = calibration
        self.instruction = instruction
        self.separator = separator
        self.chat = chat
        self.random_state = random_state
        self.device = device
        self.dtype = dtype

    def fit(self, X: Any, y: Any, unlabelled: Any = None) -> Self:
        """Learn from texts, dicts or a DataFrame, and their labels.

        `unlabelled` feeds the methods that learn from unlabelled rows; without it they use `X`.
        """
        methods = axes.resolve(self.select, self.scoring, self.calibration)
        if not (items := inputs.as_items(X)):
            raise HandfulError("There are no examples. Give at least one of each class.")
        template = Template(self.template or Template.default(inputs.fields_of(items)).text)
        rows = inputs.as_rows(items, template.fields, "Example")
        classes, labels = inputs.as_labels(y, len(rows))
        others = [] if unlabelled is None else inputs.as_items(unlabelled, "unlabelled")
        corpus = inputs.as_rows(others, template.fields, "Unlabelled row") or rows
        check_number("shots", self.shots, whole=True)
        settings = storage.Settings(
            template=template.text,
            words=label_words(classes.tolist(), self.label_words),
            instruction=self.instruction,
            separator=self.separator,
            chat=bool(self.chat),
            shots=int(self.shots),
            seed=seed_of(self.random_state),
            corpus=storage.digest(corpus) if methods.calibration.learns_from_unlabelled else None,
        )
        fitted = storage.Fitted(settings, classes, Pool(rows, labels), methods)
        engine = self._engine()
        scorer = self._make_scorer(fitted, engine)
        methods.select.fit(scorer.task)
        scorer.planner.warn_of_dropped()
        methods.calibration.fit(scorer, corpus)
        self._adopt(fitted, engine)  # only now, so that a failed fit leaves the last one whole
        self._scorer = scorer
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """[rows, classes], in the order of `classes_`."""
        check_is_fitted(self)
        rows = inputs.as_rows(inputs.as_items(X), self.fields_)
        probabilities = np.empty((len(rows), len(self.classes_)))
        cut, dropped, done = [], [], 0
        for reading in self._read(rows, self.calibration_.needs_labels):
            queries = reading.queries
            probabilities[done : done + len(queries)] = self._decide(reading)
            cut += [done + i for i, query in enumerate(queries) if query.cut]
            dropped += [query.plan.dropped for query in queries if query.plan.dropped]
            done += len(queries)
            self._scorer.report(done, len(rows))
        self._warn_of_window(cut, dropped, len(rows))
        return probabilities

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def explain(self, row: Any) -> Explanation:
        """The prompts and scores behind one row's answer."""
        check_is_fitted(self)
        [reading] = self._read(inputs.as_rows([row], self.fields_), labels=True)
        return explain(reading, self.classes_.tolist(), self._decide(reading)[0].tolist())

    def summary(self) -> str:
        """What `fit` chose, in a few lines."""
        check_is_fitted(self)
        fitted, engine, planner = self._fitted, self.engine_, self._scorer.planner
        shown = (
            f"up to {planner.task.shots}" if planner.per_query else len(planner.shared.contexts[0])
        )
        methods = (f"{a} {axes.spell(a, m)}" for a, m in fitted.methods._asdict().items())
        lines = [
            f"Model: {engine.name}, on {engine.device} in {engine.dtype}",
            f"Examples: {len(fitted.pool)} in {len(self.classes_)} classes, {shown} in a prompt",
            f"Method: {', '.join(methods)}",
            self.calibration_.describe(),
        ]
        return "\n".join(filter(None, lines))

    def wants_unlabelled(self) -> bool:
        """Whether `fit` would learn from `unlabelled` rows."""
        methods = axes.resolve(self.select, self.scoring, self.calibration)
        return methods.calibration.learns_from_unlabelled

    def fingerprint(self) -> str:
        """A hash of all that decides the answers: the model, the settings and the examples."""
        check_is_fitted(self)
        return storage.fingerprint(self._fitted, self.engine_)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write JSON and safetensors, atomically. The model is named, not copied."""
        check_is_fitted(self)
        chosen = self.dtype is not None or isinstance(self.model, Engine)
        storage.save(folder, self._fitted, self.engine_, self.engine_.dtype if chosen else None)

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str],
        *,
        model: str | os.PathLike[str] | Engine | None = None,
        device: str | None = None,
        dtype: str | None = None,
    ) -> Self:
        """Open a saved classifier. Give `model` if it has moved, or is already loaded."""
        fitted, saved_model = storage.load(folder)
        settings = fitted.settings
        classifier = cls(
            model or saved_model.name,
            template=settings.template,
            label_words=dict(zip(fitted.classes.tolist(), settings.words, strict=True)),
            shots=settings.shots,
            instruction=settings.instruction,
            separator=settings.separator,
            chat=settings.chat,
            random_state=settings.seed,
            device=device,
            dtype=dtype or saved_model.dtype,
            **fitted.methods._asdict(),
        )
        classifier._adopt(fitted, engine := classifier._engine())
        if engine.checksum != saved_model.checksum:
            _warn(
                f"The model {engine.name} has changed since this classifier was fitted (then at "
                f"revision {saved_model.revision or 'unknown'}), so its answers may be wrong. "
                "Fit it again."
            )
        return classifier

    def _adopt(self, fitted: storage.Fitted, engine: Engine) -> None:
        self._fitted, self.engine_, self.classes_ = fitted, engine, fitted.classes
        self.template_ = fitted.settings.template
        self.fields_ = Template(self.template_).fields
        self.select_, self.scoring_, self.calibration_ = fitted.methods

    @cached_property
    def _scorer(self) -> Scorer:
        return self._make_scorer(self._fitted, self.engine_)

    def _make_scorer(self, fitted: storage.Fitted, engine: Engine) -> Scorer:
        settings, methods = fitted.settings, fitted.methods
        prompter = Prompter(
            engine,
            settings.template,
            settings.words,
            instruction=settings.instruction,
            separator=settings.separator,
            chat=settings.chat,
            label_first=methods.scoring.label_first,
        )
        task = Task(fitted.pool, prompter, engine, settings.shots, settings.seed)
        return Scorer(Planner(task, methods.select, methods.scoring), self.progress)

    def _read(self, rows: list[Row], labels: bool) -> Iterator[Reading]:
        scorer = self._scorer
        scorer.progress = self.progress
        layers = self.calibration_.layers(self.engine_.layer_count)
        return scorer.read(map(scorer.planner.query, rows), labels, layers)

    def _decide(self, reading: Reading) -> np.ndarray:
        probabilities = softmax(self.calibration_.decide(reading), axis=1)
        if not np.isfinite(probabilities).all():
            raise HandfulError(
                f"The model's scores are not finite in {self.engine_.dtype}. Try dtype='float32'."
            )
        return probabilities

    def _warn_of_window(self, cut: list[int], dropped: list[int], count: int) -> None:
        window = f"the model's window of {self.engine_.window} tokens"
        if dropped and self._scorer.planner.per_query:
            _warn(
                f"{len(dropped)} of {count} rows got fewer demonstrations, to fit {window}: "
                f"{sum(dropped)} were dropped in all."
            )
        if cut:
            message = f"The text of row {listing(cut)} (by index, from 0) was cut to fit {window}."
            warnings.warn(TruncationWarning(message, cut), stacklevel=3)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.one_d_array = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k not in ("_scorer", "progress")}


def _warn(message: str) -> None:
    warnings.warn(message, HandfulWarning, stacklevel=3)
