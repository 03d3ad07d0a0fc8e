"""The whole labelling job, from file to file."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handful.core.listener import QUIET, Listener
from handful.core.rows import folded, text_of
from handful.core.version import __version__
from handful.jobs.advice import advising
from handful.jobs.audit import Audit
from handful.jobs.choice import Choice, check_choice, choose
from handful.jobs.job import CHUNK_ROWS, AnswerFields, Dispatch, InputRows, Job, Plan
from handful.jobs.label_cells import LabelCells
from handful.jobs.labeller import Labeller, answer_here
from handful.jobs.options import Fast, OutputOptions
from handful.jobs.output import Destination, Output, Tally
from handful.jobs.own_labels import OwnLabels
from handful.jobs.paths import PathLike, output_path
from handful.jobs.replacement import Replacement
from handful.jobs.review import Review
from handful.jobs.rounds import Round
from handful.jobs.side_files import SideFile
from handful.jobs.sources import Columns, read_table, text_fields
from handful.jobs.topic_watch import TopicWatch
from handful.jobs.workspace import is_stream, open_workspace
from handful.tables import Examples, Layout, Table
from handful.tables.cells import as_text
from handful.tables.questions import Question
from handful.tables.receipt import Labelling

if TYPE_CHECKING:
    from handful.estimator import Classifier


def label_file(
    source: PathLike,
    output: PathLike | None = None,
    *,
    examples: PathLike | Sequence[PathLike] = (),
    classifier: "Classifier | PathLike | None" = None,
    own_labels: Examples | None = None,
    settings: Mapping[str, Any] | None = None,
    columns: Columns = Columns(),
    layout: Layout = Layout(),
    examples_layout: Layout = Layout(),
    options: OutputOptions = OutputOptions(),
    fast: Fast | None = None,
    runner: Dispatch = answer_here,
    chunk_rows: int = CHUNK_ROWS,
    listener: Listener = QUIET,
    afterwards: Callable[[Job, Labelling], None] = lambda *_: None,
) -> Tally:
    """Write every row of `source` with its label, as `handful label` does.

    If it is stopped, the same call continues it.

    Args:
        output: None is standard output.
        examples: Files of labelled rows to fit on.
        classifier: A fitted classifier, or the folder of a saved one. Given `examples` too, a
            saved one is fitted again on its own examples and those.
        own_labels: A person's labels that the output keeps, though they are not learned from.
        settings: Arguments of `FewShotClassifier`, such as `classes`, or of its `load`. With
            `multi_label=True`, a row may have several labels.
        columns, layout, examples_layout: How to read the files, where that cannot be worked out.
        runner: Where rows are answered: here, or `Cluster(...).answer`.
        listener: Is told of choices, progress and warnings.
        afterwards: Is given the job once the output is written, while its `results` can be read.
    """
    source, settings = Path(source), settings or {}
    paths = [Path(examples)] if isinstance(examples, str | os.PathLike) else [*map(Path, examples)]
    given = Path(classifier) if isinstance(classifier, str | os.PathLike) else classifier
    check_choice(given, paths, settings, options.stop_on_new)
    columns = replace(columns, question=(question := Question.named(options.name)))
    target = output_path(output, [source, *paths], keeps_corrections=True)
    table = read_table(source, layout, columns, listener)
    destination = Destination.of(table, target, options.style)
    side_file = partial(SideFile.of, output=target, like=destination, question=question)
    review_file = side_file("review", options.review, options.review_file)
    audit_file = side_file("audit", options.audit, options.audit_file)
    new_file = side_file("new", isinstance(given, Path) and not is_stream(target), None)
    with open_workspace(target, source) as workspace:
        choice = choose(given, paths, examples_layout, columns, settings, table, listener)
        rows = _rows(table, choice, options, listener)
        old = Replacement(target, rows, choice.classes, choice.columns, workspace, listener)

        fitted = choice.classifier(rows, fast, workspace, listener)
        own = OwnLabels(fitted, choice.examples.set_aside)
        if own_labels:
            own.add(own_labels)
        old.add_corrections(own, fitted.labels_.classes)
        watch = TopicWatch.of(fitted, choice.earlier, options, rows, workspace, listener)
        labeller = Labeller.of(fitted, workspace.checkpoint.version)
        if fast and not labeller.says_who:
            from handful.jobs.fast import chunk_size, distilled

            labeller = distilled(labeller, rows, workspace, fast, choice.settings, runner, listener)
            chunk_rows = chunk_size(chunk_rows, labeller)

        job = Job(table, _with_own(rows.fields, own), labeller, workspace)
        plan = job.plan(own.see)
        own_in_input = own if own.in_input else None
        labelling = _labelling(fitted, job)
        taught = Round.since(target, paths, question, labelling, own)
        see = [old.see, *([taught.see] if taught else [])]
        new = Output(job, destination, fitted.labels_, options, own_in_input, see, old.others)
        new.warn_of_taken_names(listener)
        plan.report(table, listener)
        labeller.classifier.announce(plan.distinct - plan.answered)
        _answer(job, plan, runner, chunk_rows, listener)

        results = job.results()
        if review_file:
            cells = LabelCells(fitted.labels_, review_file.format)
            known = [*own.rows, *old.corrected_rows]
            review = Review(options.review or 0, fitted.fields_, cells, fitted.pick, known)
            results = review.watch(results)
        if audit_file:
            seed = labeller.fingerprint
            audit = Audit(options.audit or 0, table, job.fields, seed, own, audit_file)
            results = audit.watch(results)
        with old.drafting(destination, new.added, labelling) as draft:
            tally = new.write(draft, results)
        afterwards(job, labelling)
        tally.report(table, str(target or "standard output"), listener)
        if taught:
            taught.report(listener)
        if review_file:
            review.write(review_file, workspace, listener)
        if audit_file:
            audit.write(target, question, workspace, listener)
        tally.new_topics = watch.report(new_file) if watch else []
    return tally


def _rows(table: Table, choice: Choice, options: OutputOptions, listener: Listener) -> InputRows:
    """A text such as "none" is an answer where it is the name of a class."""
    names = {folded(str(label)) for label in choice.classes}
    fields = AnswerFields.of(
        text_fields(table, choice.columns, listener),
        keeps_all=options.label_non_answers,
        stands=lambda row: folded(text_of(row)) in names,
    )
    return InputRows(table, fields)


def _with_own(fields: AnswerFields, own: OwnLabels) -> AnswerFields:
    """A text that a person has labelled is an answer too."""
    return replace(fields, stands=lambda row: fields.stands(row) or own.has(row))


def _labelling(classifier: "Classifier", job: Job) -> Labelling:
    """A model in a folder goes by the folder's name alone, as a report is sent to others."""
    labels, saved = classifier.labels_, classifier.saved()
    names = list(map(as_text, labels.classes))
    models = filter(None, [saved.model.name, *saved.encoders])
    return Labelling(
        dict(zip_longest(names, labels.descriptions, fillvalue="")),
        labels.kind,
        None if labels.other is None else names[labels.other],
        list(job.fields.columns.values()),
        [Path(name).name if Path(name).is_absolute() else name for name in models],
        job.labeller.says_who,
        len(classifier.examples_),
        __version__,
    )


def _answer(job: Job, plan: Plan, runner: Dispatch, chunk_rows: int, listener: Listener) -> None:
    if waiting := plan.distinct - plan.answered:
        chunks = advising(job.run(runner, chunk_rows), waiting, job.labeller, listener)
        for done in accumulate(chunks, initial=plan.answered):
            listener.progress("Labelling", done, plan.distinct, "texts")
