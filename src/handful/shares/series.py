"""Checks that several outputs can be compared: the same classes, and each with its own audit."""

from collections.abc import Sequence
from contextlib import suppress

from handful.core.errors import HandfulError, counted, listing
from handful.shares.answered import data_records, text_of
from handful.shares.audit import draw_column, fields_of, text_columns
from handful.shares.draw import Source, Ticket
from handful.shares.output import AuditedOutput, PathLike
from handful.tables import Table
from handful.tables.cells import as_text
from handful.tables.names import ROW


def audits_for(outputs: Sequence[PathLike], audits: Sequence[PathLike]) -> list[list[PathLike]]:
    """One output takes them all, and several take one each."""
    if len(outputs) == 1 or not audits:
        return [list(audits) for _ in outputs]
    if len(audits) != len(outputs):
        raise HandfulError(
            f"There are {len(outputs)} outputs and {counted(len(audits), 'audit')}. Give one "
            "--audit for each output, in the same order."
        )
    return [[audit] for audit in audits]


def share_classes(outputs: Sequence[AuditedOutput]) -> None:
    """Gives all of them the last one's classes, in its order and spelling."""
    *earlier, last = outputs
    for output in earlier:
        if output.classes.multi_label != last.classes.multi_label:
            raise HandfulError(
                f"Of {output.name} and {last.name}, only one gives a row several labels, so they "
                "cannot be compared. Label both with the same classifier."
            )
        differences = [
            f"only {one.name} has {listing(own)}"
            for one, other in ((output, last), (last, output))
            if (own := [repr(n) for n in one.classes.names if other.classes.find(n) is None])
        ]
        if differences:
            raise HandfulError(
                f"The outputs have different classes: {', and '.join(differences)}. Label both "
                "with the same classifier. If you did, and it gave some class to no row, name that "
                "class with --class."
            )
        output.classes = last.classes


def tell_apart(outputs: Sequence[AuditedOutput]) -> None:
    if len({output.title for output in outputs}) < len(outputs):
        for output in outputs:
            output.title = output.name


def check_order(outputs: Sequence[AuditedOutput]) -> None:
    """Sheets may have texts in common, so an audit must fit no other better than its own."""
    for own in outputs:
        for audit in own.audits:
            best = max([own, *outputs], key=lambda output: _fit(audit, output))
            if best is not own:
                raise HandfulError(
                    f"{audit.name} is given for {own.name}, but was drawn from {best.name}. Give "
                    "one --audit for each output, in the same order as the outputs."
                )


def _fit(audit: Table, output: AuditedOutput) -> tuple[bool, int]:
    """Whether it was drawn from just these rows, and how many of its own are in their places."""
    rows, draw = output.rows, draw_column(audit)
    with suppress(HandfulError):  # they have no column of text in common
        fields = fields_of(audit, text_columns(audit, output.table))
        texts = dict(zip(map(str, rows.numbers.tolist()), rows.texts.tolist(), strict=True))
        ticket = Ticket.parse(as_text(audit.head[0].cells.get(draw))) if draw else None
        in_place = sum(
            texts.get(as_text(record.cells.get(ROW))) == text_of(record, fields)
            for record in data_records(audit)
        )
        return ticket is not None and ticket.source == Source.of(rows.texts), in_place
    return False, 0
