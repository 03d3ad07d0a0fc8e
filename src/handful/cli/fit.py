"""`handful fit`: fit a classifier once, to use it many times."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from handful.cli.console import progress, say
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
from handful.jobs.job import sample_rows
from handful.tables import Examples, Fields, Layout, Table

if TYPE_CHECKING:
    from handful.classifier import FewShotClassifier

UNLABELLED_ROWS = 500


@click.command(short_help="Fit a classifier on labelled examples, and save it.")
@click.argument("paths", metavar="EXAMPLES...", nargs=-1, required=True, type=TABLE)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to save it in.",
)
@click.option(
    "--unlabelled", type=TABLE, help="Rows without labels, for the methods that learn from them."
)
@column_options
@classifier_options()
@layout_options()
@layout_options("unlabelled")
def command(
    paths: tuple[Path, ...],
    output: Path,
    unlabelled: Path | None,
    columns: Columns,
    settings: dict[str, Any],
    layout: Layout,
    unlabelled_layout: Layout,
) -> None:
    """Fit a classifier on the labelled rows of EXAMPLES, and save it in a folder.

    Use it with `handful label --classifier`, `handful serve` or `FewShotClassifier.load`.
    """
    check_paths([*paths, *filter(None, [unlabelled])])
    columns = columns.for_template(settings.get("template"))
    tables = [read_table(unlabelled, unlabelled_layout, columns)] if unlabelled else []
    examples = read_examples(paths, layout, columns, beside=tables)
    rows = (tables[0], text_fields(tables[0], columns)) if tables else None
    fit_classifier(settings, examples, rows).save(output)
    say(f"Saved the classifier in {output}.")


def fit_classifier(
    settings: dict[str, Any], examples: Examples, unlabelled: tuple[Table, Fields] | None
) -> "FewShotClassifier":
    """Fit with a progress bar, and say what was chosen."""
    from handful.classifier import FewShotClassifier

    classifier = FewShotClassifier(**settings)
    rows = None
    if unlabelled and classifier.wants_unlabelled():
        rows = sample_rows(*unlabelled, UNLABELLED_ROWS) or None
    with _bar() as show:
        classifier.progress = show
        classifier.fit(examples.rows, examples.labels, unlabelled=rows)
    classifier.progress = None
    say(classifier.summary())
    return classifier


@contextmanager
def _bar() -> Iterator[Callable[[int, int], None]]:
    """A bar that appears only if there is something to count, and goes when it is done."""
    bar = None

    def show(done: int, total: int) -> None:
        nonlocal bar
        if bar is None:
            bar = progress(total)
            bar.set_description("Fitting")
            bar.leave = False
        if done < bar.n or total != bar.total:
            bar.reset(total)
        bar.update(done - bar.n)

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()
