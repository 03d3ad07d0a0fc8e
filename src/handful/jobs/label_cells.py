"""An answer as the cells that a user sees: a label, or a set of labels, and a confidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

from handful.core.labels import Kind, choose, confidence
from handful.tables import Column, label_sets
from handful.tables.examples import Label

DECIMALS = 6
HOLD_LISTS = ("json", "jsonl")  # other formats get `a; b`


@dataclass(frozen=True)
class LabelCells:
    classes: Sequence[Label]
    kind: Kind = "single"
    format: str = "csv"

    @property
    def column(self) -> Column:
        if self.kind != "multi":
            return Column(set(map(type, self.classes)))
        return Column({list if self.format in HOLD_LISTS else str})

    def chosen(self, probabilities: Any) -> list[Label]:
        return list(compress(self.classes, choose(probabilities, self.kind)))

    def cell(self, labels: list[Label]) -> Any:
        if self.kind != "multi":
            return labels[0]
        return labels if self.format in HOLD_LISTS else label_sets.format(labels)

    def confidence(self, probabilities: Any) -> float:
        return round(float(confidence(probabilities, self.kind)), DECIMALS)
