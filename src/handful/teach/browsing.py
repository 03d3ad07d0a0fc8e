"""Searching the sheet's rows and people's labels."""

from collections.abc import Callable, Container, Sequence
from typing import Literal, NamedTuple

from handful.teach.codebook import Codebook
from handful.teach.consensus import CodedRow, Consensus
from handful.teach.index import BY_STUDENT, Order, RowIndex, Suggestion, plain
from handful.teach.items import Item

Among = Literal["all", "labelled", "doubted", "skipped", "set_aside", "non_answers"]


class Query(NamedTuple):
    words: str = ""  # in any order
    name: str | None = None  # of a class
    among: Among = "all"
    order: Order = "unsure"  # of the sheet's rows. People's own come newest first.


class Suggested(NamedTuple):
    names: list[str]
    confidence: float
    is_current: bool  # False if it is from before the last labels or changes
    by_student: bool
    runner_up: str | None  # the likeliest class that it is not given
    nearest: CodedRow | None  # the taught row that it is most like


def suggested(
    stored: Suggestion, codebook: Codebook, consensus: Consensus, model: str | None
) -> Suggested | None:
    """In terms of today's classes and labels. `model` is the fingerprint of today's classifier."""
    if (names := codebook.names(stored.classes)) is None:
        return None
    second = [] if stored.runner_up is None else codebook.names([stored.runner_up]) or []
    nearest = consensus.rows.get(stored.nearest or "")
    return Suggested(
        names,
        stored.confidence,
        stored.model.removesuffix(BY_STUDENT) == model,
        stored.model.endswith(BY_STUDENT),
        next((name for name in second if name not in names), None),
        nearest if nearest and nearest.names is not None else None,
    )


class Found(NamedTuple):
    item: Item
    label: CodedRow | None  # people's answers
    suggestion: Suggested | None  # the model's, if it has read the row
    doubt: list[str] | None  # what the model prefers to their label


class Listing(NamedTuple):
    """The rows that a search found. They keep their order, whatever is labelled afterwards."""

    size: int
    items: Callable[[range], list[Item]]
    unread: int = 0  # other rows that may have the class, but have no label yet


def search(
    query: Query,
    index: RowIndex,
    consensus: Consensus,
    codebook: Codebook,
    doubted: Container[str],
    hidden: Container[str],
) -> Listing:
    """The labels of the `hidden` keys have no effect on the result."""

    def has_class(row: CodedRow) -> bool:
        return row.key not in hidden and any(query.name in names for names in row.votes.values())

    def is_wanted(ids: list[int]) -> bool | None:
        return None if (names := codebook.names(ids)) is None else query.name in names

    if query.among in ("all", "non_answers"):
        own = {key: has_class(row) for key, row in consensus.rows.items() if row.votes}
        wanted, left_out = is_wanted if query.name else None, query.among == "non_answers"
        places, unread = index.search(query.words, query.order, own, wanted, left_out)
        return Listing(len(places), lambda part: index.at(places[part.start : part.stop]), unread)

    rows: Sequence[CodedRow] = {
        "labelled": [row for row in consensus.rows.values() if row.votes],
        "doubted": [row for row in consensus.taught if row.key in doubted],
        "skipped": consensus.skipped,
        "set_aside": consensus.set_aside,
    }[query.among]
    words = plain(query.words).split()
    rows = [row for row in reversed(rows) if all(word in plain(*row.texts) for word in words)]
    rows = [row for row in rows if query.name is None or has_class(row)]

    def items(part: range) -> list[Item]:
        return [index.find(x.key) or Item(x.key, x.texts) for x in rows[part.start : part.stop]]

    return Listing(len(rows), items)
