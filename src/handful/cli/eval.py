"""`handful eval`: how far to trust a classifier on your own labels."""

import json
import os
from pathlib import Path
from typing import Any

import click

from handful.cli.console import Console, say
from handful.cli.options import classifier_options
from handful.cli.table_options import TABLE, column_options, layout_options
from handful.core.errors import HandfulError
from handful.jobs import open_workspace
from handful.jobs.sources import Columns, check_paths, read_examples
from handful.tables import Layout

FOLDS = 5


@click.command(short_help="Measure accuracy on labelled rows, beside other methods.")
@click.argument("paths", metavar="EXAMPLES...", nargs=-1, required=True, type=TABLE)
@click.option("--test", type=TABLE, help="Labelled rows to judge, in place of cross-validation.")
@click.option("--folds", type=click.IntRange(min=2), metavar="N", help=f"[default: {FOLDS}]")
@click.option("--no-compare", is_flag=True, help="Try no other method, which is faster.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of tables.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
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
    report: Path | None,
    columns: Columns,
    settings: dict[str, Any],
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
    if report:
        _check_report(report)
    columns = columns.for_template(settings.get("template"))
    console = Console()
    examples = read_examples(paths, layout, columns, listener=console)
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
    click.echo(json.dumps(result.to_dict()) if as_json else as_text(result))
    for note in result.notes if as_json else ():
        say(f"Note: {note}")  # a person may never read the JSON
    if report:
        with open_workspace(report) as workspace, workspace.drafting(report) as draft:
            draft.write_text(as_html(result), encoding="utf-8", errors="replace")
        say(f"Wrote the report to {report}.")


def _check_report(report: Path) -> None:
    """Refuse a report that cannot be written before the evaluation is run."""
    if report.suffix.lower() not in (".html", ".htm"):
        raise HandfulError(f"The report is a web page, so end its name in .html, not {report}.")
    folder = next(parent for parent in report.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise HandfulError(f"Cannot write in {folder}. Give --report another folder.")
