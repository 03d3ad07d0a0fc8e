"""`handful label`: label every row of a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import click

from handful.cli.console import progress, say
from handful.cli.fit import fit_classifier
from handful.cli.inputs import (
    TABLE,
    Columns,
    check_paths,
    column_options,
    layout_options,
    read_examples,
    read_table,
    text_fields,
)
from handful.cli.options import classifier_options
from handful.cli.report import report_plan, report_student, report_tally
from handful.errors import HandfulError
from handful.jobs import (
    ClassifierLabeller,
    Job,
    Labeller,
    Output,
    Review,
    Workspace,
    answer_here,
    open_workspace,
)
from handful.jobs.cluster import LOCAL, Cluster, import_ray
from handful.jobs.job import CHUNK_ROWS, Runner, sample_rows
from handful.jobs.workspace import is_stream
from handful.tables import FORMATS, Fields, Layout, Table, output_format
from handful.tables.columns import Row, require_somewhere

FAST_SAMPLE, FAST_DEFER = 2000, 0.05
NEW_FILE = click.Path(allow_dash=True, dir_okay=False, path_type=Path)


@dataclass(frozen=True)
class Request:
    """The command's arguments."""

    path: Path
    examples: tuple[Path, ...]
    classifier: Path | None
    output: Path | None
    output_format: str | None
    probabilities: bool
    min_confidence: float
    review: int | None
    review_file: Path | None
    fast: bool
    fast_sample: int | None
    fast_defer: float | None
    fast_encoder: str | None
    chunk_rows: int
    ray: str | None
    ray_workers: int | None
    ray_gpus: float | None
    columns: Columns
    settings: dict[str, Any]
    layout: Layout
    examples_layout: Layout

    @property
    def runner(self) -> Runner:
        return (
            Cluster(self.ray, self.ray_workers, self.ray_gpus).answer if self.ray else answer_here
        )


@click.command(short_help="Label every row of a file.")
@click.argument("path", metavar="INPUT", type=TABLE)
@click.option("--examples", multiple=True, type=TABLE, help="Labelled rows. May be repeated.")
@click.option(
    "--classifier",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder from `handful fit`, in place of --examples.",
)
@click.option(
    "-o",
    "--output",
    type=NEW_FILE,
    callback=lambda _ctx, _param, path: None if str(path) == "-" else path,
    help="The file to write.  [default: standard output]",
)
@click.option("--output-format", type=click.Choice(list(FORMATS)), help="[default: by extension]")
@click.option("--probabilities", is_flag=True, help="Add a column p_<label> for each class.")
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="P",
    help="Leave rows under this confidence, from 0 to 1, unlabelled.",
)
@click.option(
    "--review",
    type=click.IntRange(min=1),
    metavar="N",
    help="Also write the N least sure texts, to label and pass back as --examples.",
)
@click.option("--review-file", type=NEW_FILE, help="[default: out.review.csv for out.csv]")
@click.option(
    "--fast",
    is_flag=True,
    help="For very many rows: a small model learns from a sample and answers where it is sure.",
)
@click.option(
    "--fast-sample",
    type=click.IntRange(min=50),
    metavar="N",
    help=f"Rows that it learns from.  [default: {FAST_SAMPLE}]",
)
@click.option(
    "--fast-defer",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help=f"The share of rows that it leaves to the language model.  [default: {FAST_DEFER}]",
)
@click.option(
    "--fast-encoder",
    metavar="MODEL",
    help="Its sentence-transformers model.  [default: e5-small-v2, for English]",
)
@column_options
@classifier_options()
@click.option(
    "--chunk-rows",
    type=click.IntRange(min=1),
    default=CHUNK_ROWS,
    show_default=True,
    metavar="N",
    help="Texts to answer between checkpoints.",
)
@click.option(
    "--ray",
    is_flag=False,
    flag_value=LOCAL,
    metavar="[ADDRESS]",
    help="Run on this Ray cluster, or on a new local one.",
)
@click.option(
    "--ray-workers", type=click.IntRange(min=1), metavar="N", help="[default: as many as fit]"
)
@click.option(
    "--ray-gpus",
    type=click.FloatRange(min=0),
    metavar="N",
    help="GPUs a worker, such as 0.5.  [default: 1 if the cluster has any]",
)
@layout_options()
@layout_options("examples")
def command(**arguments: Any) -> None:
    """Label every row of INPUT: CSV, TSV, JSON Lines, JSON, Parquet, xlsx, plain text, or - for
    standard input.

    The output has every row and column of INPUT, and also predicted_label and confidence.
    If a run is stopped, the same command continues it.
    """
    request = Request(**arguments)
    _check_flags(request)
    check_paths([request.path, *request.examples], request.output)
    with _interruptible(request.output):
        _label(request)


def _label(request: Request) -> None:
    table = read_table(request.path, request.layout, request.columns)
    format = output_format(request.output, request.output_format, table.format)
    review_file, review_format = _review_target(request, format)
    FORMATS[format].check(table.columns, table.count)
    if request.review:
        FORMATS[review_format].check(table.columns, min(request.review, table.count))
    with open_workspace(request.output) as workspace:
        labeller, fields, known = (_load if request.classifier else _fit)(request, table)
        if request.fast:
            labeller = _teach(request, labeller, (table, fields), workspace)
        job = Job(table, fields, labeller, workspace)
        output = Output(
            table,
            labeller,
            probabilities=request.probabilities,
            min_confidence=request.min_confidence,
        )
        _answer(request, job, output)
        review = Review(request.review or 0, list(fields.columns), labeller.classes, known)
        results = review.watch(job.results()) if request.review else job.results()
        with workspace.drafting(request.output) as draft:
            tally = output.write(draft, format, results)
        report_tally(tally, table, str(request.output or "standard output"))
        if request.review:
            _write_review(review, review_file, review_format, workspace)


def _fit(request: Request, table: Table) -> tuple[Labeller, Fields, list[Row]]:
    columns = request.columns.for_template(request.settings.get("template"))
    examples = read_examples(request.examples, request.examples_layout, columns, beside=[table])
    fields = text_fields(table, columns)
    classifier = fit_classifier(request.settings, examples, (table, fields))
    return ClassifierLabeller(classifier), fields, examples.rows


def _load(request: Request, table: Table) -> tuple[Labeller, Fields, list[Row]]:
    require_somewhere([table], request.columns.text, "--text-column")
    from handful.classifier import FewShotClassifier

    assert request.classifier is not None
    classifier = FewShotClassifier.load(request.classifier, **request.settings)
    fields = text_fields(table, request.columns.for_fields(classifier.fields_))
    say(classifier.summary())
    return ClassifierLabeller(classifier), fields, []


def _teach(
    request: Request, teacher: Labeller, source: tuple[Table, Fields], workspace: Workspace
) -> Labeller:
    from handful.distillation import ENCODER
    from handful.jobs.fast import FORMER_DEFER, FORMER_ENCODER, Lesson, vectors

    def settings(encoder: str, defer: float) -> tuple[str, float]:
        asked = request.fast_defer
        return request.fast_encoder or encoder, defer if asked is None else asked

    size, device = request.fast_sample or FAST_SAMPLE, request.settings.get("device")
    lesson = Lesson(teacher, sample_rows(*source, size), workspace.checkpoint)
    former = settings(FORMER_ENCODER, FORMER_DEFER)
    encoder, defer = former if lesson.began_with(*former) else settings(ENCODER, FAST_DEFER)
    whole_input = source[0].count <= size
    if not whole_input:
        vectors([{"text": "A wrong encoder should not cost a lesson."}], encoder, device)
    say(f"The language model labels a sample of {len(lesson.rows):,} texts first.")
    with progress(len(lesson.rows), "texts", len(lesson.answers)) as bar:
        for done in lesson.run(request.runner):
            bar.update(done)
    labeller = lesson.labeller(defer, whole_input, device, encoder)
    report_student(labeller.student)
    return labeller


def _answer(request: Request, job: Job, output: Output) -> None:
    plan = job.plan()
    report_plan(plan, job.table, output)
    if plan.answered == plan.distinct:
        return
    with progress(plan.distinct, "texts", plan.answered) as bar:
        for done in job.run(request.runner, request.chunk_rows):
            bar.update(done)


def _review_target(request: Request, format: str) -> tuple[Path, str]:
    if request.review_file:
        return request.review_file, output_format(request.review_file, None, format)
    format = format if format in ("tsv", "jsonl", "xlsx") else "csv"  # one that a person can edit
    if request.output is None or is_stream(request.output):
        return Path(f"review.{format}"), format
    return request.output.with_suffix(f".review.{format}"), format


def _write_review(review: Review, wanted: Path, format: str, workspace: Workspace) -> None:
    # An earlier review file may hold a person's work, so it is never replaced.
    names = (wanted.with_stem(f"{wanted.stem}-{n}") if n > 1 else wanted for n in count(1))
    path = next(name for name in names if not name.exists())
    path.parent.mkdir(parents=True, exist_ok=True)
    with workspace.drafting(path) as draft:
        review.write(draft, format)
    say(
        f"Wrote the {len(review):,} least sure texts to {path}. "
        f"Fill in its 'label' column, then add: --examples {path}"
    )


def _check_flags(request: Request) -> None:
    if bool(request.examples) == bool(request.classifier):
        raise HandfulError("Give either --examples FILE or --classifier DIR.")
    if request.classifier and (fixed := sorted(set(request.settings) - {"device", "dtype"})):
        raise HandfulError(
            f"A saved classifier has its own {', '.join(fixed)}. Leave that out, or fit it again."
        )
    if request.review_file and not request.review:
        raise HandfulError("--review-file needs --review N, the number of rows to put in it.")
    if not request.fast and (
        request.fast_sample or request.fast_defer is not None or request.fast_encoder
    ):
        raise HandfulError("--fast-encoder, --fast-sample and --fast-defer need --fast.")
    if request.ray is None and (request.ray_workers or request.ray_gpus is not None):
        raise HandfulError("--ray-workers and --ray-gpus need --ray.")
    if request.ray:
        import_ray(request.ray)  # a missing extra should not cost a fit


@contextmanager
def _interruptible(output: Path | None) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        say("Stopped." if is_stream(output) else "Stopped. Run the same command to continue.")
        raise SystemExit(130) from None
