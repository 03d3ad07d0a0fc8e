"""Calibrations that measure the prompt's bias on inputs that say nothing."""

import random
from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax, logsumexp

from handful.calibration.base import Calibration, sample
from handful.examples import seeded
from handful.planner import Plan
from handful.prompt.template import Row
from handful.scorer import Reading, Scorer


class Contextual(Calibration):
    """Zhao et al. 2021: divide by the mean label probabilities of three content-free inputs."""

    def fit(self, scorer: Scorer, unlabelled: Sequence[Row]) -> None:
        self.inputs_ = self.content_free(scorer, unlabelled)
        planner = scorer.planner
        self.bias_ = None if planner.per_query else self._bias(scorer, planner.shared)

    def content_free(self, scorer: Scorer, unlabelled: Sequence[Row]) -> list[Row]:
        return [dict.fromkeys(unlabelled[0], text) for text in ("N/A", "", "[MASK]")]

    def decide(self, reading: Reading) -> np.ndarray:
        if self.bias_ is not None:
            return reading.scores - self.bias_
        return reading.scores - [self._bias(reading.scorer, q.plan) for q in reading.queries]

    def _bias(self, scorer: Scorer, plan: Plan) -> np.ndarray:
        readings = scorer.read(scorer.planner.under(plan, row) for row in self.inputs_)
        scores = np.concatenate([reading.scores for reading in readings])
        return logsumexp(log_softmax(scores, axis=1), axis=0, b=1 / len(scores))


class Domain(Contextual):
    """Fei et al. 2023: the same, with `texts` inputs of random words from the task's corpus."""

    learns_from_unlabelled = True

    def __init__(self, texts: int = 20) -> None:
        self.texts = texts

    def validate(self) -> None:
        self._check_number("texts", least=1, whole=True)

    def content_free(self, scorer: Scorer, unlabelled: Sequence[Row]) -> list[Row]:
        corpus = sample(scorer, unlabelled, 10_000)
        return random_words(seeded(scorer.task.seed, "domain"), corpus, self.texts)


def random_words(rng: random.Random, corpus: Sequence[Row], count: int) -> list[Row]:
    """Rows of words drawn from the corpus, each field of its mean length there."""
    bags = {field: [word for row in corpus for word in row[field].split()] for field in corpus[0]}
    return [
        {f: " ".join(rng.choices(bag, k=round(len(bag) / len(corpus)))) for f, bag in bags.items()}
        for _ in range(count)
    ]
