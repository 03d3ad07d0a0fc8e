"""How a command hands over a result: as tables, as JSON, and as a web page."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from handful.cli.console import say, show
from handful.cli.headings import Heading
from handful.cli.values import NEW_FILE
from handful.core.errors import HandfulError
from handful.jobs.paths import check_paths
from handful.jobs.workspace import open_workspace
from handful.shares.report import check_replaceable

json_option = Heading.OUTPUT.option(
    "--json", "as_json", is_flag=True, help="Print JSON in place of tables."
)


def report_option(help: str, metavar: str = "FILE.html") -> Callable[..., Any]:
    return Heading.EVERYDAY.option("--report", type=NEW_FILE, metavar=metavar, help=help)


def check_report(
    report: str | None, sources: Sequence[Path], may_be_workbook: bool = False
) -> Path | None:
    """The report's path, if one was asked for. Also refuses a closed stdout with no report."""
    page = None if report is None else Path(report)
    is_workbook = may_be_workbook and page is not None and page.suffix.lower() == ".xlsx"
    check_paths(sources, report, "--report", guards_labels=not is_workbook)
    if page and is_workbook:
        check_replaceable(page)
    elif page and page.suffix.lower() not in (".html", ".htm"):
        kinds = "a workbook or a web page" if may_be_workbook else "a web page"
        ends = ".html or .xlsx" if may_be_workbook else ".html"
        raise HandfulError(f"The report is {kinds}, so end its name in {ends}, not {page}.")
    if sys.stdout is None and page is None:
        raise HandfulError("Standard output is closed. Open it, or name a file with --report.")
    return page


def print_result(result: str | dict[str, Any]) -> None:
    """Print text as it is, and a dictionary as JSON."""
    if isinstance(result, str):
        show(result)
        return
    show(json.dumps(result))
    for note in result["notes"]:
        say(f"Note: {note}")  # on standard error too, since a program reads the JSON


def write_report(page: Path, html: str) -> None:
    with open_workspace(page) as workspace, workspace.drafting(page) as draft:
        draft.write_text(html, encoding="utf-8", errors="replace")
    say(f"Wrote the report to {page}.")
