"""`handful eval`: how far to trust a classifier on your own labels."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from handful.cli.console import Console
from handful.cli.headings import CommandWithHeadings, Heading
from handful.cli.options import classifier_options
from handful.cli.reports import check_report, json_option, print_result, report_option, write_report
from handful.cli.suspects import SuspectsFile
from handful.cli.table_options import TABLE, column_options, layout_options
from handful.cli.values import NEW_FILE
from handful.core.errors import HandfulError
from handful.jobs.advice import state_cost
from handful.jobs.fitting import UNLABELLED_ROWS, new_classifier, read_persons_examples
from handful.jobs.job import sample_rows
from handful.jobs.old_output import OldOutput
from handful.jobs.sources import Columns, read_examples, read_table, text_fields
from handful.jobs.training_set import read_training_set
from handful.shares.draw import DRAW, Ticket
from handful.tables import Examples, Layout, open_table
from handful.tables.cells import is_blank
from handful.tables.names import SUGGESTED

FOLDS = 5


@click.command(
    cls=CommandWithHeadings, short_help="Measure accuracy on labelled rows, beside other methods."
)
@click.argument("paths", metavar="[EXAMPLES]...", nargs=-1, type=TABLE)
@Heading.EVERYDAY.option(
    "--test", type=TABLE, help="Labelled rows to judge, in place of cross-validation."
)
@Heading.METHOD.option(
    "--folds",
    type=click.IntRange(min=2),
    metavar="N",
    help=f"Of cross-validation.  [default: {FOLDS}]",
)
@Heading.METHOD.option(
    "--unlabelled", type=TABLE, help="The rows that you will label, to learn from as `label` does."
)
@Heading.METHOD.option("--no-compare", is_flag=True, help="Try no other method, which is faster.")
@json_option
@report_option("Also write a page with charts and the rows most likely mislabelled.")
@Heading.EVERYDAY.option(
    "--suspects",
    type=NEW_FILE,
    metavar="FILE",
    help="Also list every doubted label, in a file to fill in and pass back as examples.",
)
@column_options
@classifier_options()
@layout_options()
@layout_options("test")
@layout_options("unlabelled")
def command(
    paths: tuple[Path, ...],
    test: Path | None,
    folds: int | None,
    unlabelled: Path | None,
    no_compare: bool,
    as_json: bool,
    report: str | None,
    suspects: str | None,
    columns: Columns,
    settings: Mapping[str, Any],
    layout: Layout,
    test_layout: Layout,
    unlabelled_layout: Layout,
) -> None:
    """Cross-validate on the labelled rows of EXAMPLES, or fit on them and judge --test.

    With --test and the classes named, EXAMPLES may be left out. The default method, or the one
    that the flags name, is set beside plain in-context learning, ICCD, IDAICL and a baseline with
    no language model.
    """
    if test and folds:
        raise HandfulError("--folds is for cross-validation, which --test replaces. Give only one.")
    if not paths and not (test and settings.get("classes")):
        raise HandfulError(
            "Give a file of EXAMPLES. To judge the classes' names alone, give --class or "
            "--classes, and the labelled rows as --test."
        )
    sources = [*paths, *filter(None, [test, unlabelled])]
    page = check_report(report, sources)
    suspects_file = None if suspects is None else SuspectsFile(suspects, sources)
    columns, console = columns.for_settings(settings), Console()
    sheets = [read_table(unlabelled, unlabelled_layout, columns, console)] if unlabelled else []
    examples = Examples([], [], [])
    if test:
        _refuse_guesses(test, columns)
    if paths:
        examples, settings = read_persons_examples(
            paths, layout, columns, settings, sheets, console
        )
    test_set = test and _read_test(test, test_layout, columns, settings, examples, console)
    if test and test_set:
        _refuse_skipped(test, test_layout, columns, test_set)
    rows = [sample_rows(s, text_fields(s, columns, console), UNLABELLED_ROWS) for s in sheets]

    from handful.evaluation import as_html, as_text, evaluate

    state_cost(settings, examples.rows, 0, console)
    with console:
        result = evaluate(
            new_classifier(settings),
            (*examples[:3], _review_places(paths)),
            (*test_set[:3], _review_places([test])) if test and test_set else None,
            unlabelled=next(filter(None, rows), None),
            folds=folds or FOLDS,
            compare=not no_compare,
            progress=lambda _, done, total: console.progress("Judging", done, total, "answers"),
        )
    print_result(result.to_dict() if as_json else as_text(result))
    if page:
        write_report(page, as_html(result))
    if suspects_file:
        suspects_file.write(result, columns.fields, are_examples=not test)


def _read_test(
    path: Path,
    layout: Layout,
    columns: Columns,
    settings: Mapping[str, Any],
    examples: Examples,
    console: Console,
) -> Examples:
    """The test rows, with each label spelt as its class is."""
    if settings.get("classes"):
        return read_training_set(
            [path], layout, columns, settings, listener=console, keep_conflicts=True
        )[0]
    sets = examples.labels if columns.several_labels else [examples.labels]
    labels = [label for labels in sets for label in labels]
    classes = list(dict.fromkeys([*labels, *filter(None, [settings.get("other")])]))
    return read_examples([path], layout, columns, classes=classes, listener=console)


def _refuse_guesses(path: Path, columns: Columns) -> None:
    if OldOutput(path).offers_guesses(columns.label):
        raise HandfulError(
            f"{path}: these labels are the model's own guesses. If you have checked every row, "
            "rename their column to 'label'. Otherwise draw an audit, with `handful label --audit`."
        )


def _refuse_skipped(path: Path, layout: Layout, columns: Columns, found: Examples) -> None:
    """An audit may stop early, but its hard rows must not be left out."""
    if not path.is_file():
        return
    table, labelled = read_table(path, layout, columns), set(found.places)
    drawn = [(str(r.cells[DRAW]), table.place(r)) for r in table if r.cells.get(DRAW)]
    order = [place for ticket, place in sorted(drawn) if Ticket.parse(ticket)]
    if skipped := [place for place in order[: len(labelled)] if place not in labelled]:
        raise HandfulError(
            f"{skipped[0]}: this row of the audit was skipped. Leaving out hard rows would flatter "
            "the accuracy. Label them, or use `handful shares --audit`, which allows for them."
        )


def _review_places(paths: Sequence[Path]) -> set[str]:
    """Where the rows are that `label --review` wrote, which have the model's suggestion."""
    places: set[str] = set()
    for path in filter(Path.is_file, paths):
        with suppress(HandfulError):  # a review file needs no flags to be read
            if SUGGESTED in (table := open_table(path)).columns:
                places |= {table.place(r) for r in table if not is_blank(r.cells.get(SUGGESTED))}
    return places
