"""This project's `blend`, which learns from the examples alone."""

import numpy as np

from handful.core.capabilities import Capability
from handful.core.features import FeatureSpec
from handful.heads import ridge, stacking
from handful.heads.constants import Constants
from handful.heads.evidence import Evidence
from handful.heads.signals import Centred, Stacked, Trained, fit_probe, input_of

MANY_CLASSES = 10  # from here on, a sentence encoder is worth its time
MIXING_SPREAD = 1.5


class Blend(Stacked):
    """Joins a probe of the model's inner layers, centred label scores and sentence embeddings.

    Args:
        encoder: The sentence encoder, used only with many classes. "none" does without.
        sample: The most examples to learn from.
    """

    prior_strength = 1.0

    def __init__(
        self, encoder: str = "sentence-transformers/all-MiniLM-L6-v2", sample: int = 2048
    ) -> None:
        self.encoder = encoder
        self.sample = sample

    @property
    def tuning(self) -> Constants:
        return Constants.of({"penalty": 0.4, **self.constants})

    def spec(self, offered: set[Capability]) -> FeatureSpec:
        depths = tuple(self.tuning.answer_depths), tuple(self.tuning.pooled_depths)
        return FeatureSpec(Capability.LABEL_SCORES in offered, True, *depths)

    def model_for(self, reader: str, class_count: int) -> str:
        return self.encoder if reader == "encoder" and class_count >= MANY_CLASSES else "none"

    @property
    def neutral_from(self) -> int:
        return self.sample

    @ridge.one_thread()
    def learn(self, evidence: Evidence) -> None:
        labels, shares, held = evidence.examples.labels, evidence.pool.shares, evidence.folds >= 0
        signals: dict[str, Trained] = {
            name: _scores(evidence) if name == "scores" else self._probe(name, evidence)
            for name in ("states", "scores", "embeddings")
            if name in evidence.labelled.blocks
        }
        # 1 with up to two examples a class, falling to 0 at eight.
        scarcity = evidence.shared_prompt * np.clip((8 / evidence.counts.mean() - 1) / 3, 0, 1)
        # Where each weight's prior is centred. Found on rows held out of training sets.
        probes = 3 * len(shares) ** 0.45 / sum(name != "scores" for name in signals)
        usual = np.array([0.25 + 0.75 * scarcity if n == "scores" else probes for n in signals])
        unseen = np.array([trained.unseen[held] for trained in signals.values()])
        combination = stacking.fit(unseen, labels[held], usual, shares, mixing_spread=MIXING_SPREAD)
        self._keep(signals, combination, evidence)
        if scores := signals.get("scores"):  # with few examples, random words show the bias better
            bias = scores.signal(input_of("scores", evidence.neutral, None)).mean(axis=0)
            self.signals_["scores"] = scores.shifted(-scarcity * bias).signal

    def _probe(self, block: str, evidence: Evidence) -> Trained:
        trained = fit_probe(block, evidence, self.tuning)
        if (evidence.folds < 0).any():
            return trained
        # Ridge overfits rare classes and underpredicts them: subtract the mean held-out score.
        return trained.shifted(-ridge.even_mean(trained.unseen, evidence.examples.labels))


def _scores(evidence: Evidence) -> Trained:
    x = input_of("scores", evidence.labelled, None)
    bias = ridge.even_mean(x, evidence.examples.labels)
    spread = np.sqrt(np.square(x - bias).mean() + 0.01)
    signal = Centred(np.array([spread]), -bias / spread)
    return Trained(signal, signal(x), x[:0])
