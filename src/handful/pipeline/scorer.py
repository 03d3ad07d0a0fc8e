"""The one scoring path: queries go through the back end in batches of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property

import numpy as np

from handful.core.examples import Pool
from handful.core.feature_store import FeatureStore
from handful.core.features import Blocks, Features, FeatureSpec
from handful.core.hashing import digest, row_key, seeded
from handful.core.labels import Labels
from handful.core.rows import Progress, Row
from handful.core.tokens import Branches, Request, Tokens
from handful.pipeline.excerpts import excerpt
from handful.pipeline.planner import Planner, Query
from handful.pipeline.reading import Reading
from handful.prompt import window
from handful.prompt.prompt import Prompt

BATCH_TOKENS = 12_000  # roughly the most new tokens in one call of the back end
BATCH_ROWS = 256


class Scorer:
    """All that a calibration needs: the examples, and ways to have the model read rows.

    Attributes:
        pool: The labelled examples.
        labels: The classes.
        notices: Append to this whatever the user should be warned of.
        store: Where features are looked up, and new ones are kept while `keeps` is set.
    """

    def __init__(
        self,
        planner: Planner,
        progress: Progress | None = None,
        labels: Labels | None = None,
        prompt_words: Sequence[str] = (),  # without any letters; by default those of `labels`
    ) -> None:
        self.planner, self.task, self.progress = planner, planner.task, progress
        self.pool, self.seed, self.backend = self.task.pool, self.task.seed, self.task.engine
        self.scoring, self._prompter = planner.scoring, self.task.prompter
        words, self.fields = self._prompter.words, self._prompter.template.fields
        self.labels = labels or Labels(words, words)
        self._prompt_words = prompt_words or self.labels.words
        self.notices: list[str] = []
        self.store: FeatureStore | None = None
        self.keeps = False

    @property
    def prompt(self) -> Prompt | None:
        """The prompt that all rows share, or None if each has its own."""
        return None if self.planner.per_query else self.planner.shared

    def as_read(self, row: Row) -> Row:
        return self.planner.as_read(row)

    def is_shown(self, example: int) -> bool:
        return self.planner.is_shown(example)

    @property
    def label_tokens(self) -> tuple[Tokens, ...]:
        return self._prompter.label_tokens

    @property
    def label_cost(self) -> int:
        """How many tokens a row it takes to score the labels."""
        return Branches.of(self.label_tokens).size

    def by_class(self, scores: np.ndarray) -> np.ndarray:
        """From [rows, the prompt's words] to [rows, classes]. A class that the prompt does not
        name gets the row's mean score, which is no evidence for it or against it."""
        column = {word: i for i, word in enumerate(self._prompt_words)}
        with_mean = np.column_stack([scores, scores.mean(axis=1)])
        return with_mean[:, [column.get(word, -1) for word in self.labels.words]]

    def sample(self, rows: Sequence[Row], most: int) -> Sequence[Row]:
        return rows if len(rows) <= most else seeded(self.seed, "sample").sample(rows, most)

    def sample_examples(self, most: int) -> Pool:
        return self.pool.take(self.sampled_examples(most))

    def sampled_examples(self, most: int) -> list[int]:
        """Above `most` examples, subsample the largest classes first."""
        order = self.pool.balanced(seeded(self.seed, "sample"))
        return sorted(order[: max(most, self.pool.class_count)])

    def read(
        self, queries: Iterable[Query], labels: bool = True, layers: Sequence[int] = ()
    ) -> Iterator[Reading]:
        """Without `labels` no label tokens are run, and a reading has states but no scores."""
        return (Reading(self, batch, labels, layers) for batch in _batches(queries, labels))

    def read_rows(
        self,
        rows: Sequence[Row],
        labels: bool = True,
        layers: Sequence[int] = (),
        prompt: Prompt | None = None,
    ) -> Iterator[Reading]:
        """Read rows as in `predict`, or else under the given prompt."""
        planner = self.planner
        queries = (planner.under(prompt, row) if prompt else planner.query(row) for row in rows)
        return self.read(queries, labels, layers)

    def read_blind(
        self, rows: Sequence[Row], labels: bool = True, layers: Sequence[int] = ()
    ) -> Iterator[Reading]:
        """Read rows for fitting: any that is an example, under prompts that do not show it."""
        done = 0
        for reading in self.read(map(self.planner.blind_query, rows), labels, layers):
            yield reading
            done += len(reading.queries)
            self.report(done, len(rows))

    def read_alone(self, shown: Iterable[tuple[int, int | None]]) -> np.ndarray:
        """[examples, width]: the last hidden state of each (example, label), with no context.

        With None for the label, it is the state from which the label is predicted.
        """
        requests = [Request(self._alone(self.pool.rows[i], label)) for i, label in shown]
        return self.backend.states(requests).answer.cpu().double().numpy()

    def features(
        self, rows: Sequence[Row], spec: FeatureSpec, prompt: Prompt | None = None
    ) -> Features:
        readings = self.read_rows(rows, spec.scores, self.layers(spec), prompt)
        return Features.join([reading.features(spec) for reading in readings])

    def blind_features(self, rows: Sequence[Row], spec: FeatureSpec) -> Features:
        readings = self.read_blind(rows, spec.scores, self.layers(spec))
        return Features.join([reading.features(spec) for reading in readings])

    def example_features(self, spec: FeatureSpec, most: int) -> tuple[Features, Pool]:
        examples = self.sample_examples(most)
        return self.blind_features(examples.rows, spec), examples

    def embeddings(self, encoder: str, rows: Sequence[Row]) -> Blocks:
        def read(some: list[int]) -> Blocks:
            return {"embeddings": self.task.embed(encoder, [rows[i] for i in some])[:, None]}

        reader = self.task.encoders[encoder]
        source = digest([reader.identity, reader.dtype])
        return self.fetch([row_key(source, row) for row in rows], read)

    def embed(self, encoder: str, texts: Sequence[str]) -> np.ndarray:
        """[texts, width], each of length 1."""
        return self.embeddings(encoder, [{"text": text} for text in texts])["embeddings"][:, 0]

    def read_excerpts(self, most: int, relevance: Callable[[Sequence[str]], np.ndarray]) -> None:
        """From now on, read only the most relevant `most` characters of a longer field."""
        self.planner.excerpt = lambda row: excerpt(row, most, relevance)

    def layers(self, spec: FeatureSpec) -> list[int]:
        return spec.layers(self.backend.layer_count)

    def source(self, spec: FeatureSpec) -> str:
        """A digest of all that decides a row's model features, apart from the row and prompt."""
        return digest([self._reader, asdict(replace(spec, encoder=None))])

    def fetch(self, keys: Sequence[bytes], read: Callable[[list[int]], Blocks]) -> Blocks:
        if self.store is None:
            return read(list(range(len(keys))))
        return self.store.fetch(keys, read, self.keeps)

    def report(self, done: int, total: int) -> None:
        if self.progress is not None:
            self.progress(done, total)

    @cached_property
    def _reader(self) -> str:
        scoring = [type(self.scoring).__qualname__, self.scoring.get_params()]
        return digest([self.backend.identity, self.backend.dtype, self._prompter.digest, scoring])

    def _alone(self, row: Row, label: int | None) -> Tokens:
        prompter = self._prompter

        def tokens(row: Row) -> Tokens:
            if label is None:
                return prompter.requests(prompter.context([]), row)[0].prompt
            return prompter.alone(row, prompter.words[label])

        row = window.bounded(row, prompter.window)
        return tokens(window.shortened(row, prompter.window, lambda r: len(tokens(r))))


def _batches(queries: Iterable[Query], labels: bool) -> Iterator[list[Query]]:
    batch: list[Query] = []
    tokens = 0
    for query in queries:
        new_context = not batch or query.prompt is not batch[-1].prompt
        batch.append(query)
        tokens += len(query.requests[0][0].prompt) * new_context
        tokens += sum(_own_tokens(request, labels) for request in query.requests[0])
        if tokens >= BATCH_TOKENS or len(batch) == BATCH_ROWS:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch


def _own_tokens(request: Request, labels: bool) -> int:
    return request.pooled + labels * sum(map(len, request.continuations))
