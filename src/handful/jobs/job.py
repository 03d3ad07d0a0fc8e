"""One table, one labeller, and the steps from the first to a row-by-row answer."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from handful.core.errors import HandfulError
from handful.core.hashing import row_key
from handful.core.labels import Answer
from handful.core.listener import Listener
from handful.core.non_answers import says_nothing
from handful.core.rows import Row
from handful.jobs.labeller import Answers, Chunk, Labeller, answer_here
from handful.jobs.workspace import Workspace
from handful.tables import Fields, Record, Table
from handful.tables.receipt import digest_of

CHUNK_ROWS = 128  # enough to fill the engine's packs, and at most half a minute's work to lose
UNCHANGED = 0.8  # the share of an input that must stay, for an edit to count as small

# Has chunks answered somewhere: here, or on a cluster.
Dispatch = Callable[[Labeller, Iterable[Chunk]], Iterator[Answers]]


class Plan(NamedTuple):
    distinct: int  # texts
    answered: int  # of those, by an earlier run
    labeller_changed: bool  # since that run
    input_changed: bool

    def report(self, table: Table, listener: Listener) -> None:
        if self.labeller_changed:
            listener.say(
                "The classifier has changed since the unfinished run. Its answers are not used."
            )
        if self.input_changed:
            listener.say(
                f"{table.name} has changed since the unfinished run. Only equal texts keep answers."
            )
        if self.answered:
            listener.say(
                f"Resuming: {self.answered:,} of {self.distinct:,} distinct texts are done."
            )


class Result(NamedTuple):
    record: Record
    row: Row | None  # None, like the answer, if the record has no text, or says nothing
    answer: Answer | None


@dataclass(frozen=True)
class AnswerFields(Fields):
    """Fields that take a text that says nothing for an empty cell."""

    keeps_all: bool = False  # turns that off
    stands: Callable[[Row], bool] = lambda _: False  # whether such a text is an answer after all

    @classmethod
    def of(cls, fields: Fields, **changes: Any) -> Self:
        return cls(**vars(fields) | changes)

    def row(self, record: Record) -> Row | None:
        row = super().row(record)
        is_left_out = row and not self.keeps_all and says_nothing(row) and not self.stands(row)
        return None if is_left_out else row

    def is_blank(self, record: Record) -> bool:
        return super().row(record) is None


@dataclass
class InputRows:
    """The rows of a table that say something. Each loop over them reads the file."""

    table: Table
    fields: AnswerFields

    def __iter__(self) -> Iterator[Row]:
        return filter(None, map(self.fields.row, self.table))

    @cached_property
    def count(self) -> int:
        return sum(1 for _ in self)

    def sample(self, size: int) -> list[Row]:
        """A uniform sample, the same on every run."""
        chosen = set(random.Random(0).sample(range(self.count), min(size, self.count)))
        return [row for index, row in enumerate(self) if index in chosen]


def sample_rows(table: Table, fields: Fields, size: int) -> list[Row]:
    return InputRows(table, AnswerFields.of(fields)).sample(size)


class Job:
    """Call `plan`, exhaust `run`, then read `results`."""

    def __init__(
        self, table: Table, fields: AnswerFields, labeller: Labeller, workspace: Workspace
    ) -> None:
        self.table = table
        self.fields = fields
        self.labeller = labeller
        self._checkpoint = workspace.checkpoint
        self._queue = workspace.queue

    def plan(self, see: Callable[[Row], None] = lambda _: None) -> Plan:
        """Queue the texts that have no answer yet. `see` is shown each row on the way."""
        digest = digest_of(self.table.file.path)
        labeller_before = self._checkpoint.swap("labeller", self.labeller.fingerprint)
        input_before = self._checkpoint.swap("input", digest)
        resumed = not self._checkpoint.is_empty()
        self._queue.fill(
            (key, None if resumed and self._checkpoint.get(key) else row)
            for key, row in self._keyed_rows(see)
        )
        distinct, waiting = self._queue.counts()
        return Plan(
            distinct,
            answered=distinct - waiting,
            labeller_changed=resumed and labeller_before not in (None, self.labeller.fingerprint),
            input_changed=resumed and input_before not in (None, digest),
        )

    def run(self, runner: Dispatch = answer_here, chunk_rows: int = CHUNK_ROWS) -> Iterator[int]:
        """Answer the waiting texts. Yields the size of each chunk once it is safely stored."""
        for answers in runner(self.labeller, self._queue.chunks(chunk_rows)):
            self._checkpoint.add(answers)
            yield len(answers)

    def results(self) -> Iterator[Result]:
        """Every record of the input, in order."""
        for record in self.table:
            row = self.fields.row(record)
            answer = self._checkpoint.get(row_key(self.labeller.fingerprint, row)) if row else None
            if row and answer is None:
                raise self._edited()
            yield Result(record, row, answer)
        if self.table.was_edited():
            raise self._edited()

    def _keyed_rows(self, see: Callable[[Row], None]) -> Iterator[tuple[bytes, Row]]:
        for row in filter(None, map(self.fields.row, self.table)):
            see(row)
            yield row_key(self.labeller.fingerprint, row), row

    def _edited(self) -> HandfulError:
        return self.table.file.error(
            "it changed while it was being labelled. Run the same command again; "
            "the answers for unchanged texts are kept."
        )
