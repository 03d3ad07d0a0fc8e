"""How the figures were made, in a few sentences with this run's own numbers."""

from collections.abc import Iterator

from handful.core.errors import counted
from handful.core.report import percent
from handful.shares.result import Shares
from handful.shares.sentences import joined


def method(shares: Shares) -> Iterator[str]:
    yield " ".join(_labelling(shares))
    yield " ".join(_audit(shares))
    if shares.earlier:
        yield " ".join(_comparison(shares))


def _labelling(shares: Shares) -> Iterator[str]:
    output, classes = shares.output, len(shares.classes)
    ordered = "ordered " if shares.at_least else ""
    into = f"any number of {classes:,}" if shares.multi_label else f"one of {classes:,}"
    under = f", under {counted(len(shares.parents.classes), 'parent')}" if shares.parents else ""
    yield f"Each of {shares.overall.rows:,} texts was given {into} {ordered}classes{under}."
    labelling = output and output.labelling
    if labelling and labelling.version:
        examples = counted(labelling.examples, "labelled example")
        basis = examples if labelling.examples else "the classes' names alone"
        models = f", with {joined(labelling.models)}" if labelling.models else ""
        yield f"The labels were made by handful {labelling.version}{models}, from {basis}."
        if labelling.by_student:
            yield "A smaller model, which learned from those labels, answered where it was sure."
    else:
        yield "The labels were made by a model, with handful."
    if output and (own := int(output.rows.by_person.sum())):
        yield f"A person's label was kept in {counted(own)}."
    if output and (left_out := output.rows.left_out.total()):
        yield f'Left out for having no text, or one such as "n/a": {counted(left_out)}.'


def _audit(shares: Shares) -> Iterator[str]:
    figures = shares.overall
    if not figures.audited:
        yield (
            "The shares are plain counts of those labels. No random sample was checked, so they "
            "have no intervals, and the model's mistakes may move them."
        )
        return
    yield f"A random sample of {counted(figures.audited)} was then labelled in an audit."
    if figures.skipped:
        yield f"The intervals allow for any label in {counted(figures.skipped)} that it skipped."
    for level, what in (shares, "labels"), (shares.parents, "parents"):
        if level and (rate := level.accuracy).low is not None:
            ends = f"{percent(rate.low)}% to {percent(rate.high)}%"
            value = f"{percent(rate.value)}% (95% interval: {ends})" if rate.value else ends
            subject = f"all of a row's {what}" if shares.multi_label else f"the model's {what}"
            yield f"From it, {subject} are estimated to be right in {value} of the rows."
    widest = max((share.high or 0) - (share.low or 0) for share in figures.shares)
    yield (
        "The shares were corrected for the model's mistakes by prediction-powered inference "
        f"(Angelopoulos et al. 2023). Their 95% intervals are at most {percent(widest)} points "
        "wide, and take the audit's labels to be true."
    )


def _comparison(shares: Shares) -> Iterator[str]:
    before = shares.earlier[-1].overall
    audit = f", with its own audit of {counted(before.audited)}" if before.audited else ""
    yield f"Changes are measured against an earlier sheet of {before.rows:,} texts{audit}."
    if before.audited and shares.overall.audited:
        yield (
            "A change is called real if it passes a test at the 5% level, with Bonferroni's "
            "correction for the number of classes."
        )
