"""The constants of `guided`, chosen on training rows of the tuning tasks in docs/accuracy.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

USUAL_WEIGHTS = {  # of each signal, with no examples and with very many
    "scores": (0.18, 0.13),
    "names": (0.22, 0.06),
    "entailment": (0.19, 0.15),
    "states": (1.2, 2.0),
    "embeddings": (0.6, 1.0),
    "unlabelled states": (0.19, 0.1),
    "unlabelled embeddings": (0.25, 0.1),
}


@dataclass(frozen=True)
class SeveralLabels:
    weights: Mapping[str, float] = field(
        default_factory=lambda: (
            {"scores": 0.3, "names": 1.2, "entailment": 0.5, "states": 5.0, "embeddings": 5.0}
        )
    )
    rate_prior: int = 20
    usual_f1: float = 0.3


@dataclass(frozen=True)
class Other:
    name_similarity: float = 0.3
    fitting_quantile: float = 0.75
    spread: float = 0.12
    prior_rows: int = 8
    spreads: float = 1.65
    floor: float = 0.4
    softness: float = 0.3


@dataclass(frozen=True)
class Constants:
    """A saved classifier's own values are merged over these.

    So if a new field bears on how a fitted classifier reads or answers, its default must leave
    answers as they were. Give it today's value in `Guided.constants`.
    """

    answer_depths: Sequence[float] = (5 / 8, 3 / 4, 7 / 8)
    pooled_depths: Sequence[float] = (1 / 2, 5 / 8, 3 / 4)
    excerpt_characters: int = 800
    opening_characters: int = 0
    # signals.py
    block_weights: Sequence[float] = (1.0, 1.0, 1.0, 1.0, 0.4, 0.4, 0.4)
    sharpness_slope: float = 1 / 3
    max_sharpness: float = 1.5
    penalty: float = 0.45
    # guided/first_signals.py
    few_examples: int = 20
    usual_spread: Mapping[str, float] = field(
        default_factory=lambda: {"scores": 0.5, "names": 0.04}
    )
    bias_from_sheet: float = 0.6
    floor: float = -4.0
    # guided/one_label.py
    weights: Mapping[str, Sequence[float]] = field(default_factory=USUAL_WEIGHTS.copy)
    class_power: Sequence[float] = (0.4, 0.22)  # for probes, and for the other signals
    fading: float = 4.5
    prior_count: int = 3
    prior_power: float = 0.6
    offset_spread: float = 0.4
    many_sharpness: float = 1.4
    beside_yes_or_no: float = 0.25
    # guided/ordinal.py
    ordered_sharpness: float = 0.7
    # guided/self_training.py
    least_unlabelled: int = 30
    rounds: int = 5
    smoothing: float = 0.12
    rows_a_class: int = 10
    guess_sharpness: float = 1.7
    several: SeveralLabels = SeveralLabels()
    other: Other = Other()

    @classmethod
    def of(cls, saved: Mapping[str, Any]) -> Self:
        several, other = SeveralLabels(**saved.get("several", {})), Other(**saved.get("other", {}))
        in_use = {f.name: saved[f.name] for f in fields(cls) if f.name in saved}
        return cls(**{**in_use, "several": several, "other": other})
