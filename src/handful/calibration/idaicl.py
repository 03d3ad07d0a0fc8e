"""IDAICL, as printed (Zhou et al., "Enhancing In-Context Learning via Implicit Demonstration
Augmentation")."""

from collections.abc import Sequence

import numpy as np
import torch

from handful.calibration.base import Calibration, warn_if_skewed
from handful.calibration.ida_softmax import IDASoftmax, moments
from handful.engine import Request
from handful.errors import HandfulError
from handful.examples import seeded
from handful.method import Task
from handful.prompt import window
from handful.prompt.template import Row
from handful.scorer import Reading, Scorer
from handful.scoring.base import Scoring


class IDAICL(Calibration):
    """Predicts as if the context's features were jittered by the demonstrations' own spread.

    Args:
        lam: The strength of the augmentation, lambda in Eq. 6.
        tau: The weight of the classes' shares in Eq. 15.
        over: What `k` in Eq. 14 runs over: "vocabulary", as printed, or "labels". By default the
            first, except after channel scoring, which allows only the second.
        sample: The most examples that the statistics are taken from.
    """

    _softmax: IDASoftmax | None = None

    def __init__(
        self, lam: float = 0.5, tau: float = 1.0, over: str | None = None, sample: int = 256
    ) -> None:
        self.lam = lam
        self.tau = tau
        self.over = over
        self.sample = sample

    def validate(self) -> None:
        self._check_number("lam")
        self._check_number("tau")
        self._check_number("sample", least=1, whole=True)
        self._check_choice("over", (None, "vocabulary", "labels"))

    def check(self, scoring: Scoring) -> None:
        super().check(scoring)
        if scoring.label_first and self.over == "vocabulary":
            raise HandfulError(
                "Channel scoring gives no logits over the vocabulary: use over=labels."
            )

    def fit(self, scorer: Scorer, unlabelled: Sequence[Row]) -> None:
        if self.tau:
            warn_if_skewed(scorer, "IDAICL's tau favours the rare ones")
        self.mean_, self.spread_ = self.statistics(scorer)
        self.shares_ = scorer.task.pool.shares
        self._prepare(scorer.task)

    def statistics(self, scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
        """Eq. 4 and 5, over demonstrations that are each read alone, with their label."""
        task = scorer.task
        count = min(self.sample, len(task.pool))
        chosen = seeded(task.seed, "statistics").sample(range(len(task.pool)), count)
        requests = [_alone(scorer, example) for example in chosen]
        hidden = task.engine.states(requests).answer.cpu().double().numpy()
        scorer.report(count, count)
        return moments(hidden, np.full(count, 1 / count))

    def decide(self, reading: Reading) -> np.ndarray:
        """The reciprocal of Eq. 15, shifted to stay positive. It ranks as Eq. 16 does."""
        with np.errstate(divide="ignore"):
            log_prior = np.log(self.tau * np.log(self.shares_ / self.shares_.min()))
        return -np.logaddexp(self.log_p(reading), log_prior)

    def log_p(self, reading: Reading) -> np.ndarray:
        """[queries, classes]: the logarithm of Eq. 14."""
        task = reading.scorer.task
        softmax = self._softmax or self._prepare(task)
        if self._over_labels(task):
            scores = torch.from_numpy(reading.scores)
            return softmax.over_labels(scores, task.prompter.label_tokens).numpy()
        return reading.sum_over_tokens(softmax.over_vocabulary)

    def _prepare(self, task: Task) -> IDASoftmax:
        """Build the table of Eq. 14's added terms. It is large and quick to make, so not saved."""
        self._softmax = IDASoftmax(task.engine.head, self.mean_, self.spread_, self.lam)
        if not self._over_labels(task):
            self._softmax.tabulate(token for label in task.prompter.label_tokens for token in label)
        return self._softmax

    def _over_labels(self, task: Task) -> bool:
        return self.over == "labels" or task.prompter.label_first


def _alone(scorer: Scorer, example: int) -> Request:
    pool, prompter = scorer.task.pool, scorer.task.prompter
    word = prompter.words[pool.labels[example]]
    row = window.bounded(pool.rows[example], prompter.window)
    row = window.shortened(row, prompter.window, lambda r: len(prompter.alone(r, word)))
    return Request(prompter.alone(row, word))
