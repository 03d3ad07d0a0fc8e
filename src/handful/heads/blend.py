"""The head of `blend`: several signals, weighed by cross-validation on the examples."""

from collections.abc import Sequence

import numpy as np

from handful.core.examples import Pool
from handful.core.features import Features
from handful.heads import ridge, stacking
from handful.heads.base import Head

FOLDS = 8
NAMES = {"states": "hidden states", "scores": "label scores", "embeddings": "sentence embeddings"}


class BlendHead(Head):
    """Each block of the features is one signal: label scores centred, and the others by ridge."""

    prior_strength = 1.0
    constants = {  # noqa: RUF012
        "answer_depths": [5 / 8, 3 / 4, 7 / 8],
        "pooled_depths": [1 / 2, 5 / 8, 3 / 4],
        "block_weights": {"states": [1.0] * 4 + [0.4] * 3, "embeddings": [1.0]},
        # Two classes are best split by a plane. Among many, a linear fit lets some classes mask
        # others, so the kernel's sharpness grows with the logarithm of their number.
        "sharpness_slope": 1 / 3,
        "max_sharpness": 1.5,
    }

    def learn(
        self,
        features: Features,
        examples: Pool,
        shares: np.ndarray,
        scarcity: float = 0.0,
        neutral: Features | None = None,
    ) -> None:
        """With few examples, `scarcity` is above 0, and `neutral` are texts of random words."""
        self.names_, self.shares_ = [name for name in NAMES if name in features.blocks], shares
        labels, folds = examples.labels, assign_folds(examples)
        held = folds >= 0
        unseen = np.array([self._learn(n, features[n], labels, folds)[held] for n in self.names_])
        usual = _usual_weights(self.names_, len(shares), scarcity)
        self.weights_, self.mixing_ = stacking.fit(unseen, labels[held], usual, shares)
        self.influence_ = (self.weights_ * (unseen.std(axis=(1, 2)) if held.any() else 0)).tolist()
        if neutral is not None:  # with few examples, estimate the prompt's bias partly from these
            self.bias_ += scarcity * (_centred(neutral["scores"]).mean(axis=0) - self.bias_)

    def logits(self, features: Features) -> np.ndarray:
        evidence = np.array([self._evidence(name, features[name]) for name in self.names_])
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
            self.bias_ = np.average(_centred(x), axis=0, weights=ridge.even_weights(labels))
            self.spread_ = float(np.sqrt(np.square(_centred(x) - self.bias_).mean() + 0.01))
            return self._evidence(name, x)
        scaling = ridge.standardiser(x, labels)
        anchors = ridge.directions(x, scaling).astype(np.float32)
        gram = self._kernel(name, x, scaling, anchors)
        coefficients = ridge.fit(gram, labels, len(self.shares_))
        unseen = ridge.out_of_fold(gram, labels, folds)
        if (folds >= 0).all():
            # Ridge overfits rare classes and underpredicts them: subtract the mean held-out score.
            offset = np.average(unseen, axis=0, weights=ridge.even_weights(labels))
            coefficients[-1] -= offset
            unseen -= offset
        for part, value in ("scaling", scaling), ("anchors", anchors), ("dual", coefficients):
            setattr(self, f"{name}_{part}_", value)
        return unseen

    def _evidence(self, name: str, x: np.ndarray) -> np.ndarray:
        if name == "scores":
            return (_centred(x) - self.bias_) / self.spread_
        scaling, anchors, coefficients = (
            getattr(self, f"{name}_{part}_") for part in ("scaling", "anchors", "dual")
        )
        return ridge.predict(self._kernel(name, x, scaling, anchors), coefficients)

    def _kernel(
        self, name: str, x: np.ndarray, scaling: np.ndarray, anchors: np.ndarray
    ) -> np.ndarray:
        constants = self.constants
        cosines = ridge.cosines(x, scaling, anchors, constants["block_weights"][name])
        sharpness = constants["sharpness_slope"] * np.log(len(self.shares_))
        return ridge.exponential_kernel(cosines, min(sharpness, constants["max_sharpness"]))


def assign_folds(examples: Pool) -> np.ndarray:
    """Spread each class over the folds, keeping copies together. A class that would lie in one
    fold is never held out, and gets fold -1."""
    assigned = np.zeros(examples.class_count, dtype=int)
    fold_of: dict[int, int] = {}
    originals = examples.first_copies.tolist()
    for original, label in zip(originals, examples.labels, strict=True):
        if original not in fold_of:
            fold_of[original] = assigned[label] % FOLDS
            assigned[label] += 1
    folds = np.array([fold_of[original] for original in originals])
    folds[assigned[examples.labels] < 2] = -1
    return folds


def _centred(scores: np.ndarray) -> np.ndarray:
    return scores - scores.mean(axis=1, keepdims=True)


def _usual_weights(names: Sequence[str], class_count: int, scarcity: float) -> np.ndarray:
    """Where each weight's prior is centred. Found on rows held out of training sets."""
    probes = 3 * class_count**0.45 / sum(name != "scores" for name in names)
    return np.array([0.25 + 0.75 * scarcity if name == "scores" else probes for name in names])
