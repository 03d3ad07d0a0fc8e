"""Which rows of an output the audit files drew, and what labels a person gave them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from handful.core.errors import HandfulError, counted
from handful.core.hashing import seeded
from handful.shares.answered import AnsweredRows
from handful.shares.audit import AuditRow
from handful.shares.draw import DRAW, Ticket, draw_keys
from handful.shares.randomness import FALSE_ALARMS

TOP_UP = "run `handful label` again with --audit N, and fill in the empty labels of its new audit"

GROWN = 0.01  # how seldom chance may leave so many rows after the last of an audit with no tickets

Located = list[tuple[int, AuditRow]]  # each with its index among the output's answered rows


@dataclass
class Drawn:
    among: range  # the rows that the figures are of
    labels: dict[int, list[int] | None] = field(default_factory=dict)  # None for a skipped row
    tracked: set[int] = field(default_factory=set)  # the rows that are known to be drawn at random
    untracked: list[str] = field(default_factory=list)  # the files in use that have no tickets
    refused: dict[str, str] = field(default_factory=dict)  # the files not in use, and why
    notes: list[str] = field(default_factory=list)


def match(files: Mapping[str, Sequence[AuditRow]], sheet: AnsweredRows) -> Drawn:
    """The sample is the start of the draw's order, down to the last row with a label.

    That order is worked out from the sheet. So the order of an audit file does not matter, and a
    row that is missing from it counts as skipped, whether it was deleted or is new to the sheet.
    """
    files = {name: rows for name, rows in files.items() if any(map(_is_labelled, rows))}
    tickets = [(row.ticket, row) for rows in files.values() for row in rows if row.ticket]
    drawn = Drawn(range(len(sheet)))
    spans = [source.find(sheet.texts) for source in {ticket.source for ticket, _ in tickets}]
    spans = spans or [_span([row for rows in files.values() for row in rows], sheet)]
    if all(spans) and len(span := max(filter(None, spans), key=len)) < len(sheet):
        drawn.among = span
        new = counted(len(sheet) - len(span), "new row" if tickets else "later row")
        drawn.notes.append(
            f"These figures are of the {len(span):,} rows that the audit "
            f"{'was' if tickets else 'seems to be'} drawn from, and leave out {new}. "
            f"To take those in, {TOP_UP}."
        )
    located: Located = []
    for seed in sorted({ticket.seed for ticket, _ in tickets}):
        located += _by_ticket([pair for pair in tickets if pair[0].seed == seed], sheet, drawn)
    untracked = {name: rows for name, rows in files.items() if not rows[0].ticket}
    located += _by_text(untracked, sheet, drawn)
    drawn.labels = dict.fromkeys(drawn.tracked) | _merged(located)
    return drawn


def _span(rows: Sequence[AuditRow], sheet: AnsweredRows) -> range | None:
    """The rows that audits with no tickets were drawn from, if the sheet has grown at its end."""
    indices = [in_place(row, sheet) for row in rows if row.text not in sheet.left_out]
    if not indices or None in indices:
        return None
    stop = max(filter(None, indices), default=0) + 1
    # Rows that fill their span are the top of the sheet, and no draw from it.
    is_draw = len(set(indices)) < stop
    return range(stop) if is_draw and (stop / len(sheet)) ** len(set(indices)) < GROWN else None


def _by_ticket(
    tickets: Sequence[tuple[Ticket, AuditRow]], sheet: AnsweredRows, drawn: Drawn
) -> Located:
    """Of rows with one seed. A ticket finds its row even if a spreadsheet has changed the text."""
    start, stop = drawn.among.start, drawn.among.stop
    keys = draw_keys(sheet.texts[start:stop], tickets[0][0].seed)
    present = np.flatnonzero(np.isin(keys, [ticket.key for ticket, _ in tickets]))
    indices = dict(zip(keys[present].tolist(), (start + present).tolist(), strict=True))
    located = [(indices[ticket.key], row) for ticket, row in tickets if ticket.key in indices]
    for index, row in located:
        if row.text != sheet.texts[index] and row.text in sheet.texts:
            raise HandfulError(
                f"{row.place}: this text is beside the {DRAW!r} of another row, as when only some "
                "columns are sorted. Undo that, and sort all the columns together."
            )
    labelled = [row for _, row in tickets if _is_labelled(row)]
    if not (reached := [keys[index - start] for index, row in located if _is_labelled(row)]):
        raise _not_in(sheet, labelled[0])
    sample = set((start + np.flatnonzero(keys <= max(reached))).tolist())
    missing = {i for i in sample - {index for index, _ in located} if not sheet.by_person[i]}
    located = [(index, row) for index, row in located if index in sample]
    drawn.tracked |= missing | {index for index, _ in located}
    if gone := len(labelled) - len(reached):
        drawn.notes.append(
            f"Not used, as {sheet.table.name} no longer has them: {counted(gone, 'audited row')}."
        )
    if missing:
        drawn.notes.append(
            f"The audit lacks {counted(len(missing))} of its draw, deleted from it or new to the "
            f"sheet. Those count as skipped. To label them, {TOP_UP}."
        )
    return located


def _by_text(files: Mapping[str, Sequence[AuditRow]], sheet: AnsweredRows, drawn: Drawn) -> Located:
    """Of files with no tickets, whose own order is all that is known of the draw."""
    located: Located = []
    indices: dict[tuple[int, int], int] = {}  # a row that is in two files is one row of the sheet
    for name, rows in files.items():
        reached = list(rows)
        if not _is_labelled(rows[-1]) and _seems_sorted(rows):
            drawn.notes.append(
                f"{name} may have been sorted, so all its empty labels count as skipped. If it was "
                "not, delete the rows at its end that you did not reach."
            )
        else:
            while not _is_labelled(reached[-1]):
                reached.pop()
        found = _locate([r for r in reached if r.text not in sheet.left_out], sheet, indices)
        if new := _never_drawn(rows, found, sheet, drawn.among):
            drawn.refused[name] = (
                f"{new:,} rows of {sheet.table.name} seem to have been added after it was drawn"
            )
        else:
            drawn.untracked.append(name)
            located += [(index, row) for index, row in found if index in drawn.among]
    return located


def _locate(
    rows: Sequence[AuditRow], sheet: AnsweredRows, indices: dict[tuple[int, int], int]
) -> Located:
    """A text finds its row if its number does not, as when the output was sorted."""
    for row in rows:
        if (index := in_place(row, sheet)) is not None:
            indices[_identity(row)] = index
    taken = set(indices.values())
    for row in rows:
        if _identity(row) not in indices:
            copies = [i for i in np.flatnonzero(sheet.texts == row.text).tolist() if i not in taken]
            if not copies:
                raise _not_in(sheet, row)
            indices[_identity(row)] = seeded(row.number).choice(copies)  # each was as likely
            taken.add(indices[_identity(row)])
    return [(indices[_identity(row)], row) for row in rows]


def in_place(row: AuditRow, sheet: AnsweredRows) -> int | None:
    """Its index, if the sheet has its text under its number."""
    index = min(int(sheet.numbers.searchsorted(row.number)), len(sheet) - 1)
    return index if (sheet.numbers[index], sheet.texts[index]) == _identity(row) else None


def _identity(row: AuditRow) -> tuple[int, int]:
    return row.number, row.text


def _seems_sorted(rows: Sequence[AuditRow]) -> bool:
    """By label, number or text. A spreadsheet's order of texts is not quite Python's."""

    def is_ordered(values: Sequence[Any]) -> bool:
        steps = [a < b for a, b in pairwise(values) if a != b]
        return len(steps) >= 10 and not 0.15 < np.mean(steps) < 0.85

    labels = [tuple(sorted(row.labels)) for row in rows if row.labels is not None]
    if len(list(groupby(labels))) == len(set(labels)):
        return True
    texts = [" ".join(row.texts).casefold() for row in rows]
    return is_ordered([row.number for row in rows]) or is_ordered(texts)


def _never_drawn(
    rows: Sequence[AuditRow], found: Located, sheet: AnsweredRows, among: range
) -> int:
    """How many rows lie before or after all the audit's, if chance does not explain so many."""
    places, last = [index for index, _ in found], max(row.number for row in rows)
    if all(sheet.numbers[index] == row.number for index, row in found):
        gaps = [(among.stop - int(sheet.numbers.searchsorted(last, "right")), len(rows))]
    else:  # the numbers may count another unit, but none is below its row's index
        gaps = [(len(sheet) - last, len(rows)), (min(places), len(places))]
    beyond = (gap for gap, n in gaps if gap > 0 and (1 - gap / len(sheet)) ** n < FALSE_ALARMS)
    return max(beyond, default=0)


def _merged(located: Located) -> dict[int, list[int] | None]:
    """A row that is in two audit files counts once."""
    kept: dict[int, AuditRow] = {}
    conflicts = []
    for index, row in located:
        first = kept.setdefault(index, row)
        if first.labels is None:
            kept[index] = row
        elif row.labels is not None and set(row.labels) != set(first.labels):
            conflicts.append(
                f"\n  {row.place}: row {row.number} has another label in {first.place}"
            )
    if conflicts:
        raise HandfulError(
            f"The audits disagree on {counted(len(conflicts))}. Give each the same label in both:"
            + "".join(conflicts)
        )
    return {index: row.labels for index, row in kept.items()}


def _is_labelled(row: AuditRow) -> bool:
    return row.labels is not None


def _not_in(sheet: AnsweredRows, row: AuditRow) -> HandfulError:
    return HandfulError(
        f"{row.place}: {sheet.table.name} does not have this text in row {row.number} or in any "
        "other. Give the audit file that was written with that output. If this is the one, copy "
        "the text back as the output has it."
    )
