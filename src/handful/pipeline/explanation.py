"""Everything that went into one row's answer."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from handful.pipeline.reading import Reading
from handful.prompt.tokens import visible


class Example(NamedTuple):
    """A demonstration as shown: its text (a dict, if there are several fields) and its label."""

    input: str | dict[str, str]
    label: Any


@dataclass(frozen=True)
class Explanation:
    """`prompts` has, for each class, the exact text before what is scored. Except under channel
    scoring those are all one text, `prompt`. `scores` are log-probabilities, before any contrast
    or calibration. The negative fields are None without ICCD."""

    label: Any
    probabilities: dict[Any, float]
    prompt: str | None
    prompts: dict[Any, str]
    demonstrations: list[Example]
    scores: dict[Any, float]
    negative_prompt: str | None = None
    negative_demonstrations: list[Example] | None = None
    negative_scores: dict[Any, float] | None = None


def explain(reading: Reading, classes: list[Any], probabilities: list[float]) -> Explanation:
    task, [query] = reading.scorer.task, reading.queries
    questions = task.prompter.questions(query.row)

    def by_class(values: list[Any]) -> dict[Any, Any]:
        return dict(zip(classes, values * (len(classes) // len(values)), strict=True))

    def side(context: int, prefix: str) -> dict[str, Any]:
        rows = [(task.pool.rows[i], classes[label]) for i, label in query.prompt.contexts[context]]
        prompt = visible(query.prompt.texts[context] + questions[0])
        scores = reading.scorer.by_class(reading.raw_scores[context].numpy())
        return {
            f"{prefix}prompt": None if task.prompter.label_first else prompt,
            f"{prefix}demonstrations": [
                Example(dict(row) if len(row) > 1 else next(iter(row.values())), label)
                for row, label in rows
            ],
            f"{prefix}scores": by_class(scores[0].tolist()),
        }

    return Explanation(
        label=classes[probabilities.index(max(probabilities))],
        probabilities=by_class(probabilities),
        prompts=by_class([visible(query.prompt.texts[0] + question) for question in questions]),
        **side(0, ""),
        **(side(1, "negative_") if len(query.prompt.contexts) > 1 else {}),
    )
