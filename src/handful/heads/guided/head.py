from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy.special import logsumexp

from handful.core.capabilities import Capability
from handful.core.errors import HandfulError
from handful.core.features import Features, FeatureSpec
from handful.core.negation import negations
from handful.heads import ridge
from handful.heads.constants import Constants
from handful.heads.evidence import Evidence
from handful.heads.guided import familiarity, one_label, ordinal, several_labels
from handful.heads.guided.familiarity import Familiarity
from handful.heads.guided.first_signals import first_signals
from handful.heads.signals import Stacked, as_arrays, from_arrays


class Guided(Stacked):
    """Joins what the classes' names say with what the examples teach, however few they are.

    Args:
        encoder: The sentence encoder. "auto" picks one for the texts' language, and "none" does
            without.
        sample: The most examples to learn from.
        unlabelled: The most unlabelled rows to learn from.
        entailment: The entailment model, as for `encoder`.
    """

    constants: Mapping[str, Any] = asdict(Constants(opening_characters=200))
    learns_from_unlabelled = True
    needs_every_class = False
    prior_strength = Constants.prior_power

    def __init__(
        self,
        encoder: str = "auto",
        sample: int = 2048,
        unlabelled: int = 256,
        entailment: str = "auto",
    ) -> None:
        self.encoder = encoder
        self.sample = sample
        self.unlabelled = unlabelled
        self.entailment = entailment

    def validate(self) -> None:
        super().validate()
        self._check_name("encoder")
        self._check_name("entailment")
        self._check_number("unlabelled", whole=True)

    def spec(self, offered: set[Capability]) -> FeatureSpec:
        depths = tuple(self.tuning.answer_depths), tuple(self.tuning.pooled_depths)
        inner = depths if Capability.INNER_STATES in offered else ((), ())
        scores, states = Capability.LABEL_SCORES in offered, Capability.LAST_STATE in offered
        return FeatureSpec(scores, states, *inner)

    def model_for(self, reader: str, class_count: int) -> str:
        return getattr(self, reader, "auto")

    @property
    def excerpt_characters(self) -> tuple[int, int]:  # type: ignore[override]
        return self.tuning.excerpt_characters, self.tuning.opening_characters

    @property
    def neutral_from(self) -> int:
        return self.unlabelled or 256

    def rows_to_read(self, examples: int, unlabelled: int) -> int:
        return min(examples, self.sample) + min(unlabelled, self.unlabelled)

    @ridge.one_thread()
    def learn(self, evidence: Evidence) -> None:
        labels, tuning, names = evidence.labels, self.tuning, evidence.names
        evidence = replace(evidence, names=_with_opposites(names, labels.words))
        self.other_, self.names_ = labels.other, evidence.names
        self.ordered_ = labels.kind == "ordered"
        signals = first_signals(evidence, tuning)
        if not signals or (self.names_ is None and not evidence.possible.all()):
            raise HandfulError(
                "Without examples, these classes can be told apart only with a sentence encoder. "
                "Give examples of each class, or an encoder."
            )
        if labels.kind == "multi":
            combination, self.threshold_ = several_labels.join(signals, evidence, tuning)
        else:
            signals, combination = one_label.join(signals, evidence, tuning)
        held = evidence.folds >= 0
        logits = self._in_order(self._keep(signals, combination, evidence))
        self.familiarity_ = None
        if self.other_ is not None and names is not None:
            self.familiarity_, strangeness = familiarity.fit(evidence, names, tuning.other)
            logits = self._with_other(logits, strangeness[held])
        self.held_, self.held_logits_ = np.array(evidence.sampled, dtype=int)[held], logits

    def logits(self, features: Features) -> np.ndarray:
        logits = self._in_order(super().logits(features))
        if self.familiarity_ is None:
            return logits
        return self._with_other(logits, self.familiarity_.strangeness(features["embeddings"]))

    def held_out(self) -> dict[int, np.ndarray]:
        return dict(zip(self.held_.tolist(), self.held_logits_, strict=True))

    def _in_order(self, logits: np.ndarray) -> np.ndarray:
        if self.ordered_:
            ranked = np.arange(logits.shape[1]) != self.other_
            sharpness = self.tuning.ordered_sharpness
            logits[:, ranked] = ordinal.about_the_median(logits[:, ranked], sharpness)
        return logits

    def _with_other(self, logits: np.ndarray, strangeness: np.ndarray) -> np.ndarray:
        rest = logsumexp(logits[:, np.arange(logits.shape[1]) != self.other_], axis=1)
        logits[:, self.other_] = np.logaddexp(logits[:, self.other_], rest + strangeness)
        return logits

    def learned(self) -> dict[str, Any]:
        found = super().learned()
        familiar = found.pop("familiarity_")
        return found | (as_arrays("familiarity", familiar) if familiar else {})

    def restore(self, learned: Mapping[str, Any]) -> None:
        super().restore(learned)
        self.familiarity_ = from_arrays("familiarity", learned, Familiarity)


def _with_opposites(names: np.ndarray | None, words: Sequence[str]) -> np.ndarray | None:
    """An encoder puts "not X" right beside "X". It should be as far from it as can be."""
    if names is None:
        return None
    found, negated = names.copy(), negations(words)
    found[list(negated)] = -names[list(negated.values())]
    return found
