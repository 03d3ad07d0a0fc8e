"""An answer as the cells that a user sees: a label, or a set of labels, and a confidence."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from handful.core.labels import Labels
from handful.core.levels import Levels
from handful.tables import Column, label_sets
from handful.tables.examples import Label

DECIMALS = 6
HOLD_LISTS = ("json", "jsonl")  # other formats get `a; b`


@dataclass(frozen=True)
class LabelCells:
    labels: Labels
    format: str = "csv"

    @property
    def column(self) -> Column:
        if self.labels.kind != "multi":
            return Column(set(map(type, self.labels.classes)))
        return Column({list if self.format in HOLD_LISTS else str})

    def cell(self, labels: list[Label]) -> Any:
        if self.labels.kind != "multi":
            return labels[0]
        return labels if self.format in HOLD_LISTS else label_sets.format(labels)

    def confidence(self, probabilities: Any) -> float:
        return round(float(self.labels.confidence(probabilities)), DECIMALS)


@dataclass(frozen=True)
class ParentCells:
    """The upper level of an answer. A parent's probability is that of any of its children."""

    children: LabelCells
    levels: Levels

    @classmethod
    def of(cls, children: LabelCells) -> "ParentCells | None":
        """None if the classes have one level."""
        levels = Levels(children.labels.classes)
        return cls(children, levels) if levels.nested else None

    @property
    def column(self) -> Column:
        return self.children.column

    def cells(self, probabilities: Any, min_confidence: float = 0) -> list[Any]:
        """The label's parent, and its confidence. A row that is too unsure for a label gets its
        likeliest parent, if that is sure enough."""
        labels, several = self.children.labels, self.children.labels.kind == "multi"
        p = self.levels.probabilities(probabilities, several)
        has_label = self.children.confidence(probabilities) >= min_confidence
        given = self.levels.given(labels.choose(probabilities)) if has_label else labels.choose(p)
        right = np.where(given, p, 1 - p).prod() if several else p[given][0]
        confidence = round(float(right), DECIMALS)
        parent = self.children.cell(list(compress(self.levels.parents, given)))
        return [parent if has_label or confidence >= min_confidence else None, confidence]
