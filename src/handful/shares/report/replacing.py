"""Telling a workbook that is only an earlier report from one that holds somebody's work."""

from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from handful.core.errors import HandfulError

AUTHOR = "handful"


def check_replaceable(workbook: Path) -> None:
    """A spreadsheet program notes the time whenever it saves a file."""
    if not workbook.is_file() or not workbook.stat().st_size:
        return
    with suppress(BadZipFile, KeyError, ElementTree.ParseError), ZipFile(workbook) as package:
        facts = ElementTree.fromstring(package.read("docProps/core.xml"))
        is_unedited = facts.findtext("{*}created") == facts.findtext("{*}modified")
        if is_unedited and facts.findtext("{*}creator") == AUTHOR:
            return
    raise HandfulError(
        f"{workbook} is no report as handful wrote it, and may hold a person's work, so it is not "
        "replaced. Give the report another name, or delete the file."
    )
