"""What reading rows gives: plain arrays, which can be stored and which are all that a head sees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from handful.core.capabilities import Capability

Blocks = dict[str, np.ndarray]  # each with one entry a row


@dataclass(frozen=True)
class FeatureSpec:
    """Which blocks to read. A depth is a share of the model's layers.

    Attributes:
        scores: Read "scores", [rows, classes]: the labels' log-probabilities.
        states: Read "states", [rows, states, width]: the last hidden state at the answer position,
            then that position at each of `answer_depths`, then the mean over the row's tokens at
            each of `pooled_depths`.
        encoder: Read "embeddings", [rows, 1, width], with this sentence encoder.
    """

    scores: bool = False
    states: bool = True
    answer_depths: tuple[float, ...] = ()
    pooled_depths: tuple[float, ...] = ()
    encoder: str | None = None

    @property
    def blocks(self) -> list[str]:
        read = {"scores": self.scores, "states": self.states, "embeddings": self.encoder}
        return [name for name, is_read in read.items() if is_read]

    @property
    def depths(self) -> list[float]:
        return sorted({*self.answer_depths, *self.pooled_depths})

    def layers(self, layer_count: int) -> list[int]:
        """The layer at each of `depths`, counted from 1."""
        return [max(1, round(depth * layer_count)) for depth in self.depths]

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
    """Some rows, as read by one model and encoder."""

    keys: Sequence[bytes]  # a digest of each row, its prompt and what read it
    blocks: Mapping[str, np.ndarray]
    truncated: np.ndarray  # [rows]: whether text was cut to fit the window

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.blocks[name]

    def take(self, rows: Sequence[int] | np.ndarray) -> Self:
        at = np.asarray(rows, dtype=int)
        blocks = {name: block[at] for name, block in self.blocks.items()}
        return type(self)([self.keys[i] for i in at], blocks, self.truncated[at])

    def with_blocks(self, blocks: Mapping[str, np.ndarray]) -> Self:
        return replace(self, blocks={**self.blocks, **blocks})

    @classmethod
    def join(cls, parts: Sequence["Features"]) -> Self:
        if not parts:
            return cls([], {}, np.zeros(0, dtype=bool))
        return cls(
            [key for part in parts for key in part.keys],
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0].blocks},
            np.concatenate([part.truncated for part in parts]),
        )
