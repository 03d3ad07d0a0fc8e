"""Classes that are proposed for a person to edit: for the sheet, or as the parts of one class."""

from collections.abc import Iterable
from typing import NamedTuple

from handful.core.errors import HandfulError
from handful.core.hashing import sample_of
from handful.core.listener import Listener
from handful.core.rows import Row
from handful.teach import browsing
from handful.teach.codebook import Codebook
from handful.teach.consensus import Consensus
from handful.teach.index import RowIndex
from handful.teach.items import as_row
from handful.teach.learner import Models

SPLIT_ROWS = 2000  # the most of a class's rows that are grouped


class Proposal(NamedTuple):
    name: str
    description: str
    share: float  # of the rows that were grouped
    key_words: list[str]
    quotes: list[str]


class Proposals(NamedTuple):
    """A request, and in time what came of it."""

    turn: int  # differs for each request
    split: str | None = None  # the class to find the parts of
    size: int | None = None  # how many, or None for as many as suit the rows
    found: list[Proposal] | None = None
    problem: str | None = None

    @property
    def is_waiting(self) -> bool:
        return self.found is None and self.problem is None


def propose(
    asked: Proposals,
    index: RowIndex,
    consensus: Consensus,
    codebook: Codebook,
    models: Models,
    listener: Listener,
) -> list[Proposal]:
    """For the whole sheet, only what today's classes miss."""
    from handful.discovery.codebook import discover_in  # this imports torch

    names = "model", "encoder", "device", "dtype"
    options = {name: models.settings[name] for name in names if name in models.settings}
    if options.get("encoder", "auto") is None:
        raise HandfulError("Finding classes needs a sentence encoder. Leave --encoder none out.")
    fields = list(index.fields.columns)
    rows: Iterable[Row] = (as_row(texts, fields) for texts in index.texts())
    if asked.split is None:
        options["classes"] = {c.name: c.description for c in codebook.classes if not c.other}
    else:
        query = browsing.Query(name=asked.split, order="sheet")
        own = browsing.search(query, index, consensus, codebook, (), ())
        places = sample_of(range(own.size), SPLIT_ROWS, 0)
        rows = [as_row(own.items(range(i, i + 1))[0].texts, fields) for i in places]
    found = discover_in(rows, asked.size, feature_store=models.store, listener=listener, **options)
    return [
        Proposal(c.name, c.description, c.rows / found.answers, c.key_words, c.quotes)
        for c in found.details
        if not c.is_given
    ]
