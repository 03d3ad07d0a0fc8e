"""Fitting a classifier on files, and saving it in a folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handful.core.errors import HandfulError
from handful.core.listener import QUIET, Listener
from handful.core.rows import duplicate_key
from handful.jobs.fitting import UNLABELLED_ROWS, fit_classifier, read_persons_examples
from handful.jobs.job import AnswerFields, InputRows
from handful.jobs.options import Fast
from handful.jobs.paths import check_paths
from handful.jobs.sources import Columns, read_table, text_fields
from handful.jobs.workspace import most_private
from handful.tables import Examples, Layout

if TYPE_CHECKING:
    from handful.estimator import Classifier


def fit_to_folder(
    paths: Sequence[Path],
    layout: Layout,
    columns: Columns,
    settings: Mapping[str, Any],
    unlabelled: tuple[Path, Layout] | None,
    folder: Path,
    listener: Listener = QUIET,
    fast: Fast | None = None,
) -> None:
    """Fit on files of examples, and save. With `fast`, a student learns from `unlabelled` too."""
    check_paths(sources := [*paths, *([unlabelled[0]] if unlabelled else [])])
    if not paths and not settings.get("classes"):
        raise HandfulError(
            "Give a file of examples, or name the classes with --class or --classes."
        )
    columns = columns.for_settings(settings)
    tables = [read_table(*unlabelled, columns, listener)] if unlabelled else []
    examples, settings = read_persons_examples(paths, layout, columns, settings, tables, listener)
    rows = None
    for table in tables:
        rows = InputRows(table, AnswerFields.of(text_fields(table, columns, listener)))
    classifier: Classifier
    if fast and rows:
        classifier = _fit_student(settings, examples, rows, fast, listener)
    else:
        sample = rows.sample(UNLABELLED_ROWS) if rows else []
        classifier = fit_classifier(settings, examples, sample, rows.count if rows else 0, listener)
    from handful.saving.folder import save

    # The folder holds the examples, so it is no more readable than the most private file.
    save(folder, classifier.saved(), most_private(p.stat() for p in sources if p.is_file()))


def _fit_student(
    settings: Mapping[str, Any],
    examples: Examples,
    rows: InputRows,
    options: Fast,
    listener: Listener,
) -> "Classifier":
    from handful.heads.lessons import rows_needed
    from handful.jobs.fast import new_student

    size = options.sample if options.defer is not None else 2 * rows_needed(options.sample)
    sample, student = rows.sample(size), new_student(options, settings)
    student.require_rows(len({*map(duplicate_key, sample)}))
    student.encoder_for(sample)  # now, so that a bad name fails before any labelling
    unlabelled = rows.sample(UNLABELLED_ROWS)
    teacher = fit_classifier(settings, examples, unlabelled, rows.count, listener, fast=options)
    listener.say("The classifier labels a sample of the rows, for the student to learn from.")
    teacher.listener = listener
    student.set_params(teacher=teacher).fit(sample)
    listener.say(student.summary())
    return student
