"""This project's `blend`: reading the examples for its head."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from handful.core.errors import HandfulError
from handful.core.features import Features, FeatureSpec
from handful.core.hashing import seeded
from handful.core.rows import Row
from handful.heads.blend import BlendHead
from handful.pipeline.calibration.content_free import random_words
from handful.pipeline.scorer import Scorer
from handful.prompt.prompt import Prompt

MANY_CLASSES = 10  # from here on, a sentence encoder is worth its time
MAX_LABEL_TOKENS = 32  # past this, scoring the labels would cost more than reading the row
RANDOM_TEXTS = 8


class Blend(BlendHead):
    """Joins a probe of the model's inner layers, centred label scores and sentence embeddings.

    Args:
        encoder: The sentence encoder, used only with many classes. "none" does without.
        sample: The most examples to learn from.
    """

    names_: list[str] = []  # noqa: RUF012

    def __init__(
        self, encoder: str = "sentence-transformers/all-MiniLM-L6-v2", sample: int = 2048
    ) -> None:
        self.encoder = encoder
        self.sample = sample

    @property
    def spec(self) -> FeatureSpec:
        return FeatureSpec(
            scores="scores" in self.names_,
            answer_depths=tuple(self.constants["answer_depths"]),
            pooled_depths=tuple(self.constants["pooled_depths"]),
            encoder=self.encoder if "embeddings" in self.names_ else None,
        )

    def fit(self, scorer: Scorer, unlabelled: Sequence[Row]) -> None:  # type: ignore[override]
        pool, examples = scorer.pool, scorer.sample_examples(self.sample)
        spec = replace(self.spec, scores=scorer.label_cost <= MAX_LABEL_TOKENS, encoder=None)
        features = read_examples(scorer, examples.rows, spec)
        if pool.class_count >= MANY_CLASSES and self.encoder != "none":
            try:
                features = features.with_blocks(scorer.embeddings(self.encoder, examples.rows))
            except HandfulError as error:
                scorer.notices.append(f"{error} Going on without embeddings.")
        scarcity = _scarcity(len(pool) / pool.class_count) if scorer.prompt else 0.0
        wanted = scarcity and spec.scores
        neutral = read_random_words(scorer, examples.rows, spec, scorer.prompt) if wanted else None
        self.learn(features, examples, pool.shares, scarcity, neutral)


def read_examples(
    scorer: Scorer, rows: Sequence[Row], spec: FeatureSpec, words: Sequence[Row] = ()
) -> Features:
    """Each example as read under a prompt that does not show it.

    Where no spare example can take its place, that prompt is shorter than the one for new rows,
    which shifts all states and scores. The shift is measured on random words, drawn from `words`
    or else from the examples, and subtracted.
    """
    parts, prompts = [], []
    for reading in scorer.read_blind(rows, spec.scores, scorer.layers(spec)):
        parts.append(reading.features(spec))
        prompts += [query.prompt for query in reading.queries]
    features, shared = Features.join(parts), scorer.prompt
    if shared is None:
        return features
    for prompt in dict.fromkeys(p for p in prompts if len(p.contexts[0]) < len(shared.contexts[0])):
        members = [i for i, own in enumerate(prompts) if own == prompt]
        full, short = (read_random_words(scorer, words or rows, spec, p) for p in (shared, prompt))
        for name, block in features.blocks.items():
            block[members] += full[name].mean(axis=0) - short[name].mean(axis=0)
    return features


def read_random_words(
    scorer: Scorer, rows: Sequence[Row], spec: FeatureSpec, prompt: Prompt | None
) -> Features:
    """Texts of words drawn from the rows, which show the effect of the prompt alone."""
    texts = random_words(seeded(scorer.seed, "references"), rows, RANDOM_TEXTS)
    return scorer.features(texts, spec, prompt)


def _scarcity(examples_a_class: float) -> float:
    """1 with up to two examples a class, falling to 0 at eight."""
    return float(np.clip((8 / examples_a_class - 1) / 3, 0, 1))
