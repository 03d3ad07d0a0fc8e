"""What reading rows gives: plain arrays, which can be stored and which are all that a head sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from handful.core.capabilities import Capability

Blocks = dict[str, np.ndarray]  # each with one entry a row

# With more classes than this, the entailment model is asked only about a row's likeliest.
ALL_ASKED = 6
NOT_ASKED = -100.0  # the log-odds of the others


@dataclass(frozen=True)
class FeatureSpec:
    """Which blocks to read with the language model. A depth is a share of the model's layers.

    Attributes:
        scores: Read "scores", [rows, classes]: the labels' log-probabilities.
        states: Read "states", [rows, states, width]: the last hidden state at the answer position,
            then that position at each of `answer_depths`, then the mean over the row's tokens at
            each of `pooled_depths`.
    """

    scores: bool = False
    states: bool = True
    answer_depths: tuple[float, ...] = ()
    pooled_depths: tuple[float, ...] = ()

    @property
    def depths(self) -> list[float]:
        return sorted({*self.answer_depths, *self.pooled_depths})

    @property
    def needs(self) -> set[Capability]:
        wanted = {
            Capability.LABEL_SCORES: self.scores,
            Capability.LAST_STATE: self.states,
            Capability.INNER_STATES: self.depths,
        }
        return {capability for capability, needed in wanted.items() if needed}


@dataclass(frozen=True, eq=False)
class Features:
    """Some rows, as read by all of a classifier's readers."""

    blocks: Blocks
    truncated: np.ndarray  # [rows]: whether text was cut to fit the window

    def __len__(self) -> int:
        return len(self.truncated)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.blocks[name]

    def take(self, rows: Sequence[int] | np.ndarray) -> Self:
        at = np.asarray(rows, dtype=int)
        return type(self)({name: b[at] for name, b in self.blocks.items()}, self.truncated[at])

    @classmethod
    def join(cls, parts: Sequence["Features"]) -> Self:
        if not parts:
            return cls({}, np.zeros(0, dtype=bool))
        blocks = {name: np.concatenate([part[name] for part in parts]) for name in parts[0].blocks}
        return cls(blocks, np.concatenate([part.truncated for part in parts]))
