"""Reading one sheet's XML, a row at a time."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from lxml import etree
from lxml.etree import _Element as Element
from openpyxl.utils import column_index_from_string

from handful.core.errors import HandfulError, listing
from handful.tables.workbook.area import Area
from handful.tables.workbook.package import Package, resolve


class ExcelTable(NamedTuple):
    """A range that was formatted as a table, and has a part of its own."""

    part: str
    area: Area
    has_header: bool  # Google Sheets stores alternating colours as a table without one


class Sheet:
    frame: Element  # the sheet without its rows; set once `rows` has been read to its end

    def __init__(self, package: Package, name: str) -> None:
        entries = package.read(package.workbook).findall("{*}sheets/{*}sheet")
        names = [entry.get("name") for entry in entries]
        if name not in names:
            known = listing(list(map(repr, names)))
            raise HandfulError(f"The workbook has no sheet {name!r}. Its sheets are: {known}.")
        self.package, self.name, self.index = package, name, names.index(name)
        links = {link.get("Id"): link for link in package.links(package.workbook)}
        link_id = entries[self.index].xpath("string(@*[local-name() = 'id'])")
        self.part = resolve(package.workbook, links[link_id])

    @cached_property
    def tables(self) -> list[ExcelTable]:
        roots = {part: self.package.read(part) for part in self.package.related(self.part, "table")}
        return [
            ExcelTable(part, Area.parse(root.attrib["ref"]), root.get("headerRowCount") != "0")
            for part, root in roots.items()
        ]

    def rows(self) -> Iterator[tuple[int, Element]]:
        """Each row with its number. A row is freed when the next one is asked for."""
        number = 0
        with self.package.open(self.part) as stream:
            events = etree.iterparse(stream, tag="{*}row", resolve_entities=False)
            for _, row in events:
                parent = row.getparent()
                if not parent.tag.endswith("}sheetData"):
                    continue  # the position of a button also has an element named row
                previous, number = number, int(row.get("r", number + 1))
                if number <= previous:
                    raise ValueError(f"row {number} follows row {previous}")
                yield number, row
                row.clear(keep_tail=True)
                while row.getprevious() is not None:  # the parser still needs the row itself
                    del parent[0]
        self.frame = events.root
        self.frame.findall("{*}sheetData")[0].clear()


def cells(row: Element, start: int = 1) -> dict[int, Element]:
    """The cells by column. For speed, a row that ends before `start` gives only its last."""
    if len(row) and 0 < (last := _column(row[-1])) < start:
        return {last: row[-1]}
    found, column = {}, 0
    for cell in row.iterchildren("{*}c"):
        column = _column(cell) or column + 1  # with no reference, it follows the one before it
        found[column] = cell
    return found


def _column(cell: Element) -> int:
    letters = (cell.get("r") or "").rstrip("0123456789")
    return column_index_from_string(letters) if letters else 0


def is_filled(cell: Element) -> bool:
    """Whether the cell has a value or a formula, and not only a style."""
    return any(child.text or str(child.tag).endswith("}f") for child in cell.iterdescendants())


def column_span(setting: Element) -> range:
    """The columns that a `col` element sets the width, style or visibility of."""
    return range(int(setting.attrib["min"]), int(setting.attrib["max"]) + 1)
