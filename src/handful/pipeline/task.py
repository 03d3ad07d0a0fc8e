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
    stand_ins: Sequence[tuple[str, int]] = ()  # shown before the demonstrations

    def __post_init__(self) -> None:
        if self.encoders is None:
            object.__setattr__(self, "encoders", Encoders(self.engine.device))

    def render(self, context: Context) -> str:
        words, field = self.prompter.words, self.prompter.template.fields[0]
        shown: list[tuple[Row, int]] = [({field: text}, label) for text, label in self.stand_ins]
        shown += [(self.pool.rows[i], label) for i, label in context]
        return self.prompter.context([(row, words[label]) for row, label in shown])

    def embed(self, encoder: str, rows: Sequence[Row]) -> np.ndarray:
        return self.encoders[encoder].embed([text_of(row) for row in rows])
