"""What the log of everybody's answers amounts to, in terms of today's classes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Self

from handful.teach.codebook import Codebook, Obstacle
from handful.teach.items import Texts

Purpose = Literal["teach", "check", "example"]  # an example comes from a file, and teaches too
Manner = Literal[
    "plain",
    "blind",  # for a random row, with no word from the model or from another coder
    "removal",  # of the coder's own label. A mere skip removes none.
    "settlement",  # it takes the place of all earlier answers
]


class Coding(NamedTuple):
    """One person's answer for one text."""

    texts: Texts
    purpose: Purpose
    classes: list[int] | None  # their ids; None if the row was skipped
    coder: str = ""
    manner: Manner = "plain"
    id: int = 0  # rises through the log


@dataclass(frozen=True)
class CodedRow:
    """All the answers for one text. Two are equal if they teach the same."""

    key: str
    texts: Texts
    names: list[str] | None  # the label that its coders agree on
    is_check: bool  # once drawn for the check, a row never teaches
    votes: dict[str, list[str]] = field(compare=False)  # each coder's label
    set_aside: list[Obstacle] = field(compare=False)  # for each label that does not hold now
    undivided: dict[str, list[int]] = field(compare=False)  # each coder's, if of a split class
    log: list[Coding] = field(compare=False)

    @classmethod
    def of(cls, key: str, log: list[Coding], codebook: Codebook) -> Self:
        given: dict[str, Coding] = {}
        for coding in log:
            if coding.classes is not None or coding.manner == "removal":
                kept = () if coding.manner == "settlement" else given.values()
                given = {c.coder: c for c in kept if c.purpose != "example"}
                given[coding.coder] = coding
        labels = {coder: c.classes for coder, c in given.items() if c.classes is not None}
        votes = {c: n for c, ids in labels.items() if (n := codebook.names(ids)) is not None}
        obstacles = (codebook.obstacle(labels[coder]) for coder in labels.keys() - votes.keys())
        is_agreed = len(set(map(tuple, votes.values()))) == 1
        names = next(iter(votes.values())) if is_agreed else None
        undivided = {coder: ids for coder, ids in labels.items() if codebook.split_in(ids)}
        if names is not None and not all(_fits(names, x, codebook) for x in undivided.values()):
            names = None  # a split ends no conflict
        is_check = any(coding.purpose == "check" for coding in log)
        set_aside = [obstacle for obstacle in obstacles if obstacle is not None]
        return cls(key, log[0].texts, names, is_check, votes, set_aside, undivided, log)

    @property
    def is_conflict(self) -> bool:
        return self.names is None and bool(self.votes)

    @property
    def is_skipped(self) -> bool:
        return not self.votes and self.log[-1].classes is None

    def version(self, coder: str | None) -> int:
        """Names what a new answer from this coder would replace. None is for a settlement."""
        replaced = (
            c.id
            for c in self.log
            if coder in (None, c.coder) or c.purpose == "example" or c.manner == "settlement"
        )
        return max(replaced, default=0)

    def awaits(self, coder: str) -> bool:
        """Whether one other person has labelled it blind, and nobody else has answered."""
        first, *others = {coding.coder for coding in self.log}
        is_blind = any(c.manner == "blind" and c.classes is not None for c in self.log)
        return is_blind and bool(self.votes) and first != coder and not others


def _fits(names: list[str], ids: list[int], codebook: Codebook) -> bool:
    """Whether a label of today says the same as one from before a split, in more detail."""
    kept = all(codebook.within([i]).intersection(names) for i in ids if codebook.within([i]))
    return kept and codebook.within(ids).issuperset(names)


@dataclass(frozen=True)
class Consensus:
    """Every row that has an answer, at one moment, oldest first."""

    rows: Mapping[str, CodedRow]

    @cached_property
    def taught(self) -> list[CodedRow]:
        return [row for row in self.rows.values() if row.names is not None and not row.is_check]

    @cached_property
    def checked(self) -> list[CodedRow]:
        return [row for row in self.rows.values() if row.names is not None and row.is_check]

    @cached_property
    def skipped(self) -> list[CodedRow]:
        return [row for row in self.rows.values() if row.is_skipped]

    @cached_property
    def conflicts(self) -> list[CodedRow]:
        return [row for row in self.rows.values() if row.is_conflict]

    @cached_property
    def set_aside(self) -> list[CodedRow]:
        return [row for row in self.rows.values() if row.set_aside]

    @cached_property
    def undivided(self) -> list[CodedRow]:
        """The rows that wait for a person to say which part of a split class they have."""
        return [x for x in self.set_aside if x.undivided and not (x.votes or x.is_skipped)]

    @cached_property
    def codings(self) -> list[Coding]:
        """Those that people gave, and not files of examples."""
        return [c for row in self.rows.values() for c in row.log if c.purpose != "example"]

    @cached_property
    def coders(self) -> list[str]:
        return sorted({coding.coder for coding in self.codings})

    def version(self, key: str, coder: str | None) -> int:
        return self.rows[key].version(coder) if key in self.rows else 0

    def can_teach(self, key: str) -> bool:
        """Whether the row may be asked for teaching."""
        row = self.rows.get(key)
        return row is None or not (row.votes or row.is_skipped or row.is_check)

    def with_logs(self, logs: Iterable[tuple[str, list[Coding]]], codebook: Codebook) -> Self:
        """With these answers, by key, in place of those that the texts had."""
        rows = dict(self.rows)
        for key, log in logs:
            if log:
                rows[key] = CodedRow.of(key, sorted(log, key=lambda c: c.id), codebook)
            else:
                del rows[key]
        return type(self)(rows)
