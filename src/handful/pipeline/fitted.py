"""All that a fitted classifier is, apart from its model. This is what is saved."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from handful.core.cleaning import clean
from handful.core.examples import Context, Pool
from handful.core.features import Features, FeatureSpec
from handful.core.labels import Labels
from handful.core.rows import Row, text_of
from handful.heads.base import Head
from handful.heads.guided import Guided
from handful.heads.nearest import SpellingIndex, nearest
from handful.papers.axes import Axes
from handful.papers.scoring.plain import Direct
from handful.papers.select.fixed import Fixed
from handful.prompt.template import Template


@dataclass(frozen=True)
class Settings:
    """The estimator's arguments, with nothing left to resolve. A new one needs a default."""

    template: str
    instruction: str | None
    separator: str
    chat: bool
    shots: int
    seed: int
    corpus: str | None  # a digest of the unlabelled rows, if any method learned from them
    introduction: str | None = None  # lists the classes, after the instruction
    stand_ins: Sequence[tuple[str, int]] = ()  # made-up demonstrations, each a text and its class
    blank: str = "error"
    prompt_words: Sequence[str] = ()  # of the classes that the prompt names, if those were given
    lettered: bool = False  # whether the prompt puts a letter before each label word
    clean: bool = False  # whether a row is read without what stands around its writer's words

    @property
    def opening(self) -> str | None:
        return "\n".join(filter(None, [self.instruction, self.introduction])) or None


@dataclass(frozen=True)
class Demonstrations:
    """Those of the prompt that all rows share."""

    contexts: Sequence[Context]
    dropped: int
    kept: bool = False  # from an earlier fit, and so not what the seed would draw


@dataclass(frozen=True)
class Fitted:
    settings: Settings
    classes: Labels
    pool: Pool  # as the user gave them
    methods: Axes
    readers: dict[str, str] = field(default_factory=dict)  # each text reader's model
    spec: FeatureSpec | None = None  # what the language model reads for a head
    demonstrations: Demonstrations | None = None  # None if each row has its own, or before `fit`
    revisions: dict[str, str | None] = field(default_factory=dict)  # of those models, by name
    asked_shots: int = 0  # before the default method chose to show none
    landmarks: np.ndarray | None = field(default=None, compare=False)  # of the unlabelled rows

    @property
    def head(self) -> Head | None:
        """None for a paper's calibration, which asks the model itself."""
        return method if isinstance(method := self.methods.calibration, Head) else None

    @property
    def is_default(self) -> bool:
        return isinstance(self.methods.calibration, Guided)

    @property
    def labels(self) -> Labels:
        """The classes, with the threshold that was learned for them."""
        return replace(self.classes, threshold=self.head.threshold_) if self.head else self.classes

    @cached_property
    def fields(self) -> Sequence[str]:
        return Template(self.settings.template).fields

    @cached_property
    def shown_pool(self) -> Pool:
        """The examples as the readers get them."""
        return Pool(self.cleaned(self.pool.rows), self.pool.labels, self.pool.class_count)

    @cached_property
    def sampled(self) -> list[int]:
        """The examples that a head learns from."""
        return self.shown_pool.sample(self.head.sample, self.settings.seed) if self.head else []

    @cached_property
    def spellings(self) -> SpellingIndex:
        return SpellingIndex([*map(text_of, self.shown_pool.rows)], self.pool.targets)

    def cleaned(self, rows: Sequence[Row]) -> Sequence[Row]:
        if not self.settings.clean:
            return rows
        return [{name: clean(text) for name, text in row.items()} for row in rows]

    def by_class(self, scores: np.ndarray) -> np.ndarray:
        """From [rows, the prompt's words] to [rows, classes]. A class that the prompt does not
        name gets the row's mean score, which is no evidence for it or against it."""
        words = self.classes.words
        column = {word: i for i, word in enumerate(self.settings.prompt_words or words)}
        with_mean = np.column_stack([scores, scores.mean(axis=1)])
        return with_mean[:, [column.get(word, -1) for word in words]]

    def nearest(self, features: Features | None, probabilities: np.ndarray) -> np.ndarray:
        """Each row's nearest example, or -1 if the features do not tell."""
        similarity = self.head.similarity(features) if self.head and features else None
        if similarity is None:
            return np.full(len(probabilities), -1)
        targets = self.pool.take(self.sampled).targets
        return np.take(self.sampled, nearest(similarity, probabilities, targets))

    def held_out(self) -> dict[int, np.ndarray]:
        """Examples' probabilities from fits that lacked them, by index, if the method made any."""
        logits = self.head.held_out() if self.head else {}
        return {i: self.classes.probabilities(row[None])[0] for i, row in logits.items()}

    def arguments(self) -> dict[str, Any]:
        """Those of an estimator that would be fitted alike, apart from its language model."""
        settings, labels = self.settings, self.classes
        same = "template", "instruction", "separator", "chat", "blank", "clean"
        found = {name: getattr(settings, name) for name in same} | self.methods._asdict()
        for axis, plain in ("select", Fixed), ("scoring", Direct):
            if self.is_default and type(found[axis]) is plain:
                found[axis] = "auto"
        found["label_words"] = dict(zip(labels.classes, labels.words, strict=True))
        if labels.descriptions or labels.kind != "single" or not self.pool.counts.all():
            descriptions = labels.descriptions or [""] * len(labels)
            found["classes"] = dict(zip(labels.classes, descriptions, strict=True))
        if labels.other is not None:
            found["other"] = labels.classes[labels.other]
        if labels.weights:
            found["class_weight"] = dict(zip(labels.classes, labels.weights, strict=True))
        # The method may name a model's folder from another working folder.
        found |= {kind: name for kind, name in self.readers.items() if Path(name).is_absolute()}
        found["shots"] = self.asked_shots
        return found | {"ordered": labels.kind == "ordered", "random_state": settings.seed}

    def with_prompt_of(self, earlier: "Fitted") -> "Fitted":
        """This with an earlier fit's prompt, if its demonstrations are still examples."""
        if earlier.demonstrations is None or _arguments(self) != _arguments(earlier):
            return self
        now = {example: i for i, example in enumerate(_examples(self.pool))}
        moved = [now.get(example, -1) for example in _examples(earlier.pool)]
        shown = earlier.demonstrations
        contexts = [tuple(d._replace(example=moved[d.example]) for d in c) for c in shown.contexts]
        if any(d.example < 0 for context in contexts for d in context):
            return self
        settings = replace(earlier.settings, corpus=self.settings.corpus)
        kept = Demonstrations(contexts, shown.dropped, kept=True)
        return replace(self, settings=settings, demonstrations=kept)


def _examples(pool: Pool) -> list[str]:
    return [repr(pair) for pair in zip(pool.rows, pool.labels.tolist(), strict=True)]


def _arguments(fitted: Fitted) -> list[object]:
    """What the user chose for the prompt, as against what was worked out from the examples."""
    settings = replace(fitted.settings, corpus=None, shots=0, introduction=None, stand_ins=())
    methods = [(type(method), method.get_params()) for method in fitted.methods]
    return [settings, fitted.asked_shots, replace(fitted.classes, weights=()), methods]
