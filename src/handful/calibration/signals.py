"""What `blend` sees of a row, and of the examples."""

from collections.abc import Collection, Sequence

import numpy as np

from handful.calibration.content_free import random_words
from handful.engine.embedding import embed
from handful.examples import seeded, text_of
from handful.planner import Plan
from handful.prompt.template import Row
from handful.scorer import Reading, Scorer

DEPTHS = (1 / 2, 5 / 8, 3 / 4, 7 / 8)
# The last hidden state, three later layers at the answer, and three earlier ones over the query.
BLOCK_WEIGHTS = {"states": (1.0,) * 4 + (0.4,) * 3, "embeddings": (1.0,)}
REFERENCES = 8

Signals = dict[str, np.ndarray]  # scores are [rows, classes], the others [rows, blocks, width]


def layers(layer_count: int) -> list[int]:
    return [max(1, round(depth * layer_count)) for depth in DEPTHS]


def of_reading(reading: Reading, scores: bool) -> Signals:
    inner = reading.inner
    states = np.concatenate([reading.hidden[:, None], inner[:, 1 : len(DEPTHS)]], axis=1)
    signals = {"states": np.concatenate([states, inner[:, len(DEPTHS) : -1]], axis=1)}
    if scores:
        signals["scores"] = reading.scores - reading.scores.mean(axis=1, keepdims=True)
    return signals


def of_texts(scorer: Scorer, rows: Sequence[Row], encoder: str) -> np.ndarray:
    return embed(encoder, [text_of(row) for row in rows], scorer.task.engine.device)[:, None]


def of_examples(scorer: Scorer, rows: Sequence[Row], scores: bool) -> Signals:
    """Each example as read under a prompt that does not show it.

    With no spare to take its place, that prompt is shorter than the one that new rows will get,
    which moves all states and scores. The move is measured on random words, and undone.
    """
    planner, inner = scorer.planner, layers(scorer.task.engine.layer_count)
    parts, plans = [], []
    for reading in scorer.read_blind(rows, scores, inner):
        parts.append(of_reading(reading, scores))
        plans += [query.plan for query in reading.queries]
    signals = _joined(parts)
    if planner.per_query:
        return signals
    shorter = {id(p): p for p in plans if len(p.contexts[0]) < len(planner.shared.contexts[0])}
    target = of_random_words(scorer, rows, scores, planner.shared) if shorter else {}
    for plan in shorter.values():
        members = [i for i, own in enumerate(plans) if own is plan]
        for name, mean in of_random_words(scorer, rows, scores, plan).items():
            signals[name][members] += target[name] - mean
    return signals


def of_random_words(scorer: Scorer, rows: Sequence[Row], scores: bool, plan: Plan) -> Signals:
    """The mean over texts of words drawn from the rows: what the prompt alone brings about."""
    references = random_words(seeded(scorer.task.seed, "references"), rows, REFERENCES)
    queries = (scorer.planner.under(plan, row) for row in references)
    readings = scorer.read(queries, scores, layers(scorer.task.engine.layer_count))
    found = _joined([of_reading(reading, scores) for reading in readings])
    return {name: values.mean(axis=0) for name, values in found.items()}


def _joined(parts: Collection[Signals]) -> Signals:
    return {name: np.concatenate([part[name] for part in parts]) for name in next(iter(parts))}
