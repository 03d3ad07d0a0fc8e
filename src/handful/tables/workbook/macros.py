"""Changing between xlsx and xlsm. Excel refuses a file whose content does not fit its suffix."""

import warnings

from handful.core.errors import HandfulError, HandfulWarning
from handful.tables.workbook.package import Package, add_child, links_part, resolve

TYPES_PART = "[content_types].xml"
WORKBOOK_TYPES = {
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml",
    ".xlsm": "application/vnd.ms-excel.sheet.macroEnabled.main+xml",
}


def match_suffix(package: Package, suffix: str) -> None:
    """Convert the workbook to the kind that `suffix` names. Any other suffix changes nothing."""
    if suffix not in WORKBOOK_TYPES:
        return
    if suffix == ".xlsx":
        _drop_macros(package)
    if WORKBOOK_TYPES[suffix] not in package.read(TYPES_PART).xpath("*/@ContentType"):
        _drop_type(package, package.workbook)
        name = f"/{package.parts[package.workbook].filename}"
        types = package.edit(TYPES_PART)
        add_child(types, "Override", PartName=name, ContentType=WORKBOOK_TYPES[suffix])


def _drop_macros(package: Package) -> None:
    workbook = package.workbook
    if package.related(workbook, "xlMacrosheet") or package.related(workbook, "xlIntlMacrosheet"):
        raise HandfulError("An xlsx file cannot hold macro sheets. Name the output .xlsm.")
    for project in package.related(workbook, "vbaProject"):
        signatures = [resolve(project, link) for link in package.links(project)]
        for part in (project, links_part(project), *signatures):
            package.parts.pop(part, None)
            _drop_type(package, part)
        links = package.edit(links_part(workbook))
        links[:] = [link for link in links if resolve(workbook, link) != project]
        message = "An xlsx file cannot hold macros. To keep them, name the output .xlsm."
        warnings.warn(message, HandfulWarning, stacklevel=2)


def _drop_type(package: Package, part: str) -> None:
    types = package.edit(TYPES_PART)
    types[:] = [entry for entry in types if entry.get("PartName", "").lower() != f"/{part}"]
