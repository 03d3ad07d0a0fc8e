"""Running a classifier's readers: rows in, `Features` out. No head is called from here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from handful.core.features import Blocks, Features, FeatureSpec
from handful.core.hashing import sample_of, seeded
from handful.core.listener import QUIET, Listener
from handful.core.rows import Row, duplicate_key, random_words
from handful.heads.base import Head
from handful.heads.evidence import Evidence
from handful.pipeline.fitted import Fitted
from handful.prompt import window
from handful.readers.base import TextReader
from handful.readers.excerpts import excerpt
from handful.readers.language_model import LanguageModel
from handful.readers.planner import Prompt, Query
from handful.readers.scorer import Scorer, batches
from handful.readers.store import FeatureStore

RANDOM_TEXTS = 8
WINDOW = 8192  # in tokens. It bounds a row where no language model does.


class Readers:
    """Each row is fitted to the window and reduced to an excerpt, and then read by all.

    Args:
        scorer: None if there is no language model.
        others: The readers of the text alone, by their names in `READERS`.
    """

    def __init__(
        self, fitted: Fitted, scorer: Scorer | None, others: Mapping[str, TextReader]
    ) -> None:
        self._fitted, self._scorer, self.others = fitted, scorer, others
        self._spec = fitted.spec or FeatureSpec(scores=True, states=False)
        self._model = LanguageModel(scorer, self._spec) if scorer else None
        self._window = scorer.backend.window if scorer else WINDOW
        head = fitted.head if "encoder" in others else None
        self._excerpt, self._opening = head.excerpt_characters if head else (0, 0)
        self.store = FeatureStore()

    def read(self, rows: Sequence[Row], prompt: Prompt | None = None) -> Features:
        """Under the rows' usual prompt, or else the given one."""
        return Features.join([self.features(batch) for batch in self.batches(rows, prompt)])

    def batches(self, rows: Iterable[Row], prompt: Prompt | None = None) -> Iterator[list[Query]]:
        return self._batches(rows, lambda scorer, row: scorer.planner.query(row, prompt))

    def features(self, queries: Sequence[Query], keep: bool = True) -> Features:
        blocks: Blocks = self.store.read(self._model, queries, keep) if self._model else {}
        if "scores" in blocks:
            blocks["scores"] = self._fitted.by_class(blocks["scores"])
        rows, stored = [query.row for query in queries], partial(self.store.read, keep=keep)
        for reader in self.others.values():
            blocks |= reader.blocks(rows, stored, self._nearness(blocks))
        return Features(blocks, np.array([query.cut for query in queries]))

    def embed(self, rows: Sequence[Row], keep: bool = True) -> np.ndarray:
        """[rows, width]. It needs the sentence encoder."""
        return self.store.read(self.others["encoder"], rows, keep)["embeddings"][:, 0]

    @cached_property
    def names(self) -> np.ndarray | None:
        """[classes, width]: each class's name and description, if there is an encoder."""
        rows = [{"text": meaning} for meaning in self._fitted.labels.meanings]
        return self.embed(rows) if "encoder" in self.others else None

    def as_read(self, row: Row) -> Row:
        """The row, or the excerpt that is read in its place."""
        row = window.bounded(row, self._window)
        return excerpt(row, self._excerpt, self._relevance, self._opening) if self._excerpt else row

    def evidence(
        self, head: Head, unlabelled: Sequence[Row], listener: Listener = QUIET
    ) -> Evidence:
        """Read all that the head says that it learns from."""
        pool, seed = self._fitted.shown_pool, self._fitted.settings.seed
        sampled = self._fitted.sampled
        examples = [pool.rows[i] for i in sampled]
        sample = sample_of(unlabelled, head.unlabelled, seed)
        sheet = list({duplicate_key(r): r for r in sample if not pool.copies(r)}.values())
        # Random words are drawn from the unlabelled rows alone, so a new label changes none.
        words = [self.as_read(row) for row in sample or examples[: head.neutral_from]]
        texts = random_words(seeded(seed, "references"), words, RANDOM_TEXTS) if words else []
        self._read_under_short_prompts(sampled, texts)
        labelled, prompts = self._read_blind(examples, listener)
        shared = self._scorer.prompt if self._scorer else Prompt()
        sets = [labelled, self._read_blind(sheet, listener)[0], self.read(texts)]
        if shared and texts:
            self._undo_short_prompts(labelled, prompts, shared, texts)
        # An empty set has the blocks too.
        some = max(sets, key=len) or self.read([dict.fromkeys(self._fitted.fields, "a")])
        labelled, others, neutral = (found or some.take([]) for found in sets)
        labels, is_shared = self._fitted.labels, shared is not None
        return Evidence(labels, pool, sampled, labelled, others, neutral, self.names, is_shared)

    def _read_blind(self, rows: Sequence[Row], listener: Listener) -> tuple[Features, list[Prompt]]:
        """Any row that is an example is read under a prompt that does not show it."""
        parts, prompts = [], []
        for batch in self._batches(rows, lambda scorer, row: scorer.planner.blind_query(row)):
            parts.append(self.features(batch))
            prompts += [query.prompt for query in batch]
            listener.progress("Fitting", len(prompts), len(rows))
        return Features.join(parts), prompts

    def _read_under_short_prompts(self, sampled: Sequence[int], texts: Sequence[Row]) -> None:
        """Store all that each short prompt is used for at once, so that it is run only once."""
        if not (self._scorer and self._model and (shared := self._scorer.prompt)):
            return
        planner, rows = self._scorer.planner, self._fitted.shown_pool.rows
        under: dict[Prompt, list[Row]] = {}
        for row in (rows[i] for i in sampled if planner.is_shown(i)):
            if (prompt := planner.blind_query(row).prompt).shots < shared.shots:
                under.setdefault(prompt, [*texts]).append(row)
        queries = (q for p, own in under.items() for batch in self.batches(own, p) for q in batch)
        for batch in batches(queries, self._spec.scores):
            self.store.read(self._model, batch)

    def _undo_short_prompts(
        self, examples: Features, prompts: list[Prompt], shared: Prompt, texts: Sequence[Row]
    ) -> None:
        """Where no spare could take an example's place, its prompt is shorter than the one for new
        rows. That shifts all states and scores, by about as much as it does for the `texts`."""
        for prompt in dict.fromkeys(p for p in prompts if p.shots < shared.shots):
            members = [i for i, own in enumerate(prompts) if own == prompt]
            full, short = self.read(texts, shared), self.read(texts, prompt)
            for name, block in examples.blocks.items():
                block[members] += full[name].mean(axis=0) - short[name].mean(axis=0)

    def _batches(
        self, rows: Iterable[Row], plan: Callable[[Scorer, Row], Query]
    ) -> Iterator[list[Query]]:
        return batches((self._query(row, plan) for row in rows), self._spec.scores)

    def _query(self, row: Row, plan: Callable[[Scorer, Row], Query]) -> Query:
        if self._scorer is None:
            return Query(self.as_read(row), Prompt(), [], window.bounded(row, WINDOW) != row)
        query = plan(self._scorer, row)
        if (shorter := self.as_read(query.row)) == query.row:
            return query
        fewer = self._scorer.planner.query(shorter, query.prompt)
        return query if fewer.cut else replace(fewer, cut=query.cut)

    def _nearness(self, blocks: Blocks) -> np.ndarray | None:
        """In float64, so that rounding does not let a row's neighbours decide what it is asked."""
        if "embeddings" not in blocks or self.names is None:
            return None
        return np.asarray(blocks["embeddings"][:, 0].astype(float) @ self.names.T)

    def _relevance(self, sentences: Sequence[str]) -> np.ndarray:
        assert self.names is not None
        vectors = self.embed([{"text": text} for text in sentences], self.store.keeps_answered)
        return np.asarray((vectors @ self.names.T).max(axis=1))
