"""This project's default: several signals, weighed by cross-validation on the examples."""

import warnings
from collections.abc import Sequence

import numpy as np

from handful.calibration import ridge, signals, stacking
from handful.calibration.base import Calibration, examples
from handful.calibration.signals import BLOCK_WEIGHTS, Signals
from handful.engine.states import Branches
from handful.errors import HandfulError, HandfulWarning
from handful.examples import Pool
from handful.prompt.template import Row
from handful.scorer import Reading, Scorer

FOLDS = 8
MANY_CLASSES = 10  # from here on, a sentence encoder earns its cost
MAX_LABEL_TOKENS = 32  # past this, scoring the labels would cost more than reading the row
NAMES = {"states": "hidden states", "scores": "label scores", "embeddings": "sentence embeddings"}


class Blend(Calibration):
    """Joins a probe of the model's inner layers, centred label scores and sentence embeddings.

    Args:
        encoder: The sentence encoder, used only with many classes. "none" does without.
        sample: The most examples to learn from.
    """

    needs_answer_position = True

    def __init__(
        self, encoder: str = "sentence-transformers/all-MiniLM-L6-v2", sample: int = 2048
    ) -> None:
        self.encoder = encoder
        self.sample = sample

    def validate(self) -> None:
        self._check_number("sample", least=1, whole=True)

    @property
    def needs_labels(self) -> bool:  # type: ignore[override]
        return "scores" in self.names_

    def layers(self, layer_count: int) -> Sequence[int]:
        return signals.layers(layer_count)

    def fit(self, scorer: Scorer, unlabelled: Sequence[Row]) -> None:
        pool = scorer.task.pool
        rows, labels = examples(scorer, self.sample)
        cheap_labels = Branches.of(scorer.task.prompter.label_tokens).size <= MAX_LABEL_TOKENS
        found = signals.of_examples(scorer, rows, cheap_labels) | self._embedded(scorer, rows)
        self.names_, self.shares_ = list(found), pool.shares
        folds = _folds(pool, rows, labels)
        held = folds >= 0
        unseen = np.array([self._learn(name, x, labels, folds)[held] for name, x in found.items()])
        scarcity = 0.0 if scorer.planner.per_query else _scarcity(len(pool) / pool.class_count)
        usual = _usual_weights(self.names_, pool.class_count, scarcity)
        self.weights_, self.mixing_ = stacking.fit(unseen, labels[held], usual, self.shares_)
        self.influence_ = (self.weights_ * (unseen.std(axis=(1, 2)) if held.any() else 0)).tolist()
        if scarcity and cheap_labels:
            # So few examples show the prompt's bias less well than random words do.
            neutral = signals.of_random_words(scorer, rows, True, scorer.planner.shared)
            self.bias_ += scarcity * (neutral["scores"] - self.bias_)

    def decide(self, reading: Reading) -> np.ndarray:
        found = signals.of_reading(reading, self.needs_labels)
        if "embeddings" in self.names_:
            rows = [query.row for query in reading.queries]
            found["embeddings"] = signals.of_texts(reading.scorer, rows, self.encoder)
        evidence = np.array([self._evidence(name, found[name]) for name in self.names_])
        return stacking.combine(evidence, self.weights_, self.mixing_, self.shares_)

    def describe(self) -> str:
        if not (total := sum(self.influence_)):
            names = " and ".join(NAMES[name] for name in self.names_)
            return f"Signals: {names}. With one example a class, confidence is only a guess."
        parts = zip(self.names_, self.influence_, strict=True)
        shares = ", ".join(f"{NAMES[name]} {part / total:.0%}" for name, part in parts)
        return f"Signals, weighed by cross-validation: {shares}"

    def _learn(self, name: str, x: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Fit one signal, and return its evidence for the examples, out of fold."""
        if name == "scores":
            self.bias_ = np.average(x, axis=0, weights=ridge.even_weights(labels))
            self.spread_ = float(np.sqrt(np.square(x - self.bias_).mean() + 0.01))
            return self._evidence(name, x)
        scaling = ridge.standardiser(x, labels)
        anchors = ridge.directions(x, scaling).astype(np.float32)
        gram = ridge.kernel(anchors, anchors, BLOCK_WEIGHTS[name], len(self.shares_))
        coefficients = ridge.fit(gram, labels, len(self.shares_))
        unseen = ridge.out_of_fold(gram, labels, folds)
        if (folds >= 0).all():
            # A rare class's few examples are learned by heart, so new rows lean away from it.
            lean = np.average(unseen, axis=0, weights=ridge.even_weights(labels))
            coefficients[-1] -= lean
            unseen -= lean
        for part, value in ("scaling", scaling), ("anchors", anchors), ("dual", coefficients):
            setattr(self, f"{name}_{part}_", value)
        return unseen

    def _evidence(self, name: str, x: np.ndarray) -> np.ndarray:
        if name == "scores":
            return (x - self.bias_) / self.spread_
        scaling, anchors, coefficients = (
            getattr(self, f"{name}_{part}_") for part in ("scaling", "anchors", "dual")
        )
        rows = ridge.directions(x, scaling).astype(np.float32)
        gram = ridge.kernel(rows, anchors, BLOCK_WEIGHTS[name], len(self.shares_))
        return ridge.predict(gram, coefficients)

    def _embedded(self, scorer: Scorer, rows: Sequence[Row]) -> Signals:
        if scorer.task.pool.class_count < MANY_CLASSES or self.encoder == "none":
            return {}
        try:
            return {"embeddings": signals.of_texts(scorer, rows, self.encoder)}
        except HandfulError as error:
            warnings.warn(f"{error} Going on without embeddings.", HandfulWarning, stacklevel=2)
            return {}


def _scarcity(examples_a_class: float) -> float:
    """1 with up to two examples a class, falling to 0 at eight."""
    return float(np.clip((8 / examples_a_class - 1) / 3, 0, 1))


def _usual_weights(names: Sequence[str], class_count: int, scarcity: float) -> np.ndarray:
    """Where each weight's prior is centred. Found on rows held out of training sets."""
    probes = 3 * class_count**0.45 / sum(name != "scores" for name in names)
    return np.array([0.25 + 0.75 * scarcity if name == "scores" else probes for name in names])


def _folds(pool: Pool, rows: Sequence[Row], labels: np.ndarray) -> np.ndarray:
    """Deal each class round the folds, copies together. A class that one fold would take whole
    stays in the fit, as fold -1."""
    dealt = np.zeros(pool.class_count, dtype=int)
    fold_of: dict[int, int] = {}
    originals = [pool.copies(row)[0] for row in rows]
    for original, label in zip(originals, labels, strict=True):
        if original not in fold_of:
            fold_of[original] = dealt[label] % FOLDS
            dealt[label] += 1
    folds = np.array([fold_of[original] for original in originals])
    folds[dealt[labels] < 2] = -1
    return folds
