"""Signals: each turns one block of features into [rows, classes]. `Stacked` adds them up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from handful.core.features import Features
from handful.heads import ridge
from handful.heads.base import Head
from handful.heads.constants import Constants
from handful.heads.evidence import FOLDS, Evidence

Value = TypeVar("Value")

UNLABELLED = "unlabelled "  # before a block's name, for the signal that is learned from such rows
WORDING = {
    "scores": "label scores",
    "names": "similarity to the names",
    "entailment": "entailment",
    "states": "hidden states",
    "embeddings": "sentence embeddings",
}


class Centred(NamedTuple):
    """A score for each class, without each class's bias."""

    spread: np.ndarray
    offset: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(x / self.spread + self.offset)


class Floored(NamedTuple):
    """Log-odds of entailment above a floor. The order among rejected classes says little."""

    floor: np.ndarray
    trust: np.ndarray
    offset: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(self.trust * np.logaddexp(x - self.floor, 0) + self.offset)


class KernelRidge(NamedTuple):
    """A probe of the examples' hidden states or embeddings."""

    scaling: np.ndarray
    anchors: np.ndarray  # [examples, vectors, width]
    block_weights: np.ndarray
    sharpness: np.ndarray
    dual: np.ndarray  # [examples, classes]
    offset: np.ndarray
    untaught: np.ndarray  # [classes]: 1 for those with no examples

    def cosines(self, x: np.ndarray) -> np.ndarray:
        return ridge.cosines(x, self.scaling, self.anchors, self.block_weights.tolist())

    def kernel(self, x: np.ndarray) -> np.ndarray:
        return ridge.exponential_kernel(self.cosines(x), self.sharpness.item())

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


Signal = Centred | Floored | KernelRidge | Linear


class Combination(NamedTuple):
    """logits = (sum of weight * signal) @ mixing + intercepts"""

    weights: np.ndarray
    mixing: np.ndarray
    intercepts: np.ndarray

    def __call__(self, values: list[np.ndarray]) -> np.ndarray:
        summed = np.tensordot(self.weights, values, axes=1)
        return np.asarray(summed @ self.mixing + self.intercepts)


@dataclass(frozen=True)
class Trained:
    """A signal, with its values where they can be judged."""

    signal: Signal
    unseen: np.ndarray  # [examples, classes], each from a fit without its fold
    unlabelled: np.ndarray  # [FOLDS + 1, rows, classes]: without each fold, and last with all

    def shifted(self, by: np.ndarray) -> "Trained":
        signal = self.signal._replace(offset=self.signal.offset + by)
        return Trained(signal, self.unseen + by, self.unlabelled + by)


def input_of(signal: str, features: Features, names: np.ndarray | None) -> np.ndarray:
    """What a signal reads. Scores and similarities have their mean over the classes taken off."""
    if signal == "entailment":  # its level says whether any class applies
        return features[signal].astype(float)
    if signal == "names" and names is not None:
        x = features["embeddings"][:, 0] @ names.T
    else:
        x = features[signal.removeprefix(UNLABELLED)]
    return x if x.ndim == 3 else np.asarray(x - x.mean(axis=1, keepdims=True), dtype=float)


def constant_for(name: str, form: type, values: Mapping[str, Value]) -> Value:
    """A signal with no value of its own takes that of the first one of its form."""
    like: dict[type, str] = {
        Centred: "scores",
        KernelRidge: "embeddings",
        Linear: f"{UNLABELLED}embeddings",
    }
    return values[name if name in values else like[form]]


def fit_probe(block: str, evidence: Evidence, constants: Constants) -> Trained:
    x, examples, classes = evidence.labelled[block], evidence.examples, len(evidence.labels)
    several = evidence.labels.kind == "multi"
    scaling = ridge.standardiser(x, np.zeros(len(x), dtype=int) if several else examples.labels)
    # Two classes are best split by a plane. Among many, near neighbours count for more.
    sharpness = constants.sharpness_slope * np.log(2 if several else classes)
    probe = KernelRidge(
        scaling,
        ridge.directions(x, scaling).astype(np.float32),
        np.array(constants.block_weights[: x.shape[1]]),
        np.array([min(sharpness, constants.max_sharpness)]),
        dual=np.zeros(0),
        offset=np.zeros(0),
        untaught=((evidence.counts == 0) & evidence.possible) * float(not several),
    )
    gram, rows = probe.kernel(x), probe.kernel(evidence.unlabelled[block])
    unseen, on_rows = np.zeros((len(x), classes)), []
    for held, dual, offset in _fits(gram, evidence, constants.penalty):
        unseen[held] = gram[held] @ dual + offset
        on_rows.append(rows @ dual + offset)
    return Trained(probe._replace(dual=dual, offset=offset), unseen, np.array(on_rows))


def _fits(gram: np.ndarray, evidence: Evidence, penalty: float) -> Iterator[tuple[np.ndarray, ...]]:
    """Held-out examples, coefficients and intercepts for each fold, then for the full fit."""
    examples = evidence.examples
    for fold in range(FOLDS + 1):
        rest = evidence.folds != fold
        targets = examples.targets[rest]
        if evidence.labels.kind == "multi":
            usual, weights = targets.mean(axis=0), np.ones(len(targets))
        else:  # the classes weigh the same, so the result says nothing of how common each is
            present = targets.any(axis=0)
            usual, weights = present / present.sum(), ridge.even_weights(examples.labels[rest])
        found = ridge.solve(gram[np.ix_(rest, rest)], targets - usual, penalty / weights)
        dual = np.zeros((len(gram), len(usual)))
        dual[rest] = found[:-1]
        yield ~rest, dual, found[-1]


class Stacked(Head):
    """A head whose logits are a `Combination` of signals, weighed by cross-validation."""

    names_: np.ndarray | None = None  # as in `Evidence`

    @property
    def tuning(self) -> Constants:
        return Constants.of(self.constants)

    def logits(self, features: Features) -> np.ndarray:
        return self.combination_(self._values(features))

    def parts(self, features: Features) -> dict[str, np.ndarray]:
        (weights, mixing, intercepts), parts = self.combination_, dict[str, Any]()
        for name, weight, values in zip(
            self.signals_, weights, self._values(features), strict=True
        ):
            wording = "unlabelled rows" if name.startswith(UNLABELLED) else WORDING.get(name, name)
            parts[wording] = parts.get(wording, 0) + weight * values @ mixing
        return parts | {"class shares": np.tile(intercepts, (len(features), 1))}

    def similarity(self, features: Features) -> np.ndarray | None:
        for name in "embeddings", "states":
            if isinstance(probe := self.signals_.get(name), KernelRidge):
                return probe.cosines(features[name])
        return None

    def describe(self) -> str:
        guess = "Until a class has two examples, confidence is a guess."
        return "" if np.any(self.influence_) else guess

    def _values(self, features: Features) -> list[np.ndarray]:
        return [s(input_of(name, features, self.names_)) for name, s in self.signals_.items()]

    def _keep(
        self, signals: Mapping[str, Trained], combination: Combination, evidence: Evidence
    ) -> np.ndarray:
        """Returns the logits of the examples that were held out."""
        self.signals_ = {name: trained.signal for name, trained in signals.items()}
        self.combination_ = combination
        unseen = [trained.unseen[evidence.folds >= 0] for trained in signals.values()]
        spreads = [values.std() if values.size else 0.0 for values in unseen]
        self.influence_ = np.abs(combination.weights) * spreads
        return combination(unseen)

    def learned(self) -> dict[str, Any]:
        found = super().learned()
        parts = found.pop("signals_") | {"combination": found.pop("combination_")}
        for name, part in parts.items():
            found |= as_arrays(name, part)
        return found | {"signals": list(self.signals_)}

    def restore(self, learned: Mapping[str, Any]) -> None:
        super().restore({name: value for name, value in learned.items() if name.endswith("_")})
        forms = Centred, Floored, KernelRidge, Linear
        self.signals_ = {name: from_arrays(name, learned, *forms) for name in learned["signals"]}
        self.combination_ = from_arrays("combination", learned, Combination)


def as_arrays(name: str, part: Any) -> dict[str, np.ndarray]:
    """A named tuple of arrays, as it is saved."""
    return {f"{name}.{field}": array for field, array in part._asdict().items()}


def from_arrays(name: str, arrays: Mapping[str, Any], *forms: Any) -> Any:
    """The part of that name, in whichever of the forms it was saved. None if there is none."""
    for form in forms:
        if all(f"{name}.{field}" in arrays for field in form._fields):
            return form(*(arrays[f"{name}.{field}"] for field in form._fields))
    return None
