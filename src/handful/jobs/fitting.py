"""Getting a classifier for a job: fitted on files of examples, or loaded."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handful.jobs.job import sample_rows
from handful.jobs.listener import QUIET, Listener
from handful.jobs.paths import check_paths
from handful.jobs.sources import Columns, read_table, read_training_set, text_fields
from handful.tables import Examples, Fields, Layout, Table

if TYPE_CHECKING:
    from handful.classifier import FewShotClassifier

UNLABELLED_ROWS = 500


def fit_files(
    paths: Sequence[Path],
    layout: Layout,
    columns: Columns,
    settings: Mapping[str, Any],
    unlabelled: tuple[Path, Layout] | None = None,
    listener: Listener = QUIET,
) -> "FewShotClassifier":
    """Fit on files of examples. `settings` are arguments of `FewShotClassifier`."""
    check_paths([*paths, *([unlabelled[0]] if unlabelled else [])])
    columns = columns.for_template(settings.get("template"))
    tables = [read_table(*unlabelled, columns, listener)] if unlabelled else []
    examples, settings = read_training_set(
        paths, layout, columns, settings, beside=tables, listener=listener
    )
    rows = (tables[0], text_fields(tables[0], columns, listener)) if tables else None
    return fit_classifier(settings, examples, rows, listener)


def fit_classifier(
    settings: Mapping[str, Any],
    examples: Examples,
    unlabelled: tuple[Table, Fields] | None,
    listener: Listener = QUIET,
) -> "FewShotClassifier":
    """Fit, and say what was chosen."""
    from handful.classifier import FewShotClassifier  # imports torch, so only after files are read

    classifier = FewShotClassifier(**settings)
    rows = None
    if unlabelled and classifier.wants_unlabelled():
        rows = sample_rows(*unlabelled, UNLABELLED_ROWS) or None
    classifier.progress = lambda done, total: listener.progress("Fitting", done, total)
    classifier.fit(examples.rows, examples.labels, unlabelled=rows)
    classifier.progress = None
    listener.say(classifier.summary())
    return classifier


def load_classifier(
    folder: Path, settings: Mapping[str, Any], listener: Listener = QUIET
) -> "FewShotClassifier":
    """Open a saved classifier, and say what it is."""
    from handful.classifier import FewShotClassifier

    classifier = FewShotClassifier.load(folder, **settings)
    listener.say(classifier.summary())
    return classifier
