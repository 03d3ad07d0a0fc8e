"""The base of every method that turns what the model gave into a decision."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from handful.core.capabilities import Capability
from handful.core.errors import HandfulError
from handful.core.method import Method
from handful.core.rows import Row


class Calibration(Method):
    """Subclass this and write `decide`, and `fit` if there is anything to learn.

    They are handed the pipeline's `Scorer` and `Reading`. A method that needs only arrays is
    simpler to write as a `Head`.
    """

    needs_labels = True  # whether `decide` reads scores; if not, no label tokens are run
    needs_answer_position = False
    learns_from_unlabelled = False
    needs_every_class = False  # whether `fit` needs an example of each
    from_names = False  # whether it can use class names alone, as `other` and multi-label need
    prior_strength = 0.0  # its odds grow with the examples' class shares, raised to this power

    def fit(self, scorer: Any, unlabelled: Sequence[Row]) -> None:
        """Freeze every statistic here, so that no row's answer depends on its neighbours."""

    def prepare(self, scorer: Any) -> None:
        """Set up the scorer of a fitted method that has been loaded or copied."""

    def decide(self, reading: Any) -> np.ndarray:
        """[queries, classes] log-probabilities, up to a constant in each row."""
        raise NotImplementedError

    def held_out(self) -> dict[int, np.ndarray]:
        """Cross-validated logits by example index, if `fit` cross-validated."""
        return {}

    def layers(self, layer_count: int) -> Sequence[int]:
        """The inner layers that `decide` reads."""
        return ()

    def needs(self) -> set[Capability]:
        return {Capability.LABEL_SCORES if self.needs_labels else Capability.LAST_STATE}

    def describe(self) -> str:
        """Anything that `fit` chose and a user would want to know."""
        return ""

    def check(self, scoring: Any) -> None:
        """Refuse a scoring that this calibration cannot be combined with."""
        if self.needs_answer_position and scoring.label_first:
            raise HandfulError(
                f"{type(self).__name__} reads the answer position, and channel scoring has none. "
                "Use scoring='direct' or 'iccd', or calibration='batch' or 'idaicl'."
            )
