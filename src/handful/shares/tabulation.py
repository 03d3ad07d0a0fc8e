"""One level of an output, summed in one pass, and its figures for the sheet and for each group."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from handful.shares.answered import AnsweredRows, Level, Positions, label_matrix
from handful.shares.answers import Answers, Sample, Totals
from handful.shares.figures import Estimate, Figures, estimate_from, estimate_groups_from
from handful.shares.grouping import Grouping, Key


class Tabulation:
    """`labels` has the auditor's for each drawn row, by its index."""

    def __init__(
        self,
        rows: AnsweredRows,
        level: Level,
        groupings: Sequence[Grouping],
        among: range,
        labels: Mapping[int, Positions],
    ) -> None:
        places = np.array(sorted(labels), dtype=int)
        totals, sampled = [], []
        self._groups: list[tuple[Grouping, dict[int, Totals]]] = [(g, {}) for g in groupings]
        for part, answers in rows.chunks(level, among):
            totals.append(answers.totals())
            inside = places[(part.start <= places) & (places < part.stop)]
            sampled.append(answers[inside - part.start])
            for grouping, sums in self._groups:
                for code, more in answers.totals_by(grouping.codes[part]):
                    sums[code] = sums[code] + more if code in sums else more
        given = [labels[place] for place in places.tolist()]
        skipped = np.array([found is None for found in given], dtype=bool)
        truth = label_matrix(given, len(level.classes))
        self.totals: Totals = reduce(add, totals)
        self.sample = Sample(places, Answers.joined(sampled), truth, skipped)

    def groups(self, width: float) -> dict[Key, dict[Key, Figures]]:
        """By the columns, and then by their values."""
        return {g.columns: self._estimate(g, sums, width) for g, sums in self._groups}

    def merged(self, merge: np.ndarray) -> Figures:
        """Of sets of classes, which may overlap. `merge` is [classes, sets], of 0 and 1."""
        totals, (places, answers, truth, skipped) = self.totals, self.sample
        sums = {n: getattr(totals, n) @ merge for n in ("guesses", "model_counts", "person_counts")}
        guesses, chosen = answers.guesses @ merge, answers.chosen @ merge > 0
        answers = replace(answers, guesses=guesses, chosen=chosen, multi_label=True)
        sample = Sample(places, answers, truth @ merge > 0, skipped)
        return estimate_from(replace(totals, **sums), sample, width=1)

    def _estimate(
        self, grouping: Grouping, sums: dict[int, Totals], width: float
    ) -> dict[Key, Figures]:
        """Groups that overlap are estimated one by one, each beside the rest of the sheet."""
        members = {key: c for key, c in grouping.members.items() if not sums.keys().isdisjoint(c)}
        drawn, found = grouping.codes[self.sample.places], dict[Key, Figures]()
        for keys in [[key] for key in members] if grouping.overlaps else [list(members)]:
            group_of = np.full(max(sums) + 1, -1)
            for group, key in enumerate(keys):
                group_of[[code for code in members[key] if code in sums]] = group
            parts: dict[int, Totals] = {}
            for code, more in sums.items():
                group = int(group_of[code])
                parts[group] = parts[group] + more if group in parts else more
            figures = estimate_groups_from(parts, self.sample, group_of[drawn], width)
            found |= {key: figures[group] for group, key in enumerate(keys)}
        return found


def summed(sets: Figures, classes: Figures, merge: np.ndarray) -> Figures:
    """Gives each set the sum of its classes' values, so that a table of both adds up.

    It keeps its own interval, which is stretched to hold the value.
    """
    if any(share.value is None or share.low is None for share in (*sets.shares, *classes.shares)):
        return sets
    values = (np.array([share.value for share in classes.shares]) @ merge).clip(0, 1).tolist()
    shares = [
        Estimate(value, min(share.low or 0.0, value), max(share.high or 0.0, value))
        for share, value in zip(sets.shares, values, strict=True)
    ]
    return replace(sets, shares=shares)
