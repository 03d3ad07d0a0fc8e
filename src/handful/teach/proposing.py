"""Classes for a person to edit: the sheet's, the parts of one class, or the topics that are new."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from handful.core.errors import HandfulError
from handful.core.hashing import sample_of
from handful.core.listener import Listener
from handful.core.rows import Row
from handful.jobs.fitting import new_classifier
from handful.teach import browsing
from handful.teach.codebook import Codebook
from handful.teach.consensus import Consensus
from handful.teach.index import RowIndex, StoredRows
from handful.teach.items import as_row
from handful.teach.learner import Models

SPLIT_ROWS = 2000  # the most of a class's rows that are grouped
COMPARED_ROWS = 500  # of this sheet, and of the earlier one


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
    since: Path | None = None  # an earlier project, to find only the topics that its sheet lacked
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
    if asked.since:
        return _new_since(asked.since, index, consensus, codebook, models, listener)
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


def _new_since(
    earlier: Path,
    index: RowIndex,
    consensus: Consensus,
    codebook: Codebook,
    models: Models,
    listener: Listener,
) -> list[Proposal]:
    """Today's classifier has met this sheet, so one is fitted on the earlier sheet in its place."""
    from handful.discovery.new_topics import new_topics

    def sample(sheet: StoredRows) -> list[Row]:
        return [as_row(item.texts, fields) for item in sheet.shuffled(COMPARED_ROWS)]

    fields, stored = list(index.fields.columns), StoredRows.left_in(earlier)
    examples = [row for row in consensus.taught if row.log[-1].purpose == "example"]
    labels = [x.names if codebook.several else x.names[0] for x in examples if x.names is not None]
    encoder_alone = {"model": None, "entailment": None}
    classifier = new_classifier(models.settings | codebook.arguments | encoder_alone)
    classifier.feature_store, classifier.listener = models.store, listener
    known = [as_row(row.texts, fields) for row in examples]
    classifier.fit(known or None, labels or None, sample(stored) if stored else None)
    rows = sample(index)
    return [
        Proposal(t.name, t.description, len(t.rows) / len(rows), t.key_words, t.quotes)
        for t in new_topics(classifier, rows)
    ]
