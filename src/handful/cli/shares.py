"""`handful shares`: what share of a labelled file each class is."""

from pathlib import Path
from typing import Any

import click

from handful.cli.console import say
from handful.cli.headings import CommandWithHeadings, Heading
from handful.cli.reports import check_report, json_option, print_result, report_option
from handful.cli.table_options import TABLE, layout_options
from handful.cli.values import Number
from handful.shares import as_text, estimate_shares, write_report
from handful.shares.figures import WIDTH
from handful.tables import Layout
from handful.tables.class_list import read_class_list


@click.command(
    cls=CommandWithHeadings, short_help="Estimate each class's share of a labelled file."
)
@click.argument("outputs", metavar="OUTPUT...", nargs=-1, required=True, type=TABLE)
@Heading.EVERYDAY.option(
    "--audit",
    multiple=True,
    type=TABLE,
    help="The file from `handful label --audit N`, filled in. Repeat it for each OUTPUT.",
)
@Heading.EVERYDAY.option(
    "--column", metavar="QUESTION", help="The question to estimate, if OUTPUT answers several."
)
@Heading.EVERYDAY.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Also give the figures for each value or period of this column. Repeat it to cross two.",
)
@Heading.EVERYDAY.option(
    "--precision",
    type=float,
    metavar="SHARE",
    help="Find the confidence from which labels are this often right, such as 0.95.",
)
@Heading.OUTPUT.option(
    "--width",
    type=Number(0, 100, min_open=True),
    default=100 * WIDTH,
    metavar="POINTS",
    help=f"Say how many more audited rows would reach this width.  [default: {100 * WIDTH:g}]",
)
@Heading.READING.option(
    "--multi-label/--single-label",
    default=None,
    help="Whether a row may have several labels, where OUTPUT leaves that open.",
)
@Heading.READING.option(
    "--ordered", is_flag=True, help="The classes run from lowest to highest, as they are named."
)
@Heading.READING.option(
    "--text-column",
    "text_columns",
    multiple=True,
    metavar="NAME",
    help="The column that the report quotes. Repeat it for several.",
)
@Heading.READING.option(
    "--classes",
    "class_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table of the classes' names and descriptions, for the report.",
)
@Heading.READING.option(
    "--class",
    "classes",
    multiple=True,
    metavar="NAME",
    help="A class that the model gave to no row. Repeat it for all, to set their order.",
)
@json_option
@report_option("Also write the report, as a workbook or a web page.", "FILE.xlsx|FILE.html")
@layout_options()
@layout_options("audit")
@layout_options("classes")
def command(
    outputs: tuple[Path, ...],
    audit: tuple[Path, ...],
    width: float,
    classes: tuple[str, ...],
    class_file: Path | None,
    classes_layout: Layout,
    as_json: bool,
    report: str | None,
    **flags: Any,
) -> None:
    """Estimate each class's share of OUTPUT, a file from `handful label`, and the labels' accuracy.

    With --audit, the figures are corrected for the model's mistakes and have 95% intervals.
    Without it they are plain counts, which may be far off. Give several outputs, oldest first,
    to see what has changed.
    """
    sources = [*outputs, *audit, *filter(None, [class_file])]
    target = check_report(report, sources, may_be_workbook=True)
    described = dict(read_class_list(class_file, classes_layout).classes) if class_file else {}
    described |= {name: "" for name in classes if name not in described}
    shares = estimate_shares(outputs, audit, width=width / 100, classes=described, **flags)
    print_result(shares.to_dict() if as_json else as_text(shares))
    if target:
        write_report(shares, target)
        say(f"Wrote the report to {target}.")
