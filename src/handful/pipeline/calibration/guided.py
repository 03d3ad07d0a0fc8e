"""This project's default, `guided`: reading names, examples and unlabelled rows for its head."""

from collections.abc import Sequence

import numpy as np

from handful.backends.language import encoder_for
from handful.core.capabilities import Capability
from handful.core.errors import HandfulError
from handful.core.features import Features, FeatureSpec
from handful.core.rows import Row, duplicate_key, text_of
from handful.heads.evidence import Evidence
from handful.heads.guided import GuidedHead
from handful.pipeline.calibration.blend import MAX_LABEL_TOKENS, read_examples, read_random_words
from handful.pipeline.scorer import Scorer


class Guided(GuidedHead):
    """Joins what the classes' names say with what the examples teach, however few they are.

    Args:
        encoder: The sentence encoder. "auto" picks one for the texts' language, and "none" does
            without.
        sample: The most examples to learn from.
        unlabelled: The most unlabelled rows to read in `fit`.
    """

    learns_from_unlabelled = True
    encoder_: str | None = None
    reads_: Sequence[str] = ()  # nothing before `fit`, which uses whatever the back end has

    def __init__(self, encoder: str = "auto", sample: int = 2048, unlabelled: int = 256) -> None:
        self.encoder = encoder
        self.sample = sample
        self.unlabelled = unlabelled

    def validate(self) -> None:
        super().validate()
        self._check_name("encoder")
        self._check_number("unlabelled", whole=True)

    @property
    def spec(self) -> FeatureSpec:
        inner = "inner states" in self.reads_
        return FeatureSpec(
            scores="scores" in self.reads_,
            states="last state" in self.reads_,
            answer_depths=tuple(self.constants["answer_depths"]) if inner else (),
            pooled_depths=tuple(self.constants["pooled_depths"]) if inner else (),
            encoder=self.encoder_,
        )

    def fit(self, scorer: Scorer, unlabelled: Sequence[Row]) -> None:  # type: ignore[override]
        self.learn_from(self.gather(scorer, unlabelled), self.spec.blocks)
        self.held_ = np.array(scorer.sampled_examples(self.sample), dtype=int)[self.held_]

    def gather(self, scorer: Scorer, unlabelled: Sequence[Row]) -> Evidence:
        """Read all that the head learns from."""
        self.reads_ = _available(scorer)
        self._embed_names(scorer, unlabelled)
        self.prepare(scorer)
        spec, examples = self.spec, scorer.sample_examples(self.sample)
        # Random words are drawn from the unlabelled rows alone, so a new label changes none.
        sample = scorer.sample(unlabelled, self.unlabelled)
        words = [scorer.as_read(row) for row in sample or examples.rows[: self.unlabelled or 256]]
        sheet = list({duplicate_key(r): r for r in sample if not scorer.pool.copies(r)}.values())
        return Evidence(
            scorer.labels,
            examples,
            scorer.pool.counts,
            read_examples(scorer, examples.rows, spec, words),
            scorer.blind_features(sheet, spec),
            read_random_words(scorer, words, spec, scorer.prompt) if words else Features.join([]),
            self.names_,
        )

    def prepare(self, scorer: Scorer) -> None:
        if (encoder := self.encoder_) and (names := self.names_) is not None:
            scorer.read_excerpts(
                self.constants["excerpt_characters"],
                lambda sentences: (scorer.embed(encoder, sentences) @ names.T).max(axis=1),
            )

    def held_out(self) -> dict[int, np.ndarray]:
        return dict(zip(self.held_.tolist(), self.held_logits_, strict=True))

    def _embed_names(self, scorer: Scorer, rows: Sequence[Row]) -> None:
        self.encoder_, self.names_ = None, None
        if self.encoder == "none":
            return
        meanings = [scorer.labels.meaning(c) for c in range(len(scorer.labels))]
        texts = [text_of(row) for row in rows] or meanings
        encoder = encoder_for(texts) if self.encoder == "auto" else self.encoder
        try:
            self.encoder_, self.names_ = encoder, scorer.embed(encoder, meanings)
        except HandfulError as error:
            if self.encoder != "auto":
                raise
            scorer.notices.append(f"{error} Going on without a sentence encoder.")


def _available(scorer: Scorer) -> list[str]:
    has = scorer.backend.capabilities
    # With no states, scores are all that the model can add, and are read whatever they cost.
    worth_it = scorer.label_cost <= MAX_LABEL_TOKENS or Capability.LAST_STATE not in has
    found = {
        "scores": Capability.LABEL_SCORES in has and worth_it,
        "last state": Capability.LAST_STATE in has,
        "inner states": Capability.INNER_STATES in has,
    }
    return [name for name, available in found.items() if available]
