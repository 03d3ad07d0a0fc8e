"""Shares as cells for any medium, and as text for a terminal."""

from collections.abc import Iterator
from typing import NamedTuple

from handful.core.printable import printable
from handful.core.report import Grid, aligned, interval, paragraph, percent
from handful.shares.figures import Estimate
from handful.shares.result import Shares


class Line(NamedTuple):
    name: str
    share: Estimate
    counted: float | None


def as_text(shares: Shares) -> str:
    parts = [
        paragraph(introduction(shares)),
        aligned(_share_table("Class", class_lines(shares))),
        *map(paragraph, conclusions(shares)),
    ]
    if shares.groups:
        parts.append(aligned(group_table(shares)))
        for name, lines in group_lines(shares):
            parts += [printable(f"{name}, by {shares.by}:"), aligned(_share_table("", lines))]
    return "\n\n".join([*parts, *(paragraph(f"Note: {note}") for note in shares.notes)])


def introduction(shares: Shares) -> str:
    rows, audited = shares.overall.rows, shares.overall.audited
    several = " A row may have several labels or none." if shares.multi_label else ""
    if not audited:
        return f"Counted the labels of {rows:,} rows.{several} Figures are percentages."
    return (
        f"Estimated for {rows:,} rows, of which {audited:,} were audited.{several} Figures are "
        'percentages, with 95% intervals in brackets. "Counted" is the plain count of the labels.'
    )


def conclusions(shares: Shares) -> Iterator[str]:
    if shares.accuracy.value is not None:
        exact = " (all of a row's labels right)" if shares.multi_label else ""
        yield f"Accuracy of the model's labels{exact}: {interval(shares.accuracy)}."
    width = f"{100 * shares.width:g} points"
    if more := shares.overall.more_rows:
        yield f"To make each share's interval at most {width} wide, audit about {more:,} more rows."
    elif shares.overall.audited:
        yield f"The audit has enough rows for intervals at most {width} wide."


def class_lines(shares: Shares) -> list[Line]:
    return list(map(Line, shares.classes, shares.overall.shares, shares.overall.counted))


def group_lines(shares: Shares) -> Iterator[tuple[str, list[Line]]]:
    """For each class, its share of each group."""
    for i, name in enumerate(shares.classes):
        yield name, [Line(group, f.shares[i], f.counted[i]) for group, f in shares.groups.items()]


def group_table(shares: Shares) -> Grid:
    return [[shares.by or "", "Rows", "Audited", "Accuracy"]] + [
        [name, f"{group.rows:,}", f"{group.audited:,}", interval(group.accuracy)]
        for name, group in shares.groups.items()
    ]


def share_cell(line: Line) -> str:
    """A share with no interval is only a count, and stands in that column alone."""
    return percent(None) if line.share.low is None else interval(line.share)


def _share_table(heading: str, lines: list[Line]) -> Grid:
    grid = [[heading, "Share", "Counted"]]
    grid += [[line.name, share_cell(line), percent(line.counted)] for line in lines]
    has_intervals = any(line.share.low is not None for line in lines)
    return grid if has_intervals else [row[::2] for row in grid]
