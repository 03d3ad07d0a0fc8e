"""Shares as text for a terminal."""

from collections.abc import Iterable, Iterator, Mapping

from handful.core.printable import printable
from handful.core.report import NONE, Grid, aligned, interval, paragraph, percent
from handful.shares import sentences
from handful.shares.figures import Estimate, Figures
from handful.shares.grouping import Key
from handful.shares.result import Shares


def as_text(shares: Shares) -> str:
    parts = [paragraph(f"{sentences.scope(shares)} {_units(shares)}")]
    for heading, level in shares.levels.items():
        lines = zip(level.classes, level.overall.shares, level.overall.counted, strict=True)
        parts.append(aligned(_share_table(heading, lines)))
    if shares.at_least:
        steps = [(f"{name} or higher", e, e.value) for name, e in shares.at_least.items()]
        parts.append(aligned([row[:2] for row in _share_table("Together", steps)]))
    parts += map(paragraph, _conclusions(shares))
    if shares.earlier:
        parts += [aligned(_change_table(*level)) for level in shares.levels.items()]
        parts += map(
            paragraph, [sentences.change_summary(shares), *sentences.change_legend(shares)]
        )
    for columns in shares.breakdowns:
        parts += _breakdown(shares, columns)
    return "\n\n".join([*parts, *(paragraph(f"Note: {note}") for note in shares.all_notes)])


def estimate_cell(found: Estimate, sign: str = "") -> str:
    """A share with no interval is only a count, and stands in that column alone."""
    if found.low is None:
        return NONE
    if found.value is None:
        return f"[{percent(found.low, sign)}, {percent(found.high, sign)}]"
    return interval(found, sign)


def _units(shares: Shares) -> str:
    if not shares.overall.audited:
        return "Figures are percentages."
    return (
        'Figures are percentages, with 95% intervals in brackets. "Counted" is the plain count of '
        "the labels."
    )


def _conclusions(shares: Shares) -> Iterator[str]:
    yield from sentences.withheld(shares)
    for level, labels in (shares, "labels"), (shares.parents, "parents"):
        if level and level.accuracy.low is not None:
            yield f"{sentences.accuracy_name(level, labels)}: {estimate_cell(level.accuracy)}."
    yield from sentences.audit_advice(shares)
    yield from sentences.acceptances(shares)


def _share_table(heading: str, lines: Iterable[tuple[str, Estimate, float | None]]) -> Grid:
    grid = [[heading, "Share", "Counted"]]
    grid += [[name, estimate_cell(share), percent(counted)] for name, share, counted in lines]
    return grid if any(row[1] != NONE for row in grid[1:]) else [row[::2] for row in grid]


def _change_table(heading: str, shares: Shares) -> Grid:
    outputs = [*shares.earlier, shares]
    grid = [[heading, *(output.name for output in outputs), "Change", ""]]
    for i, (name, change) in enumerate(shares.changes.items()):
        values = [percent(output.overall.shares[i].value) for output in outputs]
        found = change.difference
        cell = percent(found.value, "+") if found.low is None else estimate_cell(found, "+")
        grid.append([name, *values, cell, sentences.change_finding(change)])
    return grid


def _breakdown(shares: Shares, columns: Key) -> Iterator[str]:
    groups, name = shares.breakdowns[columns], sentences.breakdown_name(shares, columns)
    yield aligned(_group_table(name, groups, shares.overall))
    seen: set[str] = set()
    for level in reversed(shares.levels.values()):
        for i, label in enumerate(level.classes):
            if label not in seen:  # a class with no children is its own parent
                found = level.breakdowns[columns].items()
                lines = [(", ".join(key), f.shares[i], f.counted[i]) for key, f in found]
                yield from (printable(f"{label}, by {name}:"), aligned(_share_table("", lines)))
        seen.update(level.classes)


def _group_table(heading: str, groups: Mapping[Key, Figures], sheet: Figures) -> Grid:
    grid = [[heading, "Rows", "Audited", "Accuracy", ""]]
    for key, group in groups.items():
        figures = f"{group.rows:,}", f"{group.audited:,}", estimate_cell(group.accuracy)
        grid.append([", ".join(key), *figures, sentences.group_mark(group, sheet)])
    return grid
