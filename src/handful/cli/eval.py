"""`handful eval`: how far to trust a classifier on your own labels."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from handful.cli.console import Console, say, show
from handful.cli.headings import CommandWithHeadings, Heading
from handful.cli.options import classifier_options
from handful.cli.table_options import TABLE, column_options, layout_options
from handful.cli.values import NEW_FILE
from handful.core.errors import HandfulError
from handful.jobs import open_workspace
from handful.jobs.paths import check_paths
from handful.jobs.sources import Columns, read_examples
from handful.jobs.training_set import read_training_set
from handful.tables import Layout

FOLDS = 5


@click.command(
    cls=CommandWithHeadings, short_help="Measure accuracy on labelled rows, beside other methods."
)
@click.argument("paths", metavar="EXAMPLES...", nargs=-1, required=True, type=TABLE)
@Heading.EVERYDAY.option(
    "--test", type=TABLE, help="Labelled rows to judge, in place of cross-validation."
)
@Heading.METHOD.option(
    "--folds",
    type=click.IntRange(min=2),
    metavar="N",
    help=f"Of cross-validation.  [default: {FOLDS}]",
)
@Heading.METHOD.option("--no-compare", is_flag=True, help="Try no other method, which is faster.")
@Heading.OUTPUT.option("--json", "as_json", is_flag=True, help="Print JSON in place of tables.")
@Heading.EVERYDAY.option(
    "--report",
    type=NEW_FILE,
    metavar="FILE.html",
    help="Also write a page with charts and the rows most likely mislabelled.",
)
@column_options
@classifier_options()
@layout_options()
@layout_options("test")
def command(
    paths: tuple[Path, ...],
    test: Path | None,
    folds: int | None,
    no_compare: bool,
    as_json: bool,
    report: str | None,
    columns: Columns,
    settings: Mapping[str, Any],
    layout: Layout,
    test_layout: Layout,
) -> None:
    """Cross-validate on the labelled rows of EXAMPLES, or fit on them and judge --test.

    The default method, or the one that the flags name, is set beside plain in-context learning,
    ICCD, IDAICL and a baseline with no language model.
    """
    if test and folds:
        raise HandfulError("--folds is for cross-validation, which --test replaces. Give only one.")
    check_paths([*paths, *filter(None, [test])], report, "--report")
    page = None if report is None else Path(report)
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise HandfulError(f"The report is a web page, so end its name in .html, not {page}.")
    if sys.stdout is None and page is None:
        raise HandfulError("Standard output is closed. Open it, or name a file with --report.")
    columns = columns.for_template(settings.get("template"))
    console = Console()
    examples, settings = read_training_set(paths, layout, columns, settings, listener=console)
    classes = list(dict.fromkeys(examples.labels))
    held_out = None
    if test:
        held_out = read_examples([test], test_layout, columns, classes=classes, listener=console)

    from handful.classifier import FewShotClassifier
    from handful.evaluation import as_html, as_text, evaluate

    with console:
        result = evaluate(
            FewShotClassifier(**settings),
            examples,
            held_out,
            folds=folds or FOLDS,
            compare=not no_compare,
            progress=lambda _, done, total: console.progress("Judging", done, total, "answers"),
        )
    show(json.dumps(result.to_dict()) if as_json else as_text(result))
    for note in result.notes if as_json else ():
        say(f"Note: {note}")  # a person may never read the JSON
    if page:
        with open_workspace(page) as workspace, workspace.drafting(page) as draft:
            draft.write_text(as_html(result), encoding="utf-8", errors="replace")
        say(f"Wrote the report to {report}.")
