"""What a report is made of. Each writer knows how to lay out these few kinds of part."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from handful.shares.figures import Estimate, Figures
from handful.shares.grouping import Key
from handful.shares.report.quotes import Quote

# Okabe and Ito's colours, which readers who are colour-blind can tell apart, less the yellow.
COLOURS = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333", "#999999"

Value = str | int | float | Estimate | None  # an int is a count, and a float is a share


class Prose(NamedTuple):
    text: str
    style: Literal["plain", "heading", "verdict", "note"] = "plain"


class Exhibit(NamedTuple):
    """A table whose first column has names. Its one column of estimates is charted."""

    header: list[str]
    rows: list[list[Value]]
    chart: str = ""  # its title, if it has one
    is_change: bool = False  # the estimates are differences, on an axis of their own

    @property
    def column(self) -> int:
        return next(i for i, cell in enumerate(self.rows[0]) if isinstance(cell, Estimate))

    @property
    def estimates(self) -> list[Estimate]:
        return [cell for row in self.rows for cell in row if isinstance(cell, Estimate)]

    @property
    def has_intervals(self) -> bool:
        return any(estimate.low is not None for estimate in self.estimates)


class GroupLine(NamedTuple):
    key: Key
    figures: Figures | None  # None for a period with no rows
    mark: str = ""


class Breakdown(NamedTuple):
    """Each class's share of each group."""

    columns: Key
    classes: list[str]
    groups: list[GroupLine]
    periods: int = 0  # how many of the first groups are steps in time, for a line chart
    stacks: bool = True  # whether a group's shares add up to the whole
    ordered: bool = False

    @property
    def has_intervals(self) -> bool:
        return any(share.low is not None for share in self.estimates)

    @property
    def estimates(self) -> list[Estimate]:
        return [share for group in self.groups if group.figures for share in group.figures.shares]

    def values(self, position: int) -> list[float | None]:
        return [
            figures.shares[position].value if figures else None for _, figures, _ in self.groups
        ]

    def charted(self) -> list[int]:
        """The positions of the classes that a chart has colours for: the largest, in order."""
        rows = [group.figures.rows if group.figures else 0 for group in self.groups]

        def size(position: int) -> float:
            return sum(
                n * (share or 0) for n, share in zip(rows, self.values(position), strict=True)
            )

        return sorted(sorted(range(len(self.classes)), key=size, reverse=True)[: len(COLOURS)])

    def title(self) -> str:
        shown = len(self.charted())
        which = (
            "Each class's share" if shown == len(self.classes) else f"The {shown} largest classes"
        )
        return f"{which}, by {' and '.join(self.columns)}"


class ClassEntry(NamedTuple):
    name: str
    description: str
    rows: int  # that have it as their final label
    share: Estimate
    quotes: list[Quote]


@dataclass(frozen=True)
class ClassEntries:
    entries: list[ClassEntry]


Part = Prose | Exhibit | Breakdown | ClassEntries


class Section(NamedTuple):
    """A sheet of the workbook."""

    name: str
    parts: list[Part]


class AxisEnds(NamedTuple):
    """Where every chart's axis ends, so that all are on one scale."""

    shares: float
    changes: float  # to either side of 0

    @classmethod
    def of(cls, sections: Sequence[Section]) -> "AxisEnds":
        ends: Mapping[bool, list[float]] = {False: [], True: []}
        for part in (part for section in sections for part in section.parts):
            ends[isinstance(part, Exhibit) and part.is_change].extend(_reaches(part))
        return cls(*(_round_end(max(found, default=0)) for found in ends.values()))


def _reaches(part: Part) -> Iterator[float]:
    """A group's interval may span everything, and would squeeze all charts, so it is left out."""
    if isinstance(part, Exhibit) and part.chart:
        yield from (abs(x or 0) for e in part.estimates for x in (e.value, e.low, e.high))
        yield from (cell for row in part.rows for cell in row[part.column :] if type(cell) is float)
    elif isinstance(part, Breakdown):
        for step, (_, figures, _) in enumerate(part.groups):
            if figures and (step < part.periods or not figures.too_small):
                yield from (share.value or 0 for share in figures.shares)


def _round_end(largest: float) -> float:
    """Divisible into four round steps."""
    step = 0.04 if largest <= 0.2 else 0.2
    return round(step * max(1, math.ceil(largest / step - 1e-9)), 2)
