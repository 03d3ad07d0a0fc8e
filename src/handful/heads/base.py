from collections.abc import Sequence
from typing import Protocol

import numpy as np

from handful.core.calibration import Calibration
from handful.core.capabilities import Capability
from handful.core.examples import Pool
from handful.core.features import Features, FeatureSpec
from handful.core.rows import Row


class ExampleReader(Protocol):
    pool: Pool

    def example_features(self, spec: FeatureSpec, most: int) -> tuple[Features, Pool]: ...


class RowReader(Protocol):
    def features(self, spec: FeatureSpec) -> Features: ...


class Head(Calibration):
    """A calibration that sees only arrays. Subclass this, and write `learn` and `logits`.

    Args:
        sample: The most examples to learn from.
    """

    needs_answer_position = True
    needs_every_class = True

    def __init__(self, sample: int = 2048) -> None:
        self.sample = sample

    @property
    def spec(self) -> FeatureSpec:
        """The features that it takes. By default, the last hidden state."""
        return FeatureSpec()

    def learn(self, features: Features, examples: Pool, shares: np.ndarray) -> None:
        """Fit on the examples' features. `shares` are the classes' shares before any sampling."""
        raise NotImplementedError

    def logits(self, features: Features) -> np.ndarray:
        """[rows, classes]."""
        raise NotImplementedError

    # The methods below connect `spec`, `learn` and `logits` to the pipeline.

    def validate(self) -> None:
        self._check_number("sample", least=1, whole=True)

    def fit(self, scorer: ExampleReader, unlabelled: Sequence[Row]) -> None:
        self.learn(*scorer.example_features(self.spec, self.sample), scorer.pool.shares)

    def decide(self, reading: RowReader) -> np.ndarray:
        return self.logits(reading.features(self.spec))

    @property
    def needs_labels(self) -> bool:  # type: ignore[override]
        return self.spec.scores

    def layers(self, layer_count: int) -> Sequence[int]:
        return self.spec.layers(layer_count)

    def needs(self) -> set[Capability]:
        return self.spec.needs

    def encoders(self) -> Sequence[str]:
        return [self.spec.encoder] if self.spec.encoder else []
