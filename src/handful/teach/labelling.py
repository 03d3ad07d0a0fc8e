"""Labelling the whole sheet with `label_file`, and writing a person's labels as a table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from handful.core import atomic
from handful.core.hashing import digest
from handful.core.labels import Labels
from handful.core.listener import Listener
from handful.core.rows import LABEL
from handful.jobs import workspace
from handful.jobs.job import Job
from handful.jobs.label_cells import LabelCells
from handful.jobs.label_file import label_file
from handful.jobs.labeller import STUDENT, Answers, Chunk, Labeller, answer_here
from handful.jobs.options import Fast, OutputOptions
from handful.jobs.output import Destination, Output
from handful.jobs.own_labels import OwnLabels
from handful.jobs.sources import Columns
from handful.tables import FORMATS, Column, Examples, Table, output_format
from handful.tables.formulas import guarded
from handful.tables.names import PREDICTED, unused
from handful.tables.receipt import Labelling
from handful.teach.consensus import CodedRow, Consensus
from handful.teach.index import RowIndex
from handful.teach.items import Texts, as_row, key_of
from handful.teach.learner import Fit, Learner
from handful.teach.project import Setup, private_file

CHUNK_ROWS = 32  # a few seconds' work, so that a stop is prompt
ANSWERS = "answers"  # the name of the file that the report is made from
FEW_CLASSES = 30  # for up to so many, that file has each class's probability


def output_in(folder: Path, table: Table) -> Path:
    return folder / f"labelled{output_suffix(table)}"


def is_unfinished(folder: Path) -> bool:
    """Whether a job was stopped, and left answers to go on from."""
    return any(folder.glob(f"labelled.*{workspace.SUFFIX}"))


def output_suffix(table: Table) -> str:
    """That of the input, or of the nearest format that can be written."""
    if table.format == "xlsx" and table.file.suffix == ".xlsm":
        return ".xlsm"
    format = "tsv" if table.format == "txt" else table.format
    return FORMATS.get(format, FORMATS["xlsx"]).suffixes[0]


def taught_digest(setup: Setup, consensus: Consensus) -> str:
    """Of the choices and the labels that decide the model's answers."""
    return digest([setup.for_model, [(row.key, row.names) for row in consensus.taught]])


def label_sheet(
    source: Path,
    index: RowIndex,
    learner: Learner,
    fit: Fit,
    consensus: Consensus,
    agreement: float | None,
    listener: Listener,
) -> dict[str, Any]:
    """Returns what the project keeps about it. With an `agreement`, a student labels most rows.

    Rows that were checked keep their label too, though the classifier has not learned them.
    """
    fields, report = tuple(index.fields.columns), dict[str, Any]()

    def answer(labeller: Labeller, chunks: Iterable[Chunk]) -> Iterator[Answers]:
        for chunk in chunks:
            [answers] = answer_here(labeller, [chunk])
            pairs = [(chunk[key], answer) for key, answer in answers.items()]
            nearest = labeller.classifier.nearest_examples(pairs)
            found = {
                key_of(tuple(row[field] for field in fields)): answer._replace(nearest=example)
                for (row, answer), example in zip(pairs, nearest, strict=True)
            }
            fit.remember(found, index)
            yield answers

    def for_report(job: Job, labelling: Labelling) -> None:
        undrawn = index.copies((row.key for row in consensus.checked), left_out=True)
        own = OwnLabels(fit.classifier)
        own.add(_examples([row for row in consensus.checked if row.key in undrawn], fields))
        report.update(_write_answers(job, own, output.with_stem(ANSWERS)))
        report.update(labelling=labelling._asdict(), rows=index.path.name)

    tally = label_file(
        source,
        output := output_in(index.path.parent, index.table),
        classifier=learner.for_job(fit, index.distinct, listener.warn),
        own_labels=_examples(consensus.checked, fields),
        columns=Columns(tuple(index.fields.columns.values()), None, fields),
        layout=index.table.file.layout,
        options=OutputOptions(label_non_answers=not index.left_out),
        fast=Fast(agreement=agreement) if agreement else None,
        runner=answer,
        chunk_rows=CHUNK_ROWS,
        listener=listener,
        afterwards=for_report,
    )
    private_file(output)
    by_student = tally.answered_by[STUDENT]
    return {
        "model": fit.fingerprint,
        "counts": tally.labels.most_common(),
        "own": tally.own,
        "student": {"rows": by_student, "agreement": agreement} if by_student else None,
        "report": report | {"taught": taught_digest(learner.setup, consensus)},
    }


def _write_answers(job: Job, own: OwnLabels, path: Path) -> dict[str, Any]:
    """The output as it is before any row is checked, so that the check can be its audit.

    Returns how to read it.
    """
    labels, destination = job.labeller.classifier.labels_, Destination.of(job.table, path)
    if not job.table.source.header_row:  # a copy of such a workbook would name no column
        destination = replace(destination, workbook_suffix=None)
    options = OutputOptions(probabilities=len(labels) <= FEW_CLASSES)
    output = Output(job, destination, labels, options, own)
    with atomic.writing(path) as draft:
        output.write(private_file(draft), job.results())
    sheet = job.table.source.sheet if destination.workbook_suffix else None
    return {"answers": path.name, "column": output.added[PREDICTED], "layout": {"sheet": sheet}}


def _examples(labelled: Sequence[CodedRow], fields: Sequence[str]) -> Examples:
    rows = [as_row(row.texts, fields) for row in labelled]
    return Examples(rows, [row.names for row in labelled], [])


def write_labels(
    path: Path, labels: Iterable[tuple[Texts, list[str]]], columns: Sequence[str], several: bool
) -> None:
    """A table for `--examples`, in the format of the path's extension."""
    format = output_format(path, None, "csv")
    cells = LabelCells(Labels([""], [""], kind="multi" if several else "single"), format)
    names = [unused(name, {LABEL}) for name in columns]
    header = {name: Column({str}) for name in names} | {LABEL: cells.column}
    safe = guarded if format in ("csv", "tsv") else str
    rows = ([*map(safe, texts), cells.cell([*label])] for texts, label in labels)
    with atomic.writing(path) as draft:
        FORMATS[format].write(draft, header, (dict(zip(header, r, strict=True)) for r in rows))
