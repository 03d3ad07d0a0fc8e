"""The estimator. It composes the three axes and holds no formula."""

import os
import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from handful.backends import DEFAULT_MODEL
from handful.backends.base import Backend
from handful.backends.presets import preset_of
from handful.core import inputs
from handful.core.calibration import Calibration
from handful.core.classes import Classes
from handful.core.errors import HandfulError, TruncationWarning, listing
from handful.core.feature_store import FeatureStore
from handful.core.features import Features, FeatureSpec
from handful.core.labels import choose
from handful.core.method import check_number
from handful.core.predictions import Predictions
from handful.core.rows import Progress, Row
from handful.core.targets import multi_targets
from handful.heads.base import Head
from handful.pipeline import axes, precision
from handful.pipeline.estimator import Model, ModelEstimator
from handful.pipeline.explanation import Explanation
from handful.pipeline.fitted import Fitted
from handful.pipeline.pipeline import Pipeline
from handful.pipeline.preparation import SHOTS, prepare
from handful.pipeline.scoring.base import Scoring
from handful.pipeline.selection.base import Selector
from handful.pipeline.suggestion import suggest
from handful.prompt.template import Template
from handful.saving import folder as saved_folder
from handful.saving import provenance


class FewShotClassifier(ClassifierMixin, ModelEstimator):
    """Labels text from a handful of examples, with a language model that it does not train.

    Args:
        model: A Hugging Face name, a folder, or a loaded back end such as an `Engine`.
            "accurate" is a larger model than the default, with its chat form and precision.
        template: One example as text, with any field names and `{label}` last.
        label_words: What the prompt calls each label. By default, the label itself.
        shots: How many examples a prompt shows.
        select, scoring, calibration: Each a name, a name with options such as
            "iccd:alpha=0.5", or a method object.
        instruction: Text that opens the prompt.
        separator: Text between demonstrations.
        chat: Show the examples as turns of the model's chat template.
        device, dtype: As for `Engine`.
        classes: Their names, or a dict from each name to its description. With these, any class
            may lack examples.
        other: The name of one more class, for rows that fit none of the others.
        ordered: The classes run from lowest to highest, as stated or as numbers.
        class_weight: "balanced", or a dict of factors for the classes' odds.
        blank: What a row with no text gets: an "error", or the classes' "shares".
        warm_start: When fitting again, keep the prompt if its demonstrations are still examples,
            so that no row is read twice. By default, the default method does so when it is given
            the same unlabelled rows again.
        prompt_classes: The classes that the prompt names, if not `classes`. It then shows no
            examples, so classes can be added, renamed and removed, and no row is read again.

    Attributes:
        labels_: The classes with their descriptions, and whether they are ordered or several.
        progress: Set it to a function, to be told how many rows have been read.
        feature_store: Set it to a `FeatureStore`, to keep the features of every row that is read.
        fit_store: Without that, only the rows read by `fit` and `suggest` are kept, in this store.
            By default it is a temporary one.
    """

    progress: Progress | None = None
    feature_store: FeatureStore | None = None
    fit_store: FeatureStore | None = None
    _multi_label = False

    def __init__(
        self,
        model: Model = DEFAULT_MODEL,
        *,
        template: str | None = None,
        label_words: Mapping[Any, str] | None = None,
        shots: int = SHOTS,
        select: str | Selector = "auto",
        scoring: str | Scoring = "auto",
        calibration: str | Calibration = "auto",
        instruction: str | None = None,
        separator: str = "\n",
        chat: bool = False,
        random_state: int | None = 0,
        device: str | None = None,
        dtype: str | None = None,
        classes: Classes | None = None,
        other: str | None = None,
        ordered: bool = False,
        class_weight: Mapping[Any, float] | str | None = None,
        blank: str = "error",
        warm_start: bool | None = None,
        prompt_classes: Classes | None = None,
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
        self.classes = classes
        self.other = other
        self.ordered = ordered
        self.class_weight = class_weight
        self.blank = blank
        self.warm_start = warm_start
        self.prompt_classes = prompt_classes

    def fit(self, X: Any = None, y: Any = None, unlabelled: Any = None, **refused: Any) -> Self:
        """Learn from texts, dicts or a table, and their labels. With `classes` there may be none.

        `unlabelled` are the rows to label, or a sample of them. Without it `X` stands in.
        """
        if "sample_weight" in refused:
            raise HandfulError("Examples cannot be weighed one by one. Use class_weight.")
        if refused:
            raise TypeError(f"fit() takes no argument {listing(list(refused))}.")
        prepared = prepare(vars(self), X, y, unlabelled, self._multi_label)
        engine = self._engine()
        fitted, corpus = prepared.for_window(engine.window, engine.lettered), prepared.corpus
        engine.announce("fit", prepared.prompts_to_read)
        if self._keeps_prompt(fitted, unlabelled is not None):
            fitted = fitted.with_prompt_of(self._fitted)
        pipeline = self._prepared(Pipeline(fitted, engine), keep_features=True)
        notices = pipeline.fit(corpus)
        engine, failure = precision.checked(pipeline.scorer.planner, corpus)
        if failure:
            pipeline = self._prepared(Pipeline(fitted, engine), keep_features=True)
            notices = [failure, *pipeline.fit(corpus)]
        self._notify([*prepared.notices, *notices])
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

    def suggest(self, X: Any, count: int = 10) -> list[int]:
        """The indices of the rows most worth labelling next, best first.

        They are uncertain, unlike each other, and no copies of examples, and rows of classes
        with few examples come early. Of very many rows, a fixed sample is considered.
        """
        check_is_fitted(self)
        check_number("count", count, whole=True)
        rows = inputs.as_rows(inputs.as_items(X), self.fields_, allow_blank=True)
        return suggest(self._prepared(self._pipeline, keep_features=True), rows, count)

    def doubts(self) -> dict[int, Any]:
        """The examples, by index, that the model labels otherwise when it is fitted without them,
        each with that answer. Only the default method holds examples out, so others have none."""
        check_is_fitted(self)
        labels, pool = self._fitted.labels, self._fitted.pool
        found = {}
        for example, probabilities in self._fitted.held_out().items():
            chosen = choose(probabilities, labels.kind)
            if (chosen != pool.targets[example]).any():
                given = labels.array[chosen].tolist()
                found[example] = given if labels.kind == "multi" else given[0]
        return found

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
            f"Model: {engine.describe()}",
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
        chosen = self.dtype is not None or isinstance(self.model, Backend) or preset_of(self.model)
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
        if cls._multi_label and labels.kind != "multi":
            raise HandfulError(f"{folder} gives one label a row. Load it with FewShotClassifier.")
        several = labels.kind == "multi" and not cls._multi_label
        classifier: Self = (MultiLabelClassifier if several else cls)(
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
            **fitted.added_arguments(),
        )
        engine = classifier._engine(saved.revision if classifier.model == saved.name else None)
        pipeline = Pipeline(fitted, engine)
        if engine.dtype != saved.dtype:  # or else `fit` has checked it
            engine, failure = precision.checked(pipeline.scorer.planner, fitted.pool.rows)
            if failure:
                pipeline = Pipeline(fitted, engine)
                classifier._notify([failure])
        classifier._set_fitted(pipeline)
        classifier._notify(provenance.changes(classifier._pipeline, saved, encoders))
        return classifier

    def _keeps_prompt(self, fitted: Fitted, has_unlabelled: bool) -> bool:
        if not hasattr(self, "_fitted"):
            return False
        same_rows = has_unlabelled and fitted.settings.corpus == self._fitted.settings.corpus
        by_default = same_rows and fitted.methods.calibration.from_names
        return by_default if self.warm_start is None else self.warm_start

    def _rows(self, X: Any) -> list[Row]:
        check_is_fitted(self)
        allow_blank = self._fitted.settings.blank != "error"
        return inputs.as_rows(inputs.as_items(X), self.fields_, allow_blank=allow_blank)

    def _set_fitted(self, pipeline: Pipeline) -> None:
        self._pipeline, self._fitted, self.engine_ = pipeline, pipeline.fitted, pipeline.backend
        self.classes_, self.template_ = self._fitted.labels.array, self._fitted.settings.template
        self.fields_, self.labels_ = Template(self.template_).fields, self._fitted.labels
        self.select_, self.scoring_, self.calibration_ = self._fitted.methods

    @cached_property
    def _pipeline(self) -> Pipeline:
        return Pipeline(self._fitted, self.engine_)  # a pickled classifier builds it again

    def _prepared(self, pipeline: Pipeline, keep_features: bool = False) -> Pipeline:
        scorer = pipeline.scorer
        self.fit_store = self.fit_store or FeatureStore()
        scorer.progress, scorer.store = self.progress, self.feature_store or self.fit_store
        scorer.keeps = keep_features or self.feature_store is not None
        return pipeline

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.one_d_array = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        left_out = ("_pipeline", "fit_store", "progress", "on_notice")
        return {k: v for k, v in super().__getstate__().items() if k not in left_out}


class MultiLabelClassifier(FewShotClassifier):
    """Gives each row any number of labels, or none, and reads the row once for all of them.

    `y` is a list of labels for each example, or a table of 0 and 1. `predict_proba` gives each
    label's own probability, and `predict` gives 0 and 1, both as [rows, classes]. The arguments
    are those of `FewShotClassifier`.
    """

    _multi_label = True

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose labels are all right."""
        found = self.predict(X)
        truth = multi_targets(y, len(found), self.classes_.tolist()).labels
        return float(np.average((found == truth).all(axis=1), weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags
