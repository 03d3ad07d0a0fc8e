"""What `handful shares` found."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from handful.shares.acceptance import Acceptance
from handful.shares.changes import Change
from handful.shares.classes import Classes
from handful.shares.figures import Estimate, Figures
from handful.shares.grouping import Key, Timeline
from handful.shares.output import AuditedOutput

Breakdowns = Mapping[Key, Mapping[Key, Figures]]  # by the columns, and then by their values


@dataclass(frozen=True)
class Shares:
    classes: list[str]
    multi_label: bool
    overall: Figures
    by: str | None  # the column that the groups are the values of
    groups: dict[str, Figures]
    width: float  # that `more_rows` would reach
    notes: list[str]
    also_by: dict[str, dict[str, Figures]] = field(default_factory=dict)  # any further columns
    crossed: Breakdowns = field(default_factory=dict)  # each two of the columns
    timelines: dict[str, Timeline] = field(default_factory=dict)  # of the columns of dates
    at_least: dict[str, Estimate] = field(default_factory=dict)  # ordered: a class and all higher
    acceptance: Acceptance | None = None  # if a precision was asked for
    parents: "Shares | None" = None  # the same figures for the upper of two levels
    earlier: list["Shares"] = field(default_factory=list)  # of the outputs before this one
    changes: dict[str, Change] = field(default_factory=dict)  # since the last of those
    output: AuditedOutput | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, classes: Classes, overall: Figures, groups: Breakdowns, width: float) -> "Shares":
        bare = cls(classes.names, classes.multi_label, overall, None, {}, width, [])
        return bare.with_figures(overall, groups)

    def with_figures(self, overall: Figures, groups: Breakdowns) -> "Shares":
        single = {
            columns[0]: {name: figures for (name,), figures in found.items()}
            for columns, found in groups.items()
            if len(columns) == 1
        }
        by = next(iter(single), None)
        first = {} if by is None else single.pop(by)
        crossed = {columns: found for columns, found in groups.items() if len(columns) > 1}
        return replace(self, overall=overall, by=by, groups=first, also_by=single, crossed=crossed)

    @property
    def name(self) -> str:
        return self.output.title if self.output else "the sheet"

    @property
    def levels(self) -> dict[str, "Shares"]:
        """Under a heading for each, the upper level first."""
        return ({"Parent": self.parents} if self.parents else {}) | {"Class": self}

    @property
    def groups_by_column(self) -> dict[str, dict[str, Figures]]:
        return {} if self.by is None else {self.by: self.groups} | self.also_by

    @property
    def breakdowns(self) -> Breakdowns:
        """The groups of each column, and then of each two crossed."""
        single: dict[Key, Mapping[Key, Figures]] = {
            (column,): {(name,): figures for name, figures in groups.items()}
            for column, groups in self.groups_by_column.items()
        }
        return {**single, **self.crossed}

    @property
    def shares(self) -> dict[str, Estimate]:
        return dict(zip(self.classes, self.overall.shares, strict=True))

    @property
    def accuracy(self) -> Estimate:
        return self.overall.accuracy

    @property
    def all_notes(self) -> list[str]:
        """Of several outputs, each note is given once, with the names of those that it is about."""
        outputs = [*self.earlier, self]
        about: dict[str, list[str]] = {}
        for output in outputs:
            for note in output.notes:
                about.setdefault(note, []).append(output.name)
        return [
            note if len(names) == len(outputs) else f"For {', '.join(names)}: {note}"
            for note, names in about.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        found = self._by_name(self.overall) | {
            "width": self.width,
            "multi_label": self.multi_label,
            "by": self.by,
            "groups": self._groups(self.groups),
            "also_by": {column: self._groups(groups) for column, groups in self.also_by.items()},
            "notes": self.all_notes,
        }
        more = {
            "crossed": [self._crossed(*pair) for pair in self.crossed.items()],
            "periods": {column: timeline.unit for column, timeline in self.timelines.items()},
            "at_least": {name: asdict(share) for name, share in self.at_least.items()},
            "precision": self.acceptance and asdict(self.acceptance),
            "parents": self.parents and self.parents.to_dict(),
        }
        return found | {key: value for key, value in more.items() if value} | self._changes()

    def _changes(self) -> dict[str, Any]:
        if not self.earlier:
            return {}
        outputs = [*self.earlier, replace(self, earlier=[], parents=None)]
        return {
            "changes": {name: asdict(change.difference) for name, change in self.changes.items()},
            "real_changes": [name for name, c in self.changes.items() if c.finding == "real"],
            "outputs": [{"output": output.name} | output.to_dict() for output in outputs],
        }

    def _groups(self, groups: Mapping[str, Figures]) -> dict[str, Any]:
        return {name: self._by_name(f) | {"too_small": f.too_small} for name, f in groups.items()}

    def _crossed(self, columns: Key, groups: Mapping[Key, Figures]) -> dict[str, Any]:
        nested: dict[str, dict[str, Figures]] = {}
        for (first, second), figures in groups.items():
            nested.setdefault(first, {})[second] = figures
        return {"by": list(columns), "groups": {k: self._groups(v) for k, v in nested.items()}}

    def _by_name(self, figures: Figures) -> dict[str, Any]:
        found = asdict(figures)
        for key in ("shares", "counted"):
            found[key] = dict(zip(self.classes, found[key], strict=True))
        return found
