"""Everything that went into one row's answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from handful.core.features import Features
from handful.core.labels import Labels
from handful.core.report import aligned
from handful.core.rows import Row
from handful.heads.signals import Stacked
from handful.pipeline.fitted import Fitted
from handful.prompt.tokens import visible
from handful.readers.scorer import Reading

SMALLEST = 1e-15  # stands for a probability of 0, whose logit no parts could add up to
NEGLIGIBLE = 1e-6  # a step that moves no logit by more is left out
SHOWN_CLASSES = 5

Parts = Mapping[str, np.ndarray]  # each [1, classes]


class Example(NamedTuple):
    """A labelled row: its text (a dict, if there are several fields) and its label."""

    input: str | dict[str, str]
    label: Any


class Why(NamedTuple):
    runner_up: Any  # the likeliest class that the row is not given
    nearest_example: Example | None


@dataclass(frozen=True)
class Explanation:
    """The prompts, the demonstrations and `label_scores` are empty without a language model, and
    the negative fields are None without ICCD.

    Attributes:
        parts: For each signal or step, what it adds to each class's logit. They add up to `totals`,
            whose softmax is `probabilities`, or whose sigmoid is with several labels a row.
        scores: Under the default and `blend`, the `totals`. Otherwise the `label_scores`.
        label_scores: The language model's log-probabilities, before any contrast or calibration.
        prompts: For each class, the exact text before what is scored. Except under channel scoring
            those are all one text, `prompt`.
    """

    label: Any
    probabilities: dict[Any, float]
    prompt: str | None = None
    prompts: dict[Any, str] = field(default_factory=dict)
    demonstrations: list[Example] = field(default_factory=list)
    scores: dict[Any, float] = field(default_factory=dict)
    negative_prompt: str | None = None
    negative_demonstrations: list[Example] | None = None
    negative_scores: dict[Any, float] | None = None
    label_scores: dict[Any, float] = field(default_factory=dict)
    parts: dict[str, dict[Any, float]] = field(default_factory=dict)
    runner_up: Any = None
    nearest_example: Example | None = None
    by_student: bool = False

    @classmethod
    def of(cls, labels: Labels, probabilities: np.ndarray, parts: Parts) -> "Explanation":
        """With one label a row only differences count, so each part is given the mean 0."""

        def by_class(values: np.ndarray) -> dict[Any, float]:
            return dict(zip(labels.classes, values[0].tolist(), strict=True))

        several, chosen = labels.kind == "multi", labels.chosen(probabilities[0])
        found = cls(
            chosen if several else chosen[0],
            by_class(probabilities),
            parts={name: by_class(p if several else p - p.mean()) for name, p in parts.items()},
            runner_up=labels.runner_up(probabilities[0]),
        )
        return replace(found, scores=found.totals)

    @property
    def totals(self) -> dict[Any, float]:
        return {c: sum(part[c] for part in self.parts.values()) for c in self.probabilities}

    @property
    def votes(self) -> dict[str, Any]:
        """The class that each part favours most. One that favours none is left out."""
        parts = ((name, p) for name, p in self.parts.items() if np.ptp([*p.values()]) > NEGLIGIBLE)
        return {name: max(part, key=part.__getitem__) for name, part in parts}

    def table(self) -> str:
        """The parts as text, for the likeliest few classes."""
        p = self.probabilities
        shown = sorted(p, key=p.__getitem__, reverse=True)[:SHOWN_CLASSES]
        lines = (self.parts | {"total": self.totals}).items()
        grid = [[name, *(f"{part[c]:+.2f}" for c in shown)] for name, part in lines]
        last = ["probability", *(f"{p[c]:.1%}" for c in shown)]
        return aligned([["", *map(str, shown)], *grid, last])

    def unread(self, labels: Labels, probabilities: np.ndarray) -> "Explanation":
        """For a row that says nothing, and gets these probabilities whatever the signals say."""
        p = probabilities[None].clip(SMALLEST, 1 - SMALLEST)
        parts = {"says nothing": logit(p) if labels.kind == "multi" else np.log(p)}
        answer = Explanation.of(labels, probabilities[None], parts)
        names = "label", "probabilities", "scores", "parts", "runner_up", "nearest_example"
        return replace(self, **{name: getattr(answer, name) for name in names})


def example_at(fitted: Fitted, index: int) -> Example | None:
    if index < 0:
        return None
    given = list(compress(fitted.classes.classes, fitted.pool.targets[index]))
    return _example(fitted.pool.rows[index], given if fitted.classes.kind == "multi" else given[0])


def explain(
    fitted: Fitted,
    probabilities: np.ndarray,
    logits: np.ndarray,
    features: Features | None,
    reading: Reading | None,
) -> Explanation:
    """The arrays are of one row. A paper's calibration has no `features`."""
    labels, head, read = fitted.labels, fitted.head, _prompts(fitted, reading) if reading else {}
    if head and features:
        parts = head.parts(features)
        steps = {"order": labels.kind == "ordered", "unlike every class": labels.other is not None}
    else:
        parts = {"label scores": np.array([[*read["label_scores"].values()]])}
        steps = {"contrast": "negative_scores" in read, "calibration": True}
    rest = np.maximum(logits, logits.max() - 700) - sum(parts.values())  # a logit may be -inf
    if (abs(rest).max() if labels.kind == "multi" else np.ptp(rest)) > NEGLIGIBLE:
        parts[", and ".join(compress(steps, steps.values())) or "rounding"] = rest
    if labels.weights:
        parts["class weights"] = np.log([labels.weights])
    found = replace(Explanation.of(labels, probabilities, parts), **read)
    return found if isinstance(head, Stacked) else replace(found, scores=found.label_scores)


def _prompts(fitted: Fitted, reading: Reading) -> dict[str, Any]:
    """The fields of an `Explanation` that come from the language model."""
    classes, task, [query] = fitted.classes.classes, reading.scorer.task, reading.queries
    questions = task.prompter.questions(query.row)

    def by_class(values: list[Any]) -> dict[Any, Any]:
        return dict(zip(classes, values * (len(classes) // len(values)), strict=True))

    def side(context: int, prefix: str) -> dict[str, Any]:
        shown = query.prompt.contexts[context]
        prompt = visible(query.prompt.texts[context] + questions[0])
        scores = fitted.by_class(reading.raw_scores[context].numpy())
        return {
            f"{prefix}prompt": None if task.prompter.label_first else prompt,
            f"{prefix}demonstrations": [_example(task.pool.rows[i], classes[c]) for i, c in shown],
            f"{prefix or 'label_'}scores": by_class(scores[0].tolist()),
        }

    prompts = by_class([visible(query.prompt.texts[0] + question) for question in questions])
    negative = side(1, "negative_") if len(query.prompt.contexts) > 1 else {}
    return {"prompts": prompts, **side(0, ""), **negative}


def _example(row: Row, label: Any) -> Example:
    return Example(dict(row) if len(row) > 1 else next(iter(row.values())), label)
