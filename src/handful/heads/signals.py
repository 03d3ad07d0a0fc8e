"""The fitted parts of the default head. Each turns one block of features into [rows, classes]."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from handful.core.features import Features
from handful.heads import ridge


class Centred(NamedTuple):
    """Label scores, or similarity to each name, without each class's bias."""

    spread: np.ndarray
    offset: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(x / self.spread + self.offset)


class Probe(NamedTuple):
    """Kernel ridge regression on the examples' hidden states or embeddings."""

    scaling: np.ndarray
    anchors: np.ndarray  # [examples, blocks, width]
    block_weights: np.ndarray
    sharpness: np.ndarray
    dual: np.ndarray  # [examples, classes]
    offset: np.ndarray
    untaught: np.ndarray  # [classes]: 1 for those with no examples

    def kernel(self, x: np.ndarray) -> np.ndarray:
        cosines = ridge.cosines(x, self.scaling, self.anchors, self.block_weights.tolist())
        return ridge.exponential_kernel(cosines, self.sharpness.item())

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.filled(self.kernel(x) @ self.dual + self.offset)

    def filled(self, values: np.ndarray) -> np.ndarray:
        """A class with no examples ties with the best class, so that its name decides."""
        return np.asarray(values + self.untaught * values.max(axis=-1, keepdims=True))


class Linear(NamedTuple):
    """Learned from unlabelled rows: for each class, a direction in the block's first vector."""

    scaling: np.ndarray
    directions: np.ndarray  # [classes, 1, width]
    offset: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(ridge.cosines(x, self.scaling, self.directions, [1]) + self.offset)


Signal = Centred | Probe | Linear


class Kind(NamedTuple):
    form: Any
    block: str  # of the features
    wording: str


SIGNALS = {
    "scores": Kind(Centred, "scores", "label scores"),
    "names": Kind(Centred, "embeddings", "similarity to the names"),
    "states": Kind(Probe, "states", "hidden states"),
    "embeddings": Kind(Probe, "embeddings", "sentence embeddings"),
    "unlabelled states": Kind(Linear, "states", "unlabelled rows"),
    "unlabelled embeddings": Kind(Linear, "embeddings", "unlabelled rows"),
}


def input_of(signal: str, features: Features, names: np.ndarray | None) -> np.ndarray:
    """What a signal reads. Scores and similarities have their mean over the classes taken off."""
    x = features[SIGNALS[signal].block]
    if SIGNALS[signal].form is not Centred:
        return x
    x = x[:, 0] @ names.T if signal == "names" and names is not None else x
    return np.asarray(x - x.mean(axis=1, keepdims=True), dtype=float)


def as_arrays(signals: Mapping[str, Signal]) -> dict[str, np.ndarray]:
    return {
        f"{n}.{part}": a for n, signal in signals.items() for part, a in signal._asdict().items()
    }


def from_arrays(arrays: Mapping[str, Any]) -> dict[str, Signal]:
    forms = {name: kind.form for name, kind in SIGNALS.items() if f"{name}.offset" in arrays}
    return {n: form(*(arrays[f"{n}.{part}"] for part in form._fields)) for n, form in forms.items()}
