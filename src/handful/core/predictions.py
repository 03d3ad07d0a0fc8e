"""What a classifier answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from handful.core.labels import Labels


@dataclass(frozen=True, eq=False)
class Predictions:
    """The answers for some rows, with all that a caller may need to tell the user about them."""

    labels: Labels
    probabilities: np.ndarray  # [rows, classes]
    truncated: np.ndarray  # [rows]: whether text was cut to fit the window
    notices: Sequence[str] = ()  # about the rows as a whole

    @property
    def predicted(self) -> np.ndarray:
        return self.labels.predicted(self.probabilities)
