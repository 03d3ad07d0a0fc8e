"""The whole labelling job, from file to file."""

import os
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handful.core.errors import HandfulError
from handful.core.rows import Row
from handful.jobs.audit import Audit
from handful.jobs.destination import Destination
from handful.jobs.fitting import fit_classifier, load_classifier
from handful.jobs.job import CHUNK_ROWS, Dispatch, Job
from handful.jobs.labeller import ClassifierLabeller, Labeller, answer_here
from handful.jobs.listener import QUIET, Listener
from handful.jobs.messages import report_plan, report_tally
from handful.jobs.options import Fast, OutputOptions
from handful.jobs.output import Output, Tally
from handful.jobs.paths import PathLike, output_path
from handful.jobs.review import Review
from handful.jobs.side_files import SideFile
from handful.jobs.sources import Columns, read_table, read_training_set, text_fields
from handful.jobs.workspace import Workspace, open_workspace
from handful.tables import Fields, Layout, Table
from handful.tables.columns import require_somewhere

if TYPE_CHECKING:
    from handful.classifier import FewShotClassifier


def label_file(
    source: PathLike,
    output: PathLike | None = None,
    *,
    examples: PathLike | Sequence[PathLike] = (),
    classifier: "FewShotClassifier | PathLike | None" = None,
    settings: Mapping[str, Any] | None = None,
    columns: Columns = Columns(),
    layout: Layout = Layout(),
    examples_layout: Layout = Layout(),
    options: OutputOptions = OutputOptions(),
    fast: Fast | None = None,
    runner: Dispatch = answer_here,
    chunk_rows: int = CHUNK_ROWS,
    listener: Listener = QUIET,
) -> Tally:
    """Write every row of `source` with its label, as `handful label` does.

    If it is stopped, the same call continues it.

    Args:
        output: None is standard output.
        examples: Files of labelled rows to fit on.
        classifier: In place of those, a fitted classifier or the folder of a saved one.
        settings: Arguments of `FewShotClassifier`, or of its `load`.
        columns, layout, examples_layout: How to read the files, where that cannot be worked out.
        runner: Where rows are answered: here, or `Cluster(...).answer`.
        listener: Is told of choices, progress and warnings.
    """
    source, settings = Path(source), settings or {}
    paths = [Path(examples)] if isinstance(examples, str | os.PathLike) else [*map(Path, examples)]
    _check_choice(paths, classifier, settings)
    target = output_path(output, [source, *paths])
    table = read_table(source, layout, columns, listener)
    destination = Destination.of(table, target, options.style)
    review_file = audit_file = None
    if options.review:
        review_file = SideFile.of(
            "review", options.review_file, target, destination, options.review
        )
    if options.audit:
        audit_file = SideFile.of("audit", options.audit_file, target, destination, options.audit)
    with open_workspace(target) as workspace:
        if classifier is None:
            fitted, fields, known = _fit(
                table, (paths, examples_layout), columns, settings, listener
            )
        else:
            fitted, fields, known = _given(table, classifier, columns, settings, listener)
        labeller: Labeller = ClassifierLabeller(fitted)
        if fast:
            from handful.jobs.fast import distilled

            parts = table, fields, workspace.checkpoint
            labeller = distilled(labeller, parts, fast, settings.get("device"), runner, listener)
        job = Job(table, fields, labeller, workspace)
        written = Output(
            table,
            labeller,
            probabilities=options.probabilities,
            min_confidence=options.min_confidence,
        )
        _answer(job, written, runner, chunk_rows, listener)
        review = Review(options.review or 0, list(fields.columns), labeller.classes, known)
        results = review.watch(job.results()) if options.review else job.results()
        if audit_file:
            audit = Audit(options.audit or 0, fields, seed=labeller.fingerprint())
            results = audit.watch(results)
        with workspace.drafting(target) as draft:
            tally = written.write(draft, destination, results)
        report_tally(tally, table, str(target or "standard output"), listener)
        if review_file:
            _write_review(review, review_file, workspace, listener)
        if audit_file:
            _write_audit(audit, audit_file, target, workspace, listener)
    return tally


def _check_choice(examples: list[Path], classifier: object, settings: Mapping[str, Any]) -> None:
    if bool(examples) == (classifier is not None):
        raise HandfulError("Give either --examples FILE or --classifier DIR.")
    if not examples and (fixed := sorted(set(settings) - {"model", "device", "dtype"})):
        raise HandfulError(
            f"A saved classifier has its own {', '.join(fixed)}. Leave that out, or fit it again."
        )


def _fit(
    table: Table,
    files: tuple[list[Path], Layout],
    columns: Columns,
    settings: Mapping[str, Any],
    listener: Listener,
) -> tuple["FewShotClassifier", Fields, list[Row]]:
    columns = columns.for_template(settings.get("template"))
    examples, settings = read_training_set(
        *files, columns, settings, beside=[table], listener=listener
    )
    fields = text_fields(table, columns, listener)
    return fit_classifier(settings, examples, (table, fields), listener), fields, [*examples.rows]


def _given(
    table: Table,
    classifier: "FewShotClassifier | PathLike",
    columns: Columns,
    settings: Mapping[str, Any],
    listener: Listener,
) -> tuple["FewShotClassifier", Fields, list[Row]]:
    require_somewhere([table], columns.text, "--text-column")
    if isinstance(classifier, str | os.PathLike):
        classifier = load_classifier(Path(classifier), settings, listener)
    return classifier, text_fields(table, columns.for_fields(classifier.fields_), listener), []


def _answer(
    job: Job, output: Output, runner: Dispatch, chunk_rows: int, listener: Listener
) -> None:
    plan = job.plan()
    report_plan(plan, job.table, output, listener)
    if plan.answered < plan.distinct:
        for done in accumulate(job.run(runner, chunk_rows), initial=plan.answered):
            listener.progress("Labelling", done, plan.distinct, "texts")


def _write_review(review: Review, file: SideFile, workspace: Workspace, listener: Listener) -> None:
    path = file.free_path()
    with workspace.drafting(path) as draft:
        review.write(draft, file.writer)
    listener.say(
        f"Wrote the {len(review):,} least sure texts to {path}. "
        f"Fill in its 'label' column, then add: --examples {path}"
    )


def _write_audit(
    audit: Audit, file: SideFile, output: Path | None, workspace: Workspace, listener: Listener
) -> None:
    path = file.free_path()
    with workspace.drafting(path) as draft:
        audit.write(draft, file.writer)
    listener.say(
        f"Wrote {len(audit):,} random rows to {path}. Fill in its 'label' column from the top, "
        f"then run: handful shares {output or 'OUTPUT'} --audit {path}"
    )
