"""The entailment model as a reader: does the row support "This example is CLASS."?

The constants here decide what a saved classifier reads, so to change one raises `Guided.version`.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from handful.backends import language
from handful.backends.entailment import shared_entailment
from handful.core.features import ALL_ASKED, NOT_ASKED, Blocks
from handful.core.hashing import digest
from handful.core.labels import Labels
from handful.core.levels import split_name
from handful.core.rows import Row, text_of
from handful.readers.base import Stored, TextReader

USUAL = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
# It was trained on English, but in these it is as good as the multilingual model, or better.
LANGUAGES = ("en", "es", "de", "fr", "zh")
MULTILINGUAL = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
MOST_ASKED = 3  # of more than `ALL_ASKED` classes
MARGIN = 0.06  # in cosine: how far behind the nearest name another may be, and still be asked


class Entailment(TextReader):
    """Gives "entailment", [rows, classes]: log-odds, or `NOT_ASKED`."""

    def __init__(
        self, name: str, labels: Labels, device: str, dtype: str, revision: str | None = None
    ) -> None:
        self._model = model = shared_entailment(name, device, revision, dtype)
        super().__init__(name, labels, device, model.dtype, model.revision)
        self.identity = model.identity

    @staticmethod
    def suited_to(texts: Sequence[str]) -> str:
        return USUAL if language.is_mostly(texts, LANGUAGES) else MULTILINGUAL

    def blocks(self, rows: Sequence[Row], stored: Stored, nearness: np.ndarray | None) -> Blocks:
        asked = self._asked(len(rows), nearness)
        pairs = [
            {"premise": text_of(rows[row]), "hypothesis": self._hypotheses[c]}
            for row, c in np.argwhere(asked)
        ]
        found = np.full(asked.shape, NOT_ASKED, dtype=np.float32)
        if pairs:
            found[asked] = stored(self, pairs)["log odds"]
        return {"entailment": found}

    def read(self, rows: Sequence[Row]) -> Blocks:
        """Each pair is stored on its own, so a new class costs only its own pairs."""
        return {"log odds": self._model.log_odds([(r["premise"], r["hypothesis"]) for r in rows])}

    def _asked(self, count: int, nearness: np.ndarray | None) -> np.ndarray:
        """[rows, classes]. Nothing is asked about `other`, whose name describes no text."""
        named = np.arange(len(self.labels)) != self.labels.other
        if nearness is None or named.sum() <= ALL_ASKED:
            return np.tile(named, (count, 1))
        nearness = np.where(named, nearness, -np.inf)
        asked = (-nearness).argsort(axis=1, kind="stable").argsort(axis=1) < MOST_ASKED
        if self.labels.kind == "multi":
            return asked
        asked &= nearness > nearness.max(axis=1, keepdims=True) - MARGIN
        return np.asarray(asked & (asked.sum(axis=1, keepdims=True) > 1))

    @cached_property
    def _source(self) -> str:
        return digest([self.identity, self.dtype])  # the class is in the pair

    @cached_property
    def _hypotheses(self) -> list[str]:
        labels = self.labels
        return list(map(hypothesis, labels.words, labels.descriptions or [""] * len(labels)))


def hypothesis(word: str, description: str = "") -> str:
    name = ", ".join(filter(None, split_name(word)))
    return f"This example is {name}{': ' if description else ''}{description}".rstrip(".") + "."
