"""kNN prompting (Xu et al. 2023)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from handful.calibration.base import examples
from handful.calibration.hidden import FromHiddenStates
from handful.prompt.template import Row
from handful.scorer import Reading, Scorer

TIE_BREAK = 1e-3  # of a vote, so that among tied classes the one with the nearest example wins


class KNN(FromHiddenStates):
    """A vote of the `k` examples whose next-token distributions are nearest by KL divergence."""

    def __init__(self, k: int = 3, sample: int = 1024) -> None:
        super().__init__(sample)
        self.k = k

    def validate(self) -> None:
        super().validate()
        self._check_number("k", least=1, whole=True)

    def fit(self, scorer: Scorer, unlabelled: Sequence[Row]) -> None:
        rows, self.labels_ = examples(scorer, self.sample)
        # States stand in for distributions, which are a hundred times their size.
        states = [_states(reading) for reading in scorer.read_blind(rows, labels=False)]
        self.anchors_ = torch.cat(states).numpy()

    def decide(self, reading: Reading) -> np.ndarray:
        scorer, queries, anchors = reading.scorer, _states(reading), torch.tensor(self.anchors_)
        head = scorer.task.engine.head
        divergence = torch.empty(len(queries), len(anchors), dtype=torch.float64)
        for these in head.chunks(len(queries)):
            log_p = _log_distributions(scorer, queries[these])
            p = log_p.exp()
            for those in head.chunks(len(anchors)):
                log_q = _log_distributions(scorer, anchors[those])
                divergence[these, those] = (p * log_p).sum(dim=1, keepdim=True) - p @ log_q.T
        nearest = self.labels_[divergence.argsort(dim=1, stable=True)[:, : self.k].numpy()]
        weights = 1 + TIE_BREAK / 2 ** np.arange(nearest.shape[1])
        classes = scorer.task.pool.class_count
        with np.errstate(divide="ignore"):
            return np.log([np.bincount(voters, weights, classes) for voters in nearest])


def _states(reading: Reading) -> Tensor:
    """[queries, contexts, width]."""
    return torch.stack([states.answer.float().cpu() for states in reading.states], dim=1)


def _log_distributions(scorer: Scorer, states: Tensor) -> Tensor:
    logits = [scorer.task.engine.head.logits(hidden) for hidden in states.unbind(dim=1)]
    return scorer.planner.scoring.combine(*logits).cpu().double().log_softmax(dim=1)
