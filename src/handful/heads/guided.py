"""The head of `guided`, the default: class names, examples and unlabelled rows together."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import logsumexp

from handful.core.errors import HandfulError
from handful.core.features import Features
from handful.heads import familiarity, one_label, ordinal, several_labels
from handful.heads.base import Head
from handful.heads.evidence import Combination, Evidence
from handful.heads.familiarity import Familiarity
from handful.heads.first_signals import first_signals
from handful.heads.signals import SIGNALS, as_arrays, from_arrays, input_of
from handful.heads.threads import one_thread

# Chosen on training rows of the tuning tasks that docs/accuracy.md names.
CONSTANTS = {
    "answer_depths": [5 / 8, 3 / 4, 7 / 8],
    "pooled_depths": [1 / 2, 5 / 8, 3 / 4],
    "excerpt_characters": 800,
    # first_signals.py
    "block_weights": [1.0] * 4 + [0.4] * 3,
    "sharpness_slope": 1 / 3,
    "max_sharpness": 1.5,
    "penalty": 0.45,
    "few_examples": 20,
    "usual_spread": {"scores": 0.5, "names": 0.04},
    "bias_from_rows": {"scores": 0.7, "names": 0.5},
    # one_label.py. Each pair of weights is for no examples, and for very many.
    "weights": {
        "scores": [0.18, 0.13],
        "names": [0.22, 0.06],
        "states": [1.2, 2.0],
        "embeddings": [0.6, 1.0],
        "unlabelled states": [0.19, 0.1],
        "unlabelled embeddings": [0.25, 0.1],
    },
    "class_power": [0.4, 0.32],
    "fading": 4.5,
    "prior_count": 3,
    "prior_power": 0.6,
    "agreement": 0.4,
    "examples_noise": 2.0,
    # ordinal.py
    "ordered_sharpness": 0.7,
    # self_training.py
    "least_unlabelled": 30,
    "rounds": 5,
    "smoothing": 0.12,
    "rows_a_class": 10,
    "guess_sharpness": 1.7,
    # several_labels.py
    "several": {
        "weights": {"scores": 0.3, "names": 1.2, "states": 5.0, "embeddings": 5.0},
        "rate_prior": 20,
        "usual_f1": 0.3,
    },
    # familiarity.py
    "other": {
        "name_similarity": 0.3,
        "fitting_quantile": 0.75,
        "spread": 0.12,
        "prior_rows": 8,
        "spreads": 1.65,
        "floor": 0.4,
        "softness": 0.3,
    },
}


class GuidedHead(Head):
    """`learn_from` takes the place of `learn`, as this head learns from more than examples."""

    constants: Mapping[str, Any] = CONSTANTS
    from_names = True
    needs_every_class = False
    prior_strength = 0.6  # its "prior_power"

    @one_thread()
    def learn_from(self, evidence: Evidence, blocks: list[str]) -> None:
        """`blocks` are the names of those that the features have."""
        signals = first_signals(evidence, blocks, self.constants)
        self.other_, self.names_ = evidence.labels.other, evidence.names
        self.ordered_ = evidence.labels.kind == "ordered"
        if not signals or (self.names_ is None and not evidence.possible.all()):
            raise HandfulError(
                "Without examples, these classes can be told apart only with a sentence encoder. "
                "Give examples of each class, or an encoder."
            )
        join = several_labels.join if evidence.labels.kind == "multi" else one_label.join
        signals, self.combination_ = join(signals, evidence, self.constants)
        self.signals_ = {name: trained.signal for name, trained in signals.items()}
        self.familiarity_ = None
        if self.other_ is not None and self.names_ is not None:
            self.familiarity_ = familiarity.fit(evidence, self.names_, self.constants)
        self.held_ = np.flatnonzero(evidence.folds >= 0)
        unseen = [trained.unseen[self.held_] for trained in signals.values()]
        self.held_logits_ = self._in_order(self.combination_(unseen))
        spreads = [values.std() if values.size else 0.0 for values in unseen]
        self.influence_ = np.abs(self.combination_.weights) * spreads

    def logits(self, features: Features) -> np.ndarray:
        signals = self.signals_.items()
        logits = self.combination_([s(input_of(n, features, self.names_)) for n, s in signals])
        logits = self._in_order(logits)
        if self.familiarity_ is not None and self.other_ is not None:
            strange = self.familiarity_.strangeness(features["embeddings"])
            rest = logsumexp(np.delete(logits, self.other_, axis=1), axis=1)
            logits[:, self.other_] = np.logaddexp(logits[:, self.other_], rest + strange)
        return logits

    def _in_order(self, logits: np.ndarray) -> np.ndarray:
        if self.ordered_:
            ranked, sharpness = (
                np.arange(logits.shape[1]) != self.other_,
                self.constants["ordered_sharpness"],
            )
            logits[:, ranked] = ordinal.about_the_median(logits[:, ranked], sharpness)
        return logits

    def describe(self) -> str:
        parts = Counter[str]()
        for name, influence in zip(self.signals_, self.influence_, strict=True):
            parts[SIGNALS[name].wording] += influence
        if not (total := parts.total()):
            guess = "Until a class has two examples, confidence is a guess."
            return f"Signals: {', '.join(parts)}. {guess}"
        shares = ", ".join(f"{wording} {part / total:.0%}" for wording, part in parts.items())
        return f"Signals, weighed by cross-validation: {shares}"

    def learned(self) -> dict[str, Any]:
        found = super().learned()
        parts = found.pop("signals_") | {"combination": found.pop("combination_")}
        if (familiar := found.pop("familiarity_")) is not None:
            parts["familiarity"] = familiar
        return found | as_arrays(parts)

    def restore(self, learned: Mapping[str, Any]) -> None:
        def part(name: str, form: Any) -> Any:
            arrays = [learned.get(f"{name}.{field}") for field in form._fields]
            return None if arrays[0] is None else form(*arrays)

        super().restore({name: value for name, value in learned.items() if "." not in name})
        self.signals_ = from_arrays(learned)
        self.combination_ = part("combination", Combination)
        self.familiarity_ = part("familiarity", Familiarity)
