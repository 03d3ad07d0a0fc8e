"""The report of `handful shares`, with the page's check as its audit."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from handful.core.errors import HandfulError
from handful.shares import Shares, draw_key
from handful.shares.answered import text_of
from handful.shares.audit import fields_of
from handful.shares.files import estimate_outputs
from handful.shares.matching import Drawn
from handful.shares.output import AuditedOutput, ReadingOptions
from handful.tables import Layout
from handful.tables.receipt import Labelling
from handful.teach.consensus import Consensus
from handful.teach.index import StoredRows
from handful.teach.labelling import taught_digest
from handful.teach.project import Setup
from handful.teach.sample import drawn_from

UNCHECKED = (
    "These are plain counts of the labels, and may be far off, because a model's mistakes favour "
    "some classes. For shares with intervals, label about 100 rows under Check."
)


class Snapshot(NamedTuple):
    """A project at one moment."""

    name: str  # of its sheet
    folder: Path
    setup: Setup
    consensus: Consensus

    @property
    def can_report(self) -> bool:
        """Whether its sheet is labelled. Since then, rows may only have been checked."""
        made = (self.setup.labelled or {}).get("report")
        return (
            made is not None
            and made["taught"] == taught_digest(self.setup, self.consensus)
            and all((self.folder / made[file]).exists() for file in ("answers", "rows"))
        )


class CheckedOutput(AuditedOutput):
    """The model's answers for a project's sheet."""

    def __init__(self, project: Snapshot, by: Sequence[str] = ()) -> None:
        made = (project.setup.labelled or {})["report"]
        labelling = Labelling(**made["labelling"])
        options = ReadingOptions(
            made["column"],
            by,
            labelling.kind == "multi",
            classes=labelling.classes,
            text_columns=labelling.text,
            layout=Layout(**made["layout"]),
        )
        super().__init__(project.folder / made["answers"], (), options)
        self._project, self._order = project, StoredRows(project.folder / made["rows"])
        self.labelling = labelling._replace(text=self.labelling.text)

    @property
    def name(self) -> str:
        return self._project.name

    def match(self) -> Drawn:
        """Every copy of a checked text gets its label. The sample is those that were drawn."""
        consensus, text = self._project.consensus, fields_of(self.table, self.labelling.text)
        draws = Counter(drawn_from(self._order.drawn(), consensus).keys)
        labels = {row.key: self._positions(row.names or []) for row in consensus.checked}
        copies: dict[str, list[int]] = defaultdict(list)
        for index, record in enumerate(self.rows.records()):
            key = f"{text_of(record, text):016x}"
            if (key in draws or key in labels) and not self.rows.by_person[index]:
                copies[key].append(index)
        self.audited = {index: labels[key] for key in labels for index in copies[key]}
        sample: dict[int, list[int] | None] = {}
        for key, times in draws.items():
            order = sorted(enumerate(copies[key]), key=lambda c: draw_key(int(key, 16), c[0]))
            sample |= {index: labels.get(key) for _, index in order[:times]}
        return Drawn(range(len(self.rows)), sample, set(sample))

    def _positions(self, names: list[str]) -> list[int]:
        return [found for found in map(self.classes.find, names) if found is not None]


def shares_for_report(
    project: Snapshot, earlier: Snapshot | None, by: Sequence[str], precision: float | None
) -> Shares:
    """With the changes since the `earlier` project, if that has the same classes."""
    if not project.can_report:
        raise HandfulError(
            "The report needs the labelled sheet, up to date. Label the sheet first."
        )
    outputs, notes = [CheckedOutput(project, by)], []
    if earlier and (obstacle := why_not_compared(project, earlier)):
        notes.append(obstacle)
    elif earlier:
        outputs.insert(0, CheckedOutput(earlier))
    found = _for_the_page(estimate_outputs(outputs, precision=precision))
    return replace(
        found, notes=[*found.notes, *notes], earlier=[*map(_for_the_page, found.earlier)]
    )


def why_not_compared(project: Snapshot, earlier: Snapshot) -> str | None:
    if not earlier.can_report:
        return f"It is not compared with {earlier.name}, which has no labelled sheet up to date."
    now, before = project.setup.scheme, earlier.setup.scheme
    if (now.descriptions.keys(), now.several) != (before.descriptions.keys(), before.several):
        return f"It is not compared with {earlier.name}, which has other classes."
    return None


def _for_the_page(shares: Shares) -> Shares:
    """Its notes name no flag, and no file of the project."""
    path = shares.output.table.name if shares.output else shares.name
    notes = (UNCHECKED if "--audit" in n else n.replace(path, shares.name) for n in shares.notes)
    return replace(shares, notes=list(notes))
