"""The kinds of value that several commands' flags take."""

import math
from typing import Any

import click

# Left as text, because `Path` would hide an empty name or a closing slash from the job's check.
NEW_FILE = click.Path(allow_dash=True, dir_okay=False)


class Number(click.FloatRange):
    """click's own range lets NaN through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number
