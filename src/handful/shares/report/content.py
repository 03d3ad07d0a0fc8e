"""What a report says, in sections. Both the workbook and the web page are written from these."""

from collections.abc import Iterator

from handful.shares import sentences
from handful.shares.grouping import Key
from handful.shares.report.final_labels import FinalLabels
from handful.shares.report.method import method
from handful.shares.report.parts import (
    Breakdown,
    ClassEntries,
    ClassEntry,
    Exhibit,
    GroupLine,
    Part,
    Prose,
    Section,
    Value,
)
from handful.shares.report.quotes import typical_quotes
from handful.shares.result import Shares


def title(shares: Shares) -> str:
    question = shares.output and shares.output.rows.columns.question.name
    kind = "Shares" if shares.overall.audited else "Plain counts"
    return f"{kind} of {question or 'the classes'} in {shares.name}"


def final_labels(shares: Shares) -> list[FinalLabels]:
    """Of each output, the latest first."""
    return [FinalLabels(one.output) for one in (shares, *shares.earlier[::-1]) if one.output]


def sections(shares: Shares, finals: list[FinalLabels], notes: list[str]) -> list[Section]:
    """All but the rows themselves. `notes` are the writer's own, such as on what it must cut."""
    notes = [*shares.all_notes, *(note for final in finals for note in final.notes()), *notes]
    found = [Section("Summary", [*_summary(shares), *(Prose(note, "note") for note in notes)])]
    if shares.earlier:
        found.append(Section("Change", list(_change(shares))))
    if len(shares.earlier) > 1:
        found.append(Section("Over time", list(_over_time(shares))))
    if finals:
        found.append(Section("Codebook", list(_codebook(shares, finals[0]))))
    for columns in shares.breakdowns:
        name = sentences.breakdown_name(shares, columns)
        for level in shares.levels.values():
            by = "By" if level is shares else "Parents by"
            found.append(Section(f"{by} {name}", list(_by(level, columns))))
    return [*found, Section("Method", list(map(Prose, method(shares))))]


def _summary(shares: Shares) -> Iterator[Part]:
    audited = shares.overall.audited
    legend = ' Intervals are 95%. "Counted" is the plain count of the labels, before the audit.'
    yield Prose(sentences.scope(shares) + (legend if audited else ""))
    if shares.earlier:
        yield Prose(sentences.change_summary(shares), "verdict")
    yield from (Prose(sentence, "verdict") for sentence in sentences.withheld(shares))
    for heading, level in shares.levels.items():
        lines = zip(level.classes, level.overall.shares, level.overall.counted, strict=True)
        header = [heading, "Share", "Counted"][: 3 if audited else 2]
        rows: list[list[Value]] = [list(line[: len(header)]) for line in lines]
        yield Exhibit(header, rows, f"Each {heading.lower()}'s share of the rows")
    if shares.at_least:
        rows = [[f"{name} or higher", share] for name, share in shares.at_least.items()]
        yield Exhibit(["Together", "Share"], rows)
    rates: list[list[Value]] = [
        [sentences.accuracy_name(level, labels), level.accuracy]
        for level, labels in ((shares, "labels"), (shares.parents, "parents"))
        if level and level.accuracy.low is not None
    ]
    if rates:
        yield Exhibit(["On the audit", "Accuracy"], rates)
    yield from (Prose(sentence, "verdict") for sentence in sentences.acceptances(shares))
    yield from map(Prose, sentences.audit_advice(shares))


def _change(shares: Shares) -> Iterator[Part]:
    yield Prose(sentences.change_summary(shares), "verdict")
    yield Prose(
        "A change is the later share less the earlier, in percentage points. Its 95% interval "
        "allows for both audits, and for the chance in which rows each sheet got."
    )
    yield from map(Prose, sentences.change_legend(shares))
    for heading, level in shares.levels.items():
        rows: list[list[Value]] = [
            [
                name,
                *(output.overall.shares[i].value for output in (level.earlier[-1], level)),
                change.difference,
                sentences.change_finding(change),
            ]
            for i, (name, change) in enumerate(level.changes.items())
        ]
        header = [heading, shares.earlier[-1].name, shares.name, "Change", "Finding"]
        yield Exhibit(header, rows, f"Each {heading.lower()}'s change, in points", is_change=True)


def _over_time(shares: Shares) -> Iterator[Part]:
    for level in shares.levels.values():
        lines = [GroupLine((one.name,), one.overall) for one in (*level.earlier, level)]
        yield Breakdown(("output",), level.classes, lines, len(lines))


def _codebook(shares: Shares, final: FinalLabels) -> Iterator[Part]:
    output = final.output
    quotes, counts = typical_quotes(output, final.members), map(len, final.members)
    yield Prose(
        '"Rows" have the class as their final label. The share also allows for the model\'s '
        "mistakes in rows that were not audited."
        if shares.overall.audited
        else '"Rows" have the class as their final label.'
    )
    if not output.labelling.text:
        yield Prose("For quotes, name the column of texts with --text-column.", "note")
    if not any(output.labelling.classes.values()) and not output.labelling.version:
        yield Prose("For descriptions, give the file of classes as --classes.", "note")
    yield ClassEntries(
        [
            ClassEntry(name, output.labelling.classes.get(name, ""), rows, shares.shares[name], own)
            for name, rows, own in zip(output.classes.names, counts, quotes, strict=True)
        ]
    )


def _by(shares: Shares, columns: Key) -> Iterator[Part]:
    timeline = shares.timelines.get(columns[0]) if len(columns) == 1 else None
    periods = [(name,) for name in timeline.periods] if timeline else []
    groups = dict.fromkeys(periods) | dict(shares.breakdowns[columns])
    lines = [
        GroupLine(key, found, sentences.group_mark(found, shares.overall) if found else "no rows")
        for key, found in groups.items()
    ]
    own = ["A group's intervals rest on the audited rows in it."] if shares.overall.audited else []
    if legend := [*own, *sentences.mark_legend({line.mark for line in lines})]:
        yield Prose(" ".join(legend))
    stacks, ordered = not shares.multi_label, bool(shares.at_least)
    yield Breakdown(columns, shares.classes, lines, len(periods), stacks, ordered)
