"""The topics of a sheet that a fitted classifier has not met."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from handful.backends import QUICKEST, language
from handful.backends.local.devices import choose_device
from handful.core import inputs
from handful.core.listener import QUIET, Listener
from handful.core.non_answers import says_nothing
from handful.core.rows import Row, duplicate_key, text_of
from handful.discovery.embedder import AT_ONCE, Embedder
from handful.discovery.naming import Namer
from handful.discovery.novelty import FEWEST_ROWS, Known, new_regions
from handful.discovery.sample import sample_rows
from handful.estimator import Classifier
from handful.pipeline.features import Readers
from handful.pipeline.fitted import Fitted
from handful.readers.encoder import SentenceEncoder
from handful.readers.store import FeatureStore

MOST_TEXTS = 600  # of the sheet, and again of the examples, that are compared

Key = TypeVar("Key")


class NewTopic(NamedTuple):
    name: str
    description: str
    key_words: list[str]
    quotes: list[str]
    rows: list[int]


def new_topics(classifier: Classifier, rows: Any) -> list[NewTopic]:
    """The groups of rows that are unlike every class, each with its rows' indices.

    A mere change in the classes' shares gives none. It sees most if the classifier was fitted with
    `unlabelled` rows.
    """
    given = inputs.as_rows(inputs.as_items(rows, "rows"), classifier.fields_, allow_blank=True)
    store = getattr(classifier, "feature_store", None) or FeatureStore()
    fitted = classifier.saved().fitted
    comparison = Comparison(fitted, given, store, classifier.device, classifier.listener)
    for index, topic in comparison.members(enumerate(given)):
        topic.rows.append(index)
    return [topic for topic in comparison.topics if topic.rows]


class Comparison:
    """Holds a sample of the rows against what a classifier was fitted on.

    Attributes:
        topics: Those that are new. Their `rows` are left for the caller to fill from `members`.
    """

    def __init__(
        self,
        fitted: Fitted,
        rows: Iterable[Row],
        store: FeatureStore,
        device: str | None = None,
        listener: Listener = QUIET,
    ) -> None:
        self._fitted, self.topics = fitted, list[NewTopic]()
        drawn, _ = sample_rows(filter(self._counts, rows), MOST_TEXTS)
        every = (dict(zip(fitted.fields, texts, strict=True)) for texts in sorted(drawn))
        sample = [*{duplicate_key(row): row for row in every}.values()]
        if len(sample) < FEWEST_ROWS:
            return
        name = fitted.readers.get("encoder") or language.encoder_for([*map(text_of, sample)])
        place = str(choose_device(device)), QUICKEST, fitted.revisions.get(name)
        encoder = SentenceEncoder(name, fitted.labels, *place)
        self._readers = Readers(fitted, None, {"encoder": encoder})
        self._readers.store, embed = store, Embedder(encoder, store, listener)

        listener.progress("Comparing", 0, len(sample), "texts")
        read = self._as_read(sample)
        vectors = self._readers.embed(read)
        self._known = self._earlier(embed.background)
        self._regions = new_regions(vectors, self._known)
        listener.progress("Comparing", len(sample), len(sample), "texts")
        if count := len(self._regions.centres):
            found = self._regions.of(vectors, self._known)
            self._used = [region for region in range(count) if region in found]
            groups = [np.flatnonzero(found == region) for region in self._used]
            namer = Namer([*map(text_of, read)], vectors, groups, embed)
            wordings = namer.wordings(taken=[*map(str, fitted.labels.classes)])
            self.topics = [
                NewTopic(*wording, namer.key_words(i), namer.quotes(i), [])
                for i, wording in enumerate(wordings)
            ]

    def members(self, rows: Iterable[tuple[Key, Row]]) -> Iterator[tuple[Key, NewTopic]]:
        """The key of each row that is in a new topic, with that topic."""
        waiting = (pair for pair in rows if self._counts(pair[1]))
        while self.topics and (chunk := list(islice(waiting, AT_ONCE))):
            vectors = self._readers.embed(self._as_read([row for _, row in chunk]), keep=False)
            for (key, _), region in zip(chunk, self._regions.of(vectors, self._known), strict=True):
                if region in self._used:
                    yield key, self.topics[self._used.index(region)]

    def _counts(self, row: Row) -> bool:
        """A row that a person has labelled has its class."""
        return not (says_nothing(row) or self._fitted.pool.copies(row))

    def _as_read(self, rows: Sequence[Row]) -> list[Row]:
        return [*map(self._readers.as_read, self._fitted.cleaned(rows))]

    def _earlier(self, background: float) -> Known:
        fitted, names = self._fitted, self._readers.names
        assert names is not None
        pool = fitted.pool.take(fitted.pool.sample(MOST_TEXTS, fitted.settings.seed))
        examples = self._readers.embed(self._as_read(pool.rows)) if pool.rows else names[:0]
        labels = np.where(pool.targets.sum(axis=1) == 1, pool.targets.argmax(axis=1), -1)
        return Known(names, examples, labels, fitted.landmarks, background)
