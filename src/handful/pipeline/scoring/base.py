from collections.abc import Set

from torch import Tensor

from handful.core.capabilities import Capability
from handful.core.examples import Context, Pool
from handful.core.method import Method


class Scoring(Method):
    """Names the contexts that a query is read under, and how their results combine."""

    label_first = False  # whether the label comes before the input, leaving no answer position
    context_count = 1  # for the count of requests that a user is told of

    def needs(self) -> set[Capability]:
        return {Capability.TEXT_SCORES} if self.label_first else set()

    def contexts(self, shown: Context, pool: Pool, seed: object, banned: Set[int]) -> list[Context]:
        """The contexts for these demonstrations, `shown` first. None may use a banned example."""
        return [shown]

    def combine(self, *values: Tensor) -> Tensor:
        """Join the values that the contexts gave. They are scores, logits or hidden states."""
        return values[0]
