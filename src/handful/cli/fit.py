"""`handful fit`: fit a classifier once, to use it many times."""

from pathlib import Path
from typing import Any

import click

from handful.cli.console import Console, say
from handful.cli.headings import CommandWithHeadings, Heading
from handful.cli.options import classifier_options, fast_options
from handful.cli.table_options import TABLE, column_options, layout_options
from handful.core.errors import HandfulError
from handful.jobs.fit_folder import fit_to_folder
from handful.jobs.options import Fast
from handful.jobs.paths import check_folder
from handful.jobs.sources import Columns
from handful.tables import Layout


@click.command(
    cls=CommandWithHeadings, short_help="Fit a classifier on labelled examples, and save it."
)
@click.argument("paths", metavar="[EXAMPLES]...", nargs=-1, type=TABLE)
@Heading.EVERYDAY.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to save it in.",
)
@Heading.METHOD.option(
    "--unlabelled", type=TABLE, help="The rows that it will label, or a sample of them."
)
@fast_options(
    "Also train a small model on --unlabelled. It then answers alone, unless --agreement is given.",
    can_defer=False,
)
@column_options
@classifier_options()
@layout_options()
@layout_options("unlabelled")
def command(
    paths: tuple[Path, ...],
    output: Path,
    unlabelled: Path | None,
    fast: Fast | None,
    columns: Columns,
    settings: dict[str, Any],
    layout: Layout,
    unlabelled_layout: Layout,
) -> None:
    """Fit a classifier on the labelled rows of EXAMPLES, or on class names alone, and save it.

    Use it with `handful label --classifier`, `handful serve` or `handful.load`.
    """
    if fast and not unlabelled:
        raise HandfulError("--fast needs rows to learn from. Give them as --unlabelled FILE.")
    check_folder(output)
    rows = (unlabelled, unlabelled_layout) if unlabelled else None
    with Console() as console:
        fit_to_folder(paths, layout, columns, settings, rows, output, console, fast)
    say(f"Saved the classifier in {output}.")
