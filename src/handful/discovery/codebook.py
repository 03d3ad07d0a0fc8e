"""`discover`: from a sheet to a list of classes."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from handful.backends import DEFAULT_MODEL, QUICKEST, language
from handful.backends.local.devices import choose_device
from handful.backends.remote import RemoteModel
from handful.core import inputs
from handful.core.classes import MAX_CLASSES, Classes, check_names
from handful.core.errors import HandfulError, counted
from handful.core.labels import Labels
from handful.core.listener import QUIET, Listener
from handful.core.method import check_number
from handful.core.non_answers import says_nothing
from handful.core.rows import Row, folded
from handful.discovery import placing, written_names
from handful.discovery.embedder import AT_ONCE, Embedder
from handful.discovery.grouping import FEWEST_ROWS, Space, group, renumbered
from handful.discovery.naming import Namer, Suggestion, Wording
from handful.discovery.sample import TextSample, as_read
from handful.prompt.template import label_words
from handful.readers.encoder import SentenceEncoder
from handful.readers.estimator import Model
from handful.readers.store import FeatureStore

FEWEST_TEXTS = 20
VOTERS = 5  # sampled texts that place a row outside the sample
NO_CLASS = -1


class FoundClass(NamedTuple):
    name: Any
    description: str
    rows: int
    key_words: list[str]
    quotes: list[str]
    is_given: bool = False  # by the user


@dataclass
class Discovery:
    """What `discover` found.

    Attributes:
        details: Any given classes, and then the proposed ones, the largest first.
        answers: How many rows say something.
        unplaced: How many of those fit no class.
        is_estimate: Whether the counts of rows come from a sample of a large sheet.
    """

    details: list[FoundClass]
    answers: int
    unplaced: int
    is_estimate: bool
    _placed: "_Placed" = field(repr=False)
    _rows: Iterable[Row] = field(repr=False)

    @property
    def classes(self) -> dict[Any, str]:
        """Each name with its description, as `classes=` takes them."""
        return {found.name: found.description for found in self.details}

    @cached_property
    def labels(self) -> list[Any]:
        """A name for each row, or None if it says nothing or fits no class. Any rows outside the
        sample are read now."""
        names = [*self.classes, None]
        return [names[index] for index in self._placed.classes_of(self._rows)]


class _Placed(NamedTuple):
    """The sample, with each text's class."""

    texts: Sequence[str]
    vectors: np.ndarray
    classes: np.ndarray
    embed: Embedder

    def classes_of(self, rows: Iterable[Row]) -> Iterator[int]:
        known = dict(zip(map(folded, self.texts), self.classes.tolist(), strict=True))
        waiting = iter(rows)
        while chunk := list(islice(waiting, AT_ONCE)):
            texts = [None if says_nothing(row) else as_read(row) for row in chunk]
            new = [*dict.fromkeys(t for t in texts if t is not None and folded(t) not in known)]
            voted = dict(zip(new, self._voted(new), strict=True)) if new else {}
            for text in texts:
                if text is None:
                    yield NO_CLASS
                else:
                    yield voted[text] if text in voted else known[folded(text)]

    def _voted(self, texts: Sequence[str]) -> Iterator[int]:
        for nearness in self.embed(texts, keep=False) @ self.vectors.T:
            nearest = np.argpartition(-nearness, range(VOTERS))[:VOTERS]
            yield Counter(self.classes[nearest].tolist()).most_common(1)[0][0]


def discover(rows: Any, n: int | None = None, **options: Any) -> Discovery:
    """Propose classes for some texts, dicts or a table: `n` of them, or as many as suit the rows.

    The same rows give the same classes. The `options` are those of `discover_in`.
    """
    items = inputs.as_items(rows, "rows")
    fields = inputs.fields_of(items or [""])
    return discover_in(inputs.as_rows(items, fields, allow_blank=True), n, **options)


def discover_in(
    rows: Iterable[Row],
    n: int | None = None,
    *,
    classes: Classes | None = None,
    model: Model | None = DEFAULT_MODEL,
    encoder: str | os.PathLike[str] = "auto",
    device: str | None = None,
    dtype: str | None = None,
    feature_store: FeatureStore | None = None,
    listener: Listener = QUIET,
) -> Discovery:
    """As `discover`, for rows that need not fit in memory. They are read again for `labels`.

    Args:
        classes: Those that you have. They stay, and only what they miss is proposed.
        model: Suggests names, here or as a `RemoteModel`. With None, names are the rows' phrases.
        encoder: The sentence encoder. "auto" picks one for the texts' language.
        feature_store: Keeps the rows' vectors, for another call or for a classifier.
    """
    given, dtype = _given(classes), dtype or QUICKEST
    sample = TextSample.of(row for row in rows if not says_nothing(row))
    _check_size(len(sample.texts), n, len(given))
    writer = model.writer() if isinstance(model, RemoteModel) else None  # it may refuse, so first
    name = language.encoder_for(sample.texts) if encoder == "auto" else os.fspath(encoder)
    reader = SentenceEncoder(name, Labels([], []), str(choose_device(device)), dtype)
    embed = Embedder(reader, feature_store or FeatureStore(), listener)
    space = Space(embed(sample.texts, "Reading"), embed.background)

    placed = _grouped(space, sample, n, embed(_meanings(given)) if given else None)
    proposed = [np.flatnonzero(placed == c) for c in range(len(given), placed.max() + 1)]
    wordings: list[Wording] = []
    if proposed:
        namer, taken = Namer(sample.texts, space.vectors, proposed, embed), [*map(str, given)]
        suggestions: list[Suggestion] = []
        if writer:
            suggestions = written_names.by_server(namer, writer, taken, listener)
        elif model is not None and namer.is_english:  # a small model writes little else
            suggestions = written_names.by_local_model(namer, model, device, dtype, listener)
        wordings = namer.wordings(suggestions, taken)
    every = given | {wording.name: wording.description for wording in wordings}
    placed = placing.conformed(space, placed, embed(_meanings(every)))
    placed[placing.strays(space, placed) & (sample.weights < _many(sample))] = NO_CLASS
    details = _details(every, len(given), placed, sample, space, embed)
    index = {found.name: i for i, found in enumerate(details)}
    placed = np.array([*map(index.__getitem__, every), NO_CLASS])[placed]
    counts = round(sample.weights.sum()), round(sample.weights[placed == NO_CLASS].sum())
    in_sample = _Placed(sample.texts, space.vectors, placed, embed)
    return Discovery(details, *counts, not sample.is_whole, in_sample, rows)


def _grouped(
    space: Space, sample: TextSample, count: int | None, given: np.ndarray | None
) -> np.ndarray:
    """Each text's class: one of the `given`, or a new one after those. The largest is first."""
    groups = group(space, count if given is None else None)
    if count is None:  # a text that very many rows repeat is a topic, even with no other like it
        alone = np.flatnonzero(placing.strays(space, groups) & (sample.weights >= _many(sample)))
        groups[alone] = groups.max() + 1 + np.arange(len(alone))
    placed, is_new = np.zeros(len(space), dtype=int), np.ones(len(space), dtype=bool)
    if given is not None:
        placed = (space.vectors @ given.T).argmax(axis=1)
        is_new = ~placing.covered(space, groups, given)[groups]
        if count and is_new.sum() > count:
            groups[is_new] = group(Space(space.vectors[is_new], space.background), count)
    if is_new.any():
        new = renumbered(groups[is_new])
        ranks = np.argsort(np.argsort(-np.bincount(new, sample.weights[is_new]), kind="stable"))
        placed[is_new] = ranks[new] + (0 if given is None else len(given))
    return placed


def _details(
    classes: dict[Any, str],
    given: int,
    placed: np.ndarray,
    sample: TextSample,
    space: Space,
    embed: Embedder,
) -> list[FoundClass]:
    """Key words and quotes come from the rows that each class ends with."""
    members = {i: rows for i in range(len(classes)) if len(rows := np.flatnonzero(placed == i))}
    namer, details = Namer(sample.texts, space.vectors, [*members.values()], embed), []
    for i, (name, description) in enumerate(classes.items()):
        key_words, quotes = [], []
        if i in members:
            key_words = namer.key_words(at := [*members].index(i))
            quotes = namer.quotes(at)
        rows = round(sample.weights[placed == i].sum())
        details.append(FoundClass(name, description, rows, key_words, quotes, i < given))
    return details[:given] + sorted(details[given:], key=lambda found: -found.rows)


def _many(sample: TextSample) -> float:
    return max(FEWEST_ROWS + 1, 0.02 * sample.weights.sum())


def _given(classes: Classes | None) -> dict[Any, str]:
    """One class is enough here."""
    if classes is None:
        return {}
    if isinstance(classes, str) or not np.iterable(classes):
        raise HandfulError("classes takes a list of names, or a dict of their descriptions.")
    check_names(names := [*map(inputs.plain, classes)])
    texts = classes.values() if isinstance(classes, Mapping) else [None] * len(names)
    return {name: inputs.as_text(text) for name, text in zip(names, texts, strict=True)}


def _meanings(classes: dict[Any, str]) -> list[str]:
    return Labels([*classes], label_words([*classes], None), [*classes.values()]).meanings


def _check_size(texts: int, count: int | None, given: int) -> None:
    if count is not None:
        check_number("The number of classes", count, least=1 if given else 2, whole=True)
        if count + given > MAX_CLASSES:
            raise HandfulError(f"The limit is {MAX_CLASSES:,} classes. Ask for fewer.")
    if texts < (needed := FEWEST_TEXTS if count is None else max(2 * count, VOTERS + 1)):
        into = "" if count is None else f" into {count:,} classes"
        raise HandfulError(
            f"Too few rows to group{into}: {counted(texts, 'different text')} "
            f"{'says' if texts == 1 else 'say'} something, and at least {needed:,} are needed. "
            "Add rows, or write the classes yourself."
        )
