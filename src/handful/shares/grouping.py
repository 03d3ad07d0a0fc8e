"""The groups of `--by`: a column's values, the periods of its dates, or two columns crossed."""

import re
from array import array
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from handful.shares import dates
from handful.shares.columns import AnswerColumns
from handful.tables import Table, label_sets
from handful.tables.cells import as_text

MAX_GROUPS = 1000
NO_GROUP, NO_DATE = "(blank)", "(no date)"

Key = tuple[str, ...]  # a group's value in each of the columns


class Timeline(NamedTuple):
    unit: dates.Unit
    periods: list[str]  # in order, with those that have no row


@dataclass(frozen=True)
class Grouping:
    columns: tuple[str, ...]
    codes: np.ndarray  # one for each row
    members: dict[Key, list[int]]  # each group's codes. If it goes by labels, groups may overlap.
    timeline: Timeline | None = None
    notes: tuple[str, ...] = ()

    @property
    def overlaps(self) -> bool:
        return any(len(groups) > 1 for groups in self._groups_of().values())

    def crossed(self, other: "Grouping") -> "Grouping | None":
        """The pairs of groups that have rows. None if those are too many."""
        pairs, codes = np.unique([self.codes, other.codes], axis=1, return_inverse=True)
        mine, theirs, members = self._groups_of(), other._groups_of(), defaultdict(list)
        for code, (first, second) in enumerate(pairs.T.tolist()):
            for places in product(mine[first], theirs[second]):
                members[places].append(code)
        if len(members) > MAX_GROUPS:
            return None
        ours, others = list(self.members), list(other.members)
        by_key = {ours[i] + others[j]: members[i, j] for i, j in sorted(members)}
        return Grouping(self.columns + other.columns, codes.ravel(), by_key)

    def _groups_of(self) -> dict[int, list[int]]:
        """For each code, the positions of its groups."""
        found = defaultdict(list)
        for position, codes in enumerate(self.members.values()):
            for code in codes:
                found[code].append(position)
        return found


class GroupColumn:
    """Collects the rows' values in a column of `--by`."""

    def __init__(self, table: Table, column: str) -> None:
        self.column, self._table = column, table
        self._names: dict[str, int] = {}
        self._dates: dict[str, dates.Readings] = {}
        self._codes = array("i")

    def add(self, cell: str) -> None:
        day = dates.without_time(cell)
        if (name := day if day in self._dates else cell or NO_GROUP) not in self._names:
            if readings := dates.read_date(day):
                self._dates[name := day] = readings
            self._names[name] = len(self._names)
            self._check(len(self._names) - len(self._dates))
        self._codes.append(self._names[name])

    def grouping(self) -> Grouping:
        codes = np.asarray(self._codes)
        rows = dict(zip(self._names, np.bincount(codes).tolist(), strict=True))
        if 2 * sum(map(rows.__getitem__, self._dates)) > len(codes) - rows.get(NO_GROUP, 0):
            found = self._by_period(codes, rows)
        else:
            found = self._by_value(codes)
        self._check(len(found.members))
        return found

    def _by_value(self, codes: np.ndarray, *notes: str) -> Grouping:
        members: dict[str, list[int]] = {name: [code] for name, code in self._names.items()}
        if answers := AnswerColumns.holding(self._table, self.column):
            notes += (
                f"The groups of {self.column!r} go by its labels as they stand. The audit does not "
                "correct those.",
            )
            if _are_sets(list(members), answers):
                members = self._by_label()
                notes += (f"A row with several labels in {self.column!r} is in each one's group.",)
        names = list(members)
        if answers or all(name[0].isdecimal() or name == NO_GROUP for name in names):
            names.sort(key=lambda name: (name in (NO_GROUP, label_sets.NONE), padded(name)))
        return Grouping((self.column,), codes, {(n,): members[n] for n in names}, notes=notes)

    def _by_label(self) -> dict[str, list[int]]:
        members = defaultdict(list)
        for cell, code in self._names.items():
            for label in label_sets.parse(cell) or [label_sets.NONE]:
                members[as_text(label)].append(code)
        return members

    def _by_period(self, codes: np.ndarray, rows: dict[str, int]) -> Grouping:
        if (days := dates.settle(self._dates)) is None:
            unsure = (name for name, (one, other) in self._dates.items() if one != other)
            return self._by_value(
                codes,
                f"The dates in {self.column!r}, such as {next(unsure)!r}, do not show whether the "
                "day or the month comes first, so each is a group of its own. To group them by "
                "period, write them as in 2025-01-31.",
            )
        unit, starts = dates.timeline(list(days.values()), [rows[name] for name in days])
        periods = {start: dates.period_name(start, unit) for start in starts}
        start_of = {name: dates.start_of(day, unit) for name, day in days.items()}
        if len({*start_of.values()}) == len(days) and unit in ("day", "month"):
            periods |= {start: name for name, start in start_of.items()}  # as the user has them
        group_of = dict.fromkeys(self._names, NO_DATE) | {NO_GROUP: NO_GROUP}
        group_of |= {name: periods[start] for name, start in start_of.items()}
        order = {name: i for i, name in enumerate([*periods.values(), NO_DATE, NO_GROUP])}
        new_codes = [order[group_of[name]] for name in self._names]
        names = list(order)
        members: dict[Key, list[int]] = {(names[code],): [code] for code in sorted({*new_codes})}
        timeline = Timeline(unit, list(periods.values()))
        return Grouping((self.column,), np.array(new_codes)[codes], members, timeline)

    def _check(self, groups: int) -> None:
        if groups > MAX_GROUPS:
            raise self._table.file.error(
                f"{self.column!r} has more different values than the limit of {MAX_GROUPS:,}. "
                "Give --by a column with few values, or one of dates such as 2025-01-31."
            )


def padded(name: str) -> str:
    """Sorts "item 2" before "item 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _are_sets(cells: list[str], answers: AnswerColumns) -> bool:
    """An output with several labels a row has a column of probabilities for each class."""
    others = (cell for cell in cells if cell not in answers.probabilities)
    is_set = (cell == label_sets.NONE or label_sets.is_set(cell) for cell in others)
    return bool(answers.probabilities) and any(is_set)
