"""What a selector or a planner has to work with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from handful.backends.base import Backend
from handful.backends.encoder import Encoders
from handful.core.examples import Context, Pool
from handful.core.rows import Row, text_of
from handful.prompt.prompter import Prompter


@dataclass(frozen=True)
class Task:
    pool: Pool
    prompter: Prompter
    engine: Backend
    shots: int
    seed: int
    encoders: Encoders = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        if self.encoders is None:
            object.__setattr__(self, "encoders", Encoders(self.engine.device))

    def render(self, context: Context) -> str:
        words = self.prompter.words
        return self.prompter.context([(self.pool.rows[i], words[label]) for i, label in context])

    def embed(self, encoder: str, rows: Sequence[Row]) -> np.ndarray:
        return self.encoders[encoder].embed([text_of(row) for row in rows])
