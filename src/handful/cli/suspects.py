"""`eval --suspects`: the doubted labels, as a file to fill in and pass back as examples."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handful.cli.console import say
from handful.core.errors import counted
from handful.core.rows import LABEL
from handful.jobs.label_cells import DECIMALS, HOLD_LISTS
from handful.jobs.paths import check_paths
from handful.jobs.workspace import most_private, open_workspace
from handful.tables import FORMATS, Column, label_sets, output_format
from handful.tables.formulas import DELIMITED, guarded
from handful.tables.names import CONFIDENCE, ROW, SUGGESTED, unused

if TYPE_CHECKING:
    from handful.evaluation import Evaluation
    from handful.evaluation.suspects import Suspect


class SuspectsFile:
    """Its `label` is empty, since a proposal that nobody checked must not become an example."""

    def __init__(self, name: str, sources: Sequence[Path]) -> None:
        """Refuses a file that cannot be written, or that a person has filled in."""
        check_paths(sources, name, "--suspects")
        self._path, self._sources = Path(name), sources
        self._format = output_format(self._path, None, "csv")

    def write(self, evaluation: "Evaluation", fields: Sequence[str], are_examples: bool) -> None:
        from handful.evaluation.suspects import strongest

        doubts = evaluation.doubts
        first = [unused(name, fields) for name in (ROW, "file")]
        last = [unused(name, fields) for name in ("given", SUGGESTED, CONFIDENCE, LABEL)]
        names = [self._cell(name) for name in (*first, *fields, *last)]
        lines = [dict(zip(names, self._line(doubt), strict=True)) for doubt in doubts]
        columns = {n: Column({type(line[n]) for line in lines} - {type(None)}) for n in names}
        with open_workspace(self._path) as workspace:
            workspace.source = most_private(p.stat() for p in self._sources if p.is_file())
            with workspace.drafting(self._path) as draft:
                FORMATS[self._format].write(draft, columns, lines)
        if not doubts:
            say(f"The model doubts none of the labels, so {self._path} lists none.")
            return
        strong = f", and {len(strongest(doubts)):,} of them strongly" * bool(strongest(doubts))
        step = f"then add it after your other examples: --examples {shlex.quote(str(self._path))}"
        say(
            f"The model doubts {counted(len(doubts), 'label')}{strong}. They are in {self._path}, "
            f"likeliest mistake first. Where one is wrong, fill in its 'label', "
            f"{step if are_examples else 'and correct the test file.'}"
        )

    def _line(self, doubt: "Suspect") -> list[Any]:
        file, _, line = doubt.place.rpartition(", ")
        cells = [int(line.split()[-1]), file, *doubt.fields.values(), doubt.label, doubt.predicted]
        return [*map(self._cell, cells), round(doubt.confidence, DECIMALS), None]

    def _cell(self, value: Any) -> Any:
        if isinstance(value, list) and self._format not in HOLD_LISTS:
            value = label_sets.format(value)
        return guarded(value) if self._format in DELIMITED else value
