"""All that a fitted classifier is, apart from its model. This is what is saved."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from handful.core.examples import Context, Pool
from handful.core.labels import Labels
from handful.pipeline.axes import Axes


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
    labels: Labels
    pool: Pool
    methods: Axes
    demonstrations: Demonstrations | None = None  # None if each row has its own, or before `fit`
    revisions: dict[str, str | None] = field(default_factory=dict)  # of the encoders, by name
    asked_shots: int | None = None  # before the default method chose to show none

    def held_out(self) -> dict[int, np.ndarray]:
        """Examples' probabilities from fits that lacked them, by index, if the method made any."""
        logits = self.methods.calibration.held_out()
        return {i: self.labels.probabilities(row[None])[0] for i, row in logits.items()}

    def added_arguments(self) -> dict[str, Any]:
        """The estimator's arguments about the classes, where they differ from the defaults."""
        labels, found = self.labels, dict[str, Any]()
        if labels.descriptions or labels.kind != "single" or not self.pool.counts.all():
            descriptions = labels.descriptions or [""] * len(labels)
            found["classes"] = dict(zip(labels.classes, descriptions, strict=True))
        if labels.other is not None:
            found["other"] = labels.classes[labels.other]
        if labels.kind == "ordered":
            found["ordered"] = True
        if labels.weights:
            found["class_weight"] = dict(zip(labels.classes, labels.weights, strict=True))
        return found | ({} if self.settings.blank == "error" else {"blank": self.settings.blank})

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
    return [settings, fitted.asked_shots, replace(fitted.labels, weights=()), methods]
