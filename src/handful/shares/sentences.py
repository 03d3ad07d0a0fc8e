"""What the figures say, in sentences that the terminal and both reports share."""

from collections.abc import Iterator, Sequence

from handful.core.errors import counted
from handful.core.report import percent
from handful.shares.acceptance import Acceptance
from handful.shares.changes import Change
from handful.shares.figures import FEWEST_ROWS, Figures
from handful.shares.result import Shares

FEWEST_AUDITED = 10  # in a group whose intervals say much
TOO_SMALL = "too small to quote"
FEW_AUDITED = "few audited rows"


def scope(shares: Shares) -> str:
    rows, audited = shares.overall.rows, shares.overall.audited
    of = f" of {shares.name}" if shares.earlier else ""
    several = " A row may have several labels or none." if shares.multi_label else ""
    if not audited:
        return f"Counted the labels of {rows:,} rows{of}.{several}"
    return f"Estimated for {rows:,} rows{of}, of which {audited:,} were audited.{several}"


def withheld(shares: Shares) -> Iterator[str]:
    if any(share.value is None and share.low is not None for share in shares.overall.shares):
        yield (
            "The skipped rows are so unlike the labelled ones that no single figure can be given. "
            "The intervals hold."
        )


def accuracy_name(shares: Shares, of: str = "labels") -> str:
    exact = f" (all of a row's {of} right)" if shares.multi_label else ""
    return f"Accuracy of the model's {of}{exact}"


def audit_advice(shares: Shares) -> Iterator[str]:
    goal = f"at most {100 * shares.width:g} points wide"
    each = "each share's interval" + (" for the whole sheet" if shares.groups else "")
    more, skipped = shares.overall.more_rows, shares.overall.skipped
    if more and skipped:
        rest = f", and audit about {counted(more - skipped, 'more row')}" if more > skipped else ""
        yield f"To make {each} {goal}, label the {counted(skipped, 'skipped row')}{rest}."
    elif more:
        yield f"To make {each} {goal}, audit about {counted(more, 'more row')}."
    elif shares.overall.audited and not (shares.acceptance and shares.acceptance.more_rows):
        yield f"The audit has enough rows: {each} is {goal}."


def acceptances(shares: Shares) -> Iterator[str]:
    for level, labels in (shares, "labels"), (shares.parents, "parents"):
        if level and level.acceptance:
            yield _acceptance(level.acceptance, labels, level.overall.audited)


def _acceptance(found: Acceptance, labels: str, audited: int) -> str:
    right = f"right at least {100 * found.precision:g}% of the time"
    if found.threshold is not None:
        which = f"{labels.capitalize()} with a confidence of {found.threshold} or more"
        return (
            f"{which} can be accepted unread: {found.rows:,} of the model's {found.labelled:,} "
            f"({found.rows / found.labelled:.0%}). They are {right}, with 95% certainty. Of the "
            f"{found.audited:,} that were audited, {found.audited - found.wrong:,} were right."
        )
    if not found.labelled:
        return f"The model gave no {labels}, so there are none to accept."
    if found.more_rows is None:
        return (
            f"At no confidence do the {labels} seem to be {right}, so a larger audit is unlikely "
            "to help. Teach the classifier more, or ask for a lower precision."
        )
    lack = "The audit is too small" if audited else "It takes an audit"
    return (
        f"{lack} to show a confidence from which {labels} are {right}. If they are, about "
        f"{counted(found.more_rows, 'more row' if audited else 'row')} should show it."
    )


def change_summary(shares: Shares) -> str:
    before, changes = shares.earlier[-1].name, dict(shares.changes)
    if shares.parents:
        upper = shares.parents.changes.items()
        changes = {name: change for name, change in upper if name not in changes} | changes
    if any(change.finding == "unaudited" for change in changes.values()):
        return (
            f"The changes since {before} may be the model's mistakes. To tell which are more than "
            "noise, each output needs a random audit."
        )
    real = [f"{name} {_movement(c)}" for name, c in changes.items() if c.finding == "real"]
    allowing = f"allowing for the {len(changes):,} classes compared"
    if not real:
        return f"Since {before}, no change is more than noise, {allowing}."
    rest = " The other changes may be noise." if len(real) < len(changes) else ""
    verb = "This is" if len(real) == 1 else "These changes are"
    return f"Since {before}, {joined(real)}. {verb} more than noise, {allowing}.{rest}"


def change_finding(change: Change) -> str:
    if change.finding == "real":
        return "a real rise" if (change.difference.low or 0) > 0 else "a real fall"
    return {"possible": "unclear", "noise": "may be noise", "unaudited": ""}[change.finding]


def _movement(change: Change) -> str:
    verb = "rose" if (change.difference.low or 0) > 0 else "fell"
    value = change.difference.value
    return verb if value is None else f"{verb} by {percent(abs(value))} points"


def change_legend(shares: Shares) -> Iterator[str]:
    levels = filter(None, [shares, shares.parents])
    if any(change.finding == "possible" for level in levels for change in level.changes.values()):
        yield (
            '"Unclear": the interval leaves out 0, but among this many classes some do by chance. '
            "A larger audit would tell."
        )


def group_mark(group: Figures, sheet: Figures) -> str:
    if group.too_small:
        return TOO_SMALL
    return FEW_AUDITED if sheet.audited and group.audited < FEWEST_AUDITED else ""


def mark_legend(marks: set[str]) -> Iterator[str]:
    if TOO_SMALL in marks:
        yield f"A group that is {TOO_SMALL} has under {FEWEST_ROWS} rows."
    if FEW_AUDITED in marks:
        yield (
            f"A group with {FEW_AUDITED} has under {FEWEST_AUDITED} in the audit. Its shares rest "
            "mostly on the model, and its intervals are wide."
        )


def breakdown_name(shares: Shares, columns: tuple[str, ...]) -> str:
    """Such as "opened (week) and segment"."""
    units = {column: timeline.unit for column, timeline in shares.timelines.items()}
    return " and ".join(
        f"{name} ({units[name]})" if units.get(name, "day") not in ("day", name.lower()) else name
        for name in columns
    )


def joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
