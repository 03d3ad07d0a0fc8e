"""From outputs and their audit files to shares."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from handful.core.errors import HandfulError, counted, listing
from handful.core.levels import Levels
from handful.shares.acceptance import accept, check_precision
from handful.shares.answered import AnsweredRows, Level, parents_of
from handful.shares.answers import Sample, Totals
from handful.shares.changes import Audited, count_tests, estimate_changes
from handful.shares.figures import WIDTH, Estimate, Figures, check_width, estimate_from
from handful.shares.grouping import MAX_GROUPS, Grouping
from handful.shares.matching import Drawn
from handful.shares.output import AuditedOutput, PathLike, ReadingOptions, not_random
from handful.shares.randomness import objection
from handful.shares.result import Shares
from handful.shares.series import audits_for, check_order, share_classes, tell_apart
from handful.shares.tabulation import Tabulation, summed
from handful.tables import Layout
from handful.tables.label_sets import NONE

Paths = PathLike | Sequence[PathLike]


class _Estimated(NamedTuple):
    """Of one level of one output."""

    shares: Shares
    tabulation: Tabulation

    @property
    def audited(self) -> Audited:
        return Audited(self.tabulation.totals, self.tabulation.sample, self.shares.overall)


def estimate_shares(
    output: Paths,
    audit: Paths | None = None,
    *,
    column: str | None = None,
    by: str | Sequence[str] | None = None,
    precision: float | None = None,
    width: float = WIDTH,
    multi_label: bool | None = None,
    ordered: bool = False,
    classes: Sequence[str] | Mapping[str, str] = (),
    text_columns: Sequence[str] = (),
    layout: Layout = Layout(),
    audit_layout: Layout = Layout(),
) -> Shares:
    """Each class's share of a labelled file, and the labels' accuracy, as `handful shares` gives.

    Read the result's `notes`. They say if an audit was not used, or if rows were left out.

    Args:
        output: A file that `handful label` wrote. Of several, the result is the last one's, with
            the `changes` since the one before.
        audit: Its audit file, filled in, or several. Several outputs take one each, in order.
            With none, the shares are plain counts.
        column: The question to estimate, if the output answers several.
        by: A column or several, for each value of which the same figures are given.
        precision: Find the confidence from which labels are this often right, such as 0.95.
        width: Of the intervals that `more_rows` would reach; 0.1 is 5 points to either side.
        multi_label, ordered: The kind of labels, where the file and its receipt leave that open.
        classes: Any that the model gave to no row, or all, in the order to show them in. A dict
            gives their descriptions too.
        text_columns: Those that a report quotes, where that cannot be worked out.
        layout, audit_layout: How to read the files, where that cannot be worked out.
    """
    check_width(width)
    if precision is not None:
        check_precision(precision)
    if not (paths := _listed(output)):
        raise HandfulError("Give a file that `handful label` wrote.")
    described = classes if isinstance(classes, Mapping) else dict.fromkeys(classes, "")
    options = ReadingOptions(
        column,
        [by] if isinstance(by, str) else list(by or ()),
        multi_label,
        ordered,
        {str(name): text or "" for name, text in described.items()},
        text_columns,
        layout,
        audit_layout,
    )
    audits = audits_for(paths, _listed(audit))
    outputs = [AuditedOutput(*files, options) for files in zip(paths, audits, strict=True)]
    return estimate_outputs(outputs, width, precision)


def estimate_outputs(
    outputs: Sequence[AuditedOutput], width: float = WIDTH, precision: float | None = None
) -> Shares:
    """As `estimate_shares`, for outputs that are open already."""
    if len(outputs) > 1:
        check_order(outputs)
        share_classes(outputs)
        tell_apart(outputs)
    return _joined([_estimate(one, width, precision) for one in outputs])


def _listed(paths: Paths | None) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())


def _joined(outputs: Sequence[Sequence[_Estimated]]) -> Shares:
    """From each output's classes, and their parents if they have any."""
    *earlier, levels = outputs
    found = [level.shares for level in levels]
    if earlier:
        if [level.shares.classes for level in earlier[-1]] != [level.classes for level in found]:
            raise HandfulError("The outputs have different parents. Name all classes with --class.")
        tests = sum(count_tests(level.audited) for level in levels)
        for i, (before, after) in enumerate(zip(earlier[-1], levels, strict=True)):
            changes = estimate_changes(before.audited, after.audited, tests)
            found[i] = replace(
                after.shares,
                changes=dict(zip(after.shares.classes, changes, strict=True)),
                earlier=[output[i].shares for output in earlier],
            )
    return replace(found[0], parents=found[1] if len(found) > 1 else None)


def _estimate(output: AuditedOutput, width: float, precision: float | None) -> list[_Estimated]:
    drawn, rows, level = output.match(), output.rows, output.level
    groupings, notes = _groupings(rows)

    def figures(level: Level, table: Tabulation) -> Shares:
        groups = table.groups(width)
        overall = estimate_from(table.totals, table.sample, width)
        timelines = {g.columns[0]: g.timeline for g in groupings if g.timeline}
        found = Shares.of(level.classes, overall, groups, width)
        found = replace(found, timelines=timelines, output=output)
        if precision is None:
            return found
        among = np.s_[drawn.among.start : drawn.among.stop]
        labelled = np.array([labels is not None for labels in level.labels])[level.codes]
        judged = labelled & ~rows.by_person
        judged[table.sample.places] = labelled[table.sample.places]  # with those since learned
        confidences = level.confidence[among][judged[among]]
        return replace(found, acceptance=accept(confidences, table.sample, precision))

    table = Tabulation(rows, level, groupings, drawn.among, drawn.labels)
    table.sample, doubt = _vetted(rows, table.totals, table.sample, drawn)
    shares = figures(level, table)
    notes = [
        *output.notes,
        *(not_random(name, reason) for name, reason in (drawn.refused | doubt).items()),
        *drawn.notes,
        *_notes(rows, table.totals, table.sample, shares.overall),
        *([_untracked(listing(drawn.untracked))] if drawn.untracked and not doubt else []),
        *notes,
        *(f"{f.name}: {note}." for f in (output.table, *output.audits) for note in f.source.notes),
    ]
    shares = replace(shares, notes=notes, at_least=_at_least(output, table, shares.overall))
    if not (levels := Levels(shares.classes)).nested:
        return [_Estimated(shares, table)]
    parents = rows.parent_level(level)
    labels = {i: parents_of(drawn.labels[i], levels) for i in table.sample.places.tolist()}
    upper = Tabulation(rows, parents, groupings, drawn.among, labels)
    merge = np.eye(len(parents.classes))[levels.parent_of]
    return [
        _Estimated(shares, table),
        _Estimated(_adding_up(figures(parents, upper), shares, merge), upper),
    ]


def _groupings(rows: AnsweredRows) -> tuple[list[Grouping], list[str]]:
    """Each column's, and each two crossed, with the notes on them."""
    groupings, notes = list(rows.groupings), [n for g in rows.groupings for n in g.notes]
    for first, second in combinations(rows.groupings, 2):
        if crossed := first.crossed(second):
            groupings.append(crossed)
        else:
            notes.append(
                f"{first.columns[0]!r} and {second.columns[0]!r} are not crossed, as they make "
                f"more groups than the limit of {MAX_GROUPS:,}."
            )
    return groupings, notes


def _adding_up(parents: Shares, classes: Shares, merge: np.ndarray) -> Shares:
    """With several labels a row, a parent's share is less than its children's sum."""
    if classes.multi_label:
        return parents
    children = classes.breakdowns
    groups = {
        columns: {key: summed(found, children[columns][key], merge) for key, found in part.items()}
        for columns, part in parents.breakdowns.items()
    }
    return parents.with_figures(summed(parents.overall, classes.overall, merge), groups)


def _at_least(output: AuditedOutput, table: Tabulation, overall: Figures) -> dict[str, Estimate]:
    """Of ordered classes, the share of each with all that are higher."""
    if output.labelling.kind != "ordered":
        return {}
    names = output.classes.names
    steps = [i for i, name in enumerate(names) if name != output.labelling.other]
    merge = np.zeros((len(names), len(steps) - 1))
    merge[steps] = np.tri(len(steps))[:, 1:]
    found = summed(table.merged(merge), overall, merge).shares if merge.size else []
    return {names[step]: share for step, share in zip(steps[1:], found, strict=True)}


def _vetted(
    rows: AnsweredRows, totals: Totals, sample: Sample, drawn: Drawn
) -> tuple[Sample, dict[str, str]]:
    """Rows with no ticket may have been chosen, so they are tested. Gives any objection too."""
    tracked = np.isin(sample.places, list(drawn.tracked))
    others, among = sample.where(~tracked), np.s_[drawn.among.start : drawn.among.stop]
    confidences = rows.confidence[among][~rows.by_person[among]]
    if reason := objection(totals, confidences, others.answers, others.places - among.start):
        return sample.where(tracked), {listing(drawn.untracked): reason}
    return sample.where(tracked | ~sample.answers.by_person), {}


def _untracked(name: str) -> str:
    return (
        f"{name} has no column 'draw', so it cannot show that it has lost rows, or that the sheet "
        "has gained a few. If either is so, draw a new audit with `handful label --audit N`."
    )


def _notes(rows: AnsweredRows, totals: Totals, sample: Sample, overall: Figures) -> Iterator[str]:
    if learned := int(sample.answers.by_person.sum()):
        yield (
            f"{learned:,} of the audit's {len(sample.places):,} rows are now the classifier's own "
            "examples, so they cannot test it, and count as unknown. Draw a new audit with "
            "`handful label --audit N`, and give only that."
        )
    if totals.model_rows and not overall.audited:
        yield (
            "These are plain counts of the labels, and may be far off, because a model's mistakes "
            "favour some classes. For shares with intervals, run `handful label` with --audit 100, "
            "fill in the file that it writes, and give that here as --audit."
        )
    elif overall.skipped:
        none = f" For a row with no label, write {NONE}." if sample.answers.multi_label else ""
        yield (
            f"The audit skips {counted(overall.skipped)}, so the intervals allow for any label "
            f"there. Label them to narrow the intervals.{none}"
        )
    if unlabelled := totals.model_rows - totals.labelled_rows:
        yield (
            f"The model left {counted(unlabelled)} unlabelled. Shares with an interval include "
            "them; plain counts and accuracy do not."
        )
    if totals.person_rows:
        yield f"Shares include {counted(totals.person_rows)} that you labelled; accuracy does not."
    if left_out := rows.left_out.total():
        yield f'Left out for saying nothing, such as "n/a", or having no text: {counted(left_out)}.'
