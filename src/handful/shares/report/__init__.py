"""The report on a sheet. `content.py` says what is in it, once, and two writers lay that out."""

import os
from pathlib import Path

from handful.core import atomic
from handful.core.errors import HandfulError
from handful.shares.report.page import as_html
from handful.shares.report.replacing import check_replaceable
from handful.shares.result import Shares

__all__ = ["as_html", "check_replaceable", "write_report"]


def write_report(shares: Shares, path: str | os.PathLike[str]) -> None:
    """Write a workbook or a web page, by the path's extension.

    It holds the rows' texts, so whoever cannot read an output cannot read it.
    """
    target = Path(path)
    if is_workbook := target.suffix.lower() == ".xlsx":
        check_replaceable(target)
    elif target.suffix.lower() not in (".html", ".htm"):
        raise HandfulError(f"End the report's name in .html or .xlsx, not {target}.")
    files = (found.output.table.file.path for found in (*shares.earlier, shares) if found.output)
    like = min((file.stat() for file in files), key=lambda s: s.st_mode & 0o044, default=None)
    try:
        with atomic.writing(target, like=like) as draft:
            (_write_workbook if is_workbook else _write_page)(shares, draft)
    except OSError as error:
        raise HandfulError(
            f"Cannot write {target}: {error.strerror or error}. Free some space or check the "
            "permissions."
        ) from error


def _write_workbook(shares: Shares, path: Path) -> None:
    from handful.shares.report.workbook import write_workbook  # xlsxwriter is slow to import

    write_workbook(shares, path)


def _write_page(shares: Shares, path: Path) -> None:
    path.write_text(as_html(shares), encoding="utf-8", errors="replace")
