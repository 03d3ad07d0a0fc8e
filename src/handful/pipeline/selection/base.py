from collections.abc import Set

import numpy as np

from handful.core.method import Method
from handful.core.rows import Row
from handful.pipeline.task import Task


class Selector(Method):
    """Subclass this and write `rank`."""

    per_query = True  # if not, `rank` is called once, with an empty row

    def fit(self, task: Task) -> None:
        """Learn or index whatever ranking needs."""

    def rank(self, task: Task, row: Row, banned: Set[int]) -> list[int]:
        """Up to `task.shots` examples, none of them banned, best first. The worst go first when
        the window is too small."""
        raise NotImplementedError

    def arrange(self, task: Task, ranked: list[int]) -> list[int]:
        """The order in the prompt. The best stands last, next to the query."""
        return ranked[::-1]

    def context_seed(self, task: Task, row: Row) -> object:
        """Seeds what a scoring draws for this row's prompt, such as ICCD's negatives."""
        return (task.seed, *row.values())


def best(scores: np.ndarray, count: int, banned: Set[int]) -> list[int]:
    """The indices of the highest scores, the earlier first among equals."""
    needed = min(count + len(banned), len(scores))
    contenders = np.flatnonzero(scores >= np.partition(scores, -needed)[-needed])
    order = contenders[np.argsort(-scores[contenders], kind="stable")[:needed]]
    return [i for i in order.tolist() if i not in banned][:count]
