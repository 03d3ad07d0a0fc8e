"""The estimator. It composes the three axes and holds no formula."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from handful.backends import DEFAULT_MODEL
from handful.backends.base import Backend
from handful.core import inputs
from handful.core.calibration import Calibration
from handful.core.errors import HandfulError, TruncationWarning
from handful.core.examples import Pool
from handful.core.feature_store import FeatureStore
from handful.core.features import Features, FeatureSpec
from handful.core.hashing import digest
from handful.core.labels import Labels
from handful.core.method import check_number
from handful.core.predictions import Predictions
from handful.core.rows import Progress, Row
from handful.heads.base import Head
from handful.pipeline import axes
from handful.pipeline.estimator import Model, ModelEstimator, seed_of
from handful.pipeline.explanation import Explanation
from handful.pipeline.fitted import Fitted, Settings
from handful.pipeline.pipeline import Pipeline
from handful.pipeline.scoring.base import Scoring
from handful.pipeline.selection.base import Selector
from handful.prompt.template import Template, label_words
from handful.saving import folder as saved_folder
from handful.saving import provenance


class FewShotClassifier(ClassifierMixin, ModelEstimator):
    """Labels text from a handful of examples, with a language model that it does not train.

    Args:
        model: A Hugging Face name, a folder, or a loaded back end such as an `Engine`.
        template: One example as text, with any field names and `{label}` last.
        label_words: What the prompt calls each label. By default, the label itself.
        shots: How many examples a prompt shows.
        select, scoring, calibration: Each a name, a name with options such as
            "iccd:alpha=0.5", or a method object.
        instruction: Text that opens the prompt.
        separator: Text between demonstrations.
        chat: Show the examples as turns of the model's chat template.
        device, dtype: As for `Engine`.
        warm_start: When fitting again, keep the prompt if its demonstrations are still examples.
            Rows that were read under it are then not read again.

    Attributes:
        progress: Set it to a function, to be told how many rows have been read.
        feature_store: Set it to a `FeatureStore`, to keep the features of every row that is read.
            Without one, only the rows read in `fit` are kept, until the classifier is deleted.
    """

    progress: Progress | None = None
    feature_store: FeatureStore | None = None

    def __init__(
        self,
        model: Model = DEFAULT_MODEL,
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
        warm_start: bool = False,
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
        self.warm_start = warm_start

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
        settings = Settings(
            template=template.text,
            instruction=self.instruction,
            separator=self.separator,
            chat=bool(self.chat),
            shots=int(self.shots),
            seed=seed_of(self.random_state),
            corpus=digest(corpus) if methods.calibration.learns_from_unlabelled else None,
        )
        names = Labels(classes.tolist(), label_words(classes.tolist(), self.label_words))
        fitted = Fitted(settings, names, Pool(rows, labels), methods)
        if self.warm_start and hasattr(self, "_fitted"):
            fitted = replace(fitted, demonstrations=self._fitted.demonstrations_in(fitted))
        pipeline = self._prepared(Pipeline(fitted, self._engine()), keep_features=True)
        self._notify(pipeline.fit(corpus))
        self._set_fitted(pipeline)  # only now, so that a failed fit leaves the last one whole
        return self

    def answer(self, X: Any) -> Predictions:
        """The probabilities, with which rows were cut and any notices. It gives no warnings."""
        rows = self._rows(X)
        return self._prepared(self._pipeline).answer(rows)

    def predict_proba(self, X: Any) -> np.ndarray:
        """[rows, classes], in the order of `classes_`."""
        predictions = self.answer(X)
        self._notify(predictions.notices)
        if cut := np.flatnonzero(predictions.truncated).tolist():
            warnings.warn(TruncationWarning.of(cut, self.engine_.window), stacklevel=2)
        return predictions.probabilities

    def predict(self, X: Any) -> np.ndarray:
        probabilities = self.predict_proba(X)
        return self._fitted.labels.predicted(probabilities)

    def features(self, X: Any) -> Features:
        """The rows as the arrays that the head takes, or as label scores if there is no head."""
        rows, head = self._rows(X), self.calibration_
        spec = head.spec if isinstance(head, Head) else FeatureSpec(scores=True, states=False)
        return self._prepared(self._pipeline, keep_features=True).scorer.features(rows, spec)

    def explain(self, row: Any) -> Explanation:
        """The prompts and scores behind one row's answer."""
        check_is_fitted(self)
        return self._prepared(self._pipeline).explain(*inputs.as_rows([row], self.fields_))

    def summary(self) -> str:
        """What `fit` chose, in a few lines."""
        check_is_fitted(self)
        fitted, engine, prompt = self._fitted, self.engine_, self._pipeline.scorer.prompt
        shown = len(prompt.contexts[0]) if prompt else f"up to {fitted.settings.shots}"
        methods = (f"{a} {axes.as_flag(a, m)}" for a, m in fitted.methods._asdict().items())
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
        """A hash of all that decides the answers: the models, the settings and the examples."""
        check_is_fitted(self)
        return provenance.fingerprint(self._pipeline)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write JSON and safetensors, atomically. The model is named, not copied."""
        check_is_fitted(self)
        chosen = self.dtype is not None or isinstance(self.model, Backend)
        saved_folder.save(folder, self._pipeline, self.engine_.dtype if chosen else None)

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str],
        *,
        model: Model | None = None,
        device: str | None = None,
        dtype: str | None = None,
    ) -> Self:
        """Open a saved classifier. Give `model` if it has moved, or is already loaded."""
        fitted, saved, encoders = saved_folder.load(folder)
        settings, labels = fitted.settings, fitted.labels
        classifier = cls(
            model or saved.location(),
            template=settings.template,
            label_words=dict(zip(labels.classes, labels.words, strict=True)),
            shots=settings.shots,
            instruction=settings.instruction,
            separator=settings.separator,
            chat=settings.chat,
            random_state=settings.seed,
            device=device,
            dtype=dtype or saved.dtype,
            **fitted.methods._asdict(),
        )
        engine = classifier._engine(saved.revision if classifier.model == saved.name else None)
        classifier._set_fitted(Pipeline(fitted, engine))
        classifier._notify(provenance.changes(classifier._pipeline, saved, encoders))
        return classifier

    def _rows(self, X: Any) -> list[Row]:
        check_is_fitted(self)
        return inputs.as_rows(inputs.as_items(X), self.fields_)

    def _set_fitted(self, pipeline: Pipeline) -> None:
        self._pipeline, self._fitted, self.engine_ = pipeline, pipeline.fitted, pipeline.backend
        self.classes_, self.template_ = self._fitted.labels.array, self._fitted.settings.template
        self.fields_ = Template(self.template_).fields
        self.select_, self.scoring_, self.calibration_ = self._fitted.methods

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self._fitted, self.engine_)  # a pickled classifier builds it again

    @cached_property
    def _own_store(self) -> FeatureStore:
        return FeatureStore()

    def _prepared(self, pipeline: Pipeline, keep_features: bool = False) -> Pipeline:
        scorer = pipeline.scorer
        scorer.progress, scorer.store = self.progress, self.feature_store or self._own_store
        scorer.keeps = keep_features or self.feature_store is not None
        return pipeline

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.one_d_array = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        left_out = ("_pipeline", "_own_store", "progress", "on_notice")
        return {k: v for k, v in super().__getstate__().items() if k not in left_out}
