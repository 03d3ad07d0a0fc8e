from collections.abc import Set

from torch import Tensor

from handful.examples import Context, Pool
from handful.method import Method


class Scoring(Method):
    """Names the contexts that a query is read under, and how their results combine."""

    label_first = False  # whether the label comes before the input, leaving no answer position

    def contexts(self, shown: Context, pool: Pool, seed: object, banned: Set[int]) -> list[Context]:
        """The contexts for these demonstrations, `shown` first. None may use a banned example."""
        return [shown]

    def combine(self, *values: Tensor) -> Tensor:
        """One value from one a context. It is applied to scores, logits and hidden states."""
        return values[0]
