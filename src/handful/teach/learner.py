"""The model's side of teaching: each row is read once, and every fit after that is arithmetic."""

import copy
import shutil
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from handful.backends import QUICKEST
from handful.core.errors import HandfulError
from handful.core.features import Features
from handful.core.labels import Answer
from handful.core.listener import Relay
from handful.core.rows import Row
from handful.heads.picking import pick
from handful.jobs.fitting import new_classifier
from handful.readers import READERS
from handful.readers.store import FeatureStore
from handful.teach.codebook import Codebook
from handful.teach.consensus import CodedRow
from handful.teach.index import BY_STUDENT, RowIndex, Suggestion
from handful.teach.items import Item, as_row
from handful.teach.project import Setup, private_file

if TYPE_CHECKING:
    from handful.classifier import FewShotClassifier

Settings = Mapping[str, Any]
Warn = Callable[[str], None]

DISK_SHARE = 0.25  # of the free space, the most that the rows' features may take


class Models:
    """What every `Learner` of one sheet shares: its models, and the store of all that they read.

    The first learner loads them, for `rows` like the sheet's.
    """

    def __init__(self, settings: Settings, rows: Sequence[Row], folder: Path, warn: Warn) -> None:
        if not str(settings.get("calibration", "auto")).lower().startswith(("auto", "guided")):
            raise HandfulError("Teaching needs the default method. Leave out --calibration.")
        self.settings, self.rows, self.folder, self.warn = dict(settings), rows, folder, warn
        self.store = FeatureStore(private_file(folder / "features.sqlite"))


@dataclass
class Fit:
    """A classifier, what it was taught, and its probabilities for the rows read so far."""

    classifier: "FewShotClassifier"
    codebook: Codebook
    taught: list[CodedRow]
    sample: int  # how many unlabelled rows it learned from
    probabilities: dict[str, np.ndarray] = field(default_factory=dict)  # by key

    @cached_property
    def classes(self) -> list[str]:
        return list(self.classifier.classes_.tolist())

    @cached_property
    def fingerprint(self) -> str:
        return self.classifier.fingerprint()

    @cached_property
    def doubts(self) -> dict[str, list[str]]:
        """What the model says of a taught row when it is fitted without it, where that differs."""
        found = self.classifier.doubts().items()
        return {self.taught[i].key: x if isinstance(x, list) else [x] for i, x in found}

    def decide(self, probabilities: Any) -> tuple[np.ndarray, np.ndarray]:
        """[rows, classes] of whether each label is given, and [rows] of confidence."""
        p, labels = np.reshape(probabilities, (-1, len(self.classes))), self.classifier.labels_
        return labels.choose(p), labels.confidence(p)

    def remember(self, answers: Mapping[str, Answer], index: RowIndex) -> None:
        """Keep these, which are by key, as the rows' suggestions."""
        ids, found = {name: self.codebook[name].id for name in self.classes}, []
        decided = self.decide([answer.probabilities for answer in answers.values()])
        for (key, answer), chosen, sure in zip(answers.items(), *decided, strict=True):
            suggestion = Suggestion(
                list(compress(ids.values(), chosen)),
                float(sure),
                self.fingerprint + BY_STUDENT * answer.by_student,
                ids.get(self.classifier.labels_.runner_up(answer.probabilities, chosen)),
                self.taught[answer.nearest].key if answer.nearest >= 0 else None,
            )
            found.append((key, suggestion, answer.probabilities))
        index.remember(found)

    def marks(self, labels: Iterable[list[str] | None]) -> np.ndarray:
        """[rows, classes]: whether each row has each class."""
        found = [[name in (names or ()) for name in self.classes] for names in labels]
        return np.array(found, dtype=bool).reshape(-1, len(self.classes))


class Learner:
    """The readers for one list of classes, their features, and the heads fitted on those."""

    def __init__(self, models: Models, setup: Setup, fields: Sequence[str]) -> None:
        self.setup, self._fields, self._models = setup, fields, models
        self._features: dict[str, Features] = {}  # of one row each, by key
        self._readers = self._new(models.warn).readers(models.rows)
        engine, others = self._readers.backend, self._readers.fitted.readers
        self.readers = ({"model": engine.name} if engine else {}) | dict(others)  # their names
        models.settings |= {"model": engine, **dict.fromkeys(READERS), **others}
        if self._readers.dtype == QUICKEST:  # a loaded model would otherwise impose its own
            models.settings["dtype"] = QUICKEST

    def has_read(self, key: str) -> bool:
        return key in self._features

    def read(self, items: Sequence[Item | CodedRow]) -> None:
        found = self._readers.features(self.rows(items))
        self._features |= {item.key: found.take([i]) for i, item in enumerate(items)}

    def fit(self, taught: list[CodedRow], unlabelled: Sequence[Item]) -> Fit:
        scheme = self.setup.scheme
        labels = [x.names if scheme.several else x.names[0] for x in taught if x.names is not None]
        fitted = self._new().fit(self.rows(taught) or None, labels or None, self.rows(unlabelled))
        return Fit(fitted, scheme, taught, len(unlabelled))

    def answer(self, fit: Fit) -> dict[str, Answer]:
        """Add the probabilities of the rows read since the last call, and return their answers."""
        if not (keys := [key for key in self._features if key not in fit.probabilities]):
            return {}
        features = Features.join([self._features[key] for key in keys])
        found, fitted = fit.classifier.decide(features), fit.classifier.saved().fitted
        fit.probabilities = fit.probabilities | dict(zip(keys, found, strict=True))
        examples = fitted.nearest(features, found).tolist()
        return {k: Answer(p, nearest=i) for k, p, i in zip(keys, found, examples, strict=True)}

    def seconds_a_row(self, fit: Fit, items: Sequence[Item]) -> float:
        """Nothing is kept of these rows, so that they can be timed again."""
        classifier = copy.copy(fit.classifier)
        classifier.feature_store, began = self._models.store.for_fitting(), time.perf_counter()
        classifier.answer(self.rows(items), read_all=True)
        return (time.perf_counter() - began) / len(items)

    def pick(self, fit: Fit, candidates: Sequence[Item], count: int) -> list[Item]:
        """Those that would teach most, best first."""
        if not (known := [item for item in candidates if item.key in fit.probabilities]):
            return []
        keys = [item.key for item in known]
        probabilities = np.array([fit.probabilities[key] for key in keys])
        counts = fit.marks(row.names for row in fit.taught).sum(axis=0)
        vectors = self._vectors(keys), self._vectors([row.key for row in fit.taught])
        picks = pick(fit.classifier.labels_, probabilities, counts, count, *vectors)
        return [known[i] for i in picks]

    def for_job(self, fit: Fit, rows: int, warn: Warn) -> "FewShotClassifier":
        """The classifier to label so many rows with. It keeps their features if there is room."""
        classifier = copy.copy(fit.classifier)
        classifier.listener = Relay(warn)
        row_bytes = sum(b.nbytes for b in next(iter(self._features.values())).blocks.values())
        if row_bytes * rows > DISK_SHARE * shutil.disk_usage(self._models.folder).free:
            classifier.feature_store = self._models.store.for_fitting()
        return classifier

    def _vectors(self, keys: list[str]) -> np.ndarray | None:
        found = [self._features[key].blocks.get("embeddings") for key in keys]
        vectors = [block[0, 0] for block in found if block is not None]
        return np.array(vectors) if vectors else None

    def rows(self, items: Sequence[Item | CodedRow]) -> list[Row]:
        return [as_row(item.texts, self._fields) for item in items]

    def _new(self, warn: Warn = lambda _: None) -> "FewShotClassifier":
        classes = {**self.setup.scheme.arguments, "prompt_classes": self.setup.prompt_classes}
        classifier = new_classifier(self._models.settings | classes)
        classifier.feature_store, classifier.listener = self._models.store, Relay(warn)
        return classifier
