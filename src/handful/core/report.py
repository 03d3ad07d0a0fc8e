"""What the commands' reports share: figures as text, tables for a terminal, and the web page."""

import textwrap
from typing import Any, Protocol

from handful.core.printable import printable

Grid = list[list[str]]  # the header, then the rows

WIDTH = 100
NONE = "-"


class Interval(Protocol):
    @property
    def value(self) -> float | None: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...


def percent(share: float | None, sign: str = "") -> str:
    return NONE if share is None else f"{100 * share:{sign}.1f}"


def interval(estimate: Interval | None, sign: str = "") -> str:
    if estimate is None or estimate.value is None:
        return NONE
    value, low, high = (percent(x, sign) for x in (estimate.value, estimate.low, estimate.high))
    return f"{value} [{low}, {high}]"


def paragraph(text: str) -> str:
    return textwrap.fill(printable(text), WIDTH, break_on_hyphens=False)


def aligned(grid: Grid) -> str:
    grid = [list(map(printable, row)) for row in grid]
    first, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
    return "\n".join(
        "   ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in grid
    )


def render(package: str, **values: Any) -> str:
    """Fill the package's `page.html.jinja`, which extends `report.html.jinja` in this folder."""
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined  # slow to import

    loader = ChoiceLoader([PackageLoader(name, "") for name in (package, "handful.core")])
    # Rows and labels are users' text, so nothing is ever marked safe.
    jinja = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters["percent"] = "{:.0%}".format
    return jinja.get_template("page.html.jinja").render(values)
