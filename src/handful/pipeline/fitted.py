"""All that a fitted classifier is, apart from its model. This is what is saved."""

from collections.abc import Sequence
from dataclasses import dataclass, field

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

    def demonstrations_in(self, other: "Fitted") -> Demonstrations | None:
        """These demonstrations among another's examples, or None if they cannot serve there."""
        if self.demonstrations is None or _prompt_settings(self) != _prompt_settings(other):
            return None
        now = {example: i for i, example in reversed(list(enumerate(_examples(other.pool))))}
        moved = [now.get(example) for example in _examples(self.pool)]
        contexts = self.demonstrations.contexts
        if any(moved[shown.example] is None for context in contexts for shown in context):
            return None
        kept = [tuple(d._replace(example=moved[d.example] or 0) for d in c) for c in contexts]
        return Demonstrations(kept, self.demonstrations.dropped, kept=True)


def _examples(pool: Pool) -> list[tuple[object, ...]]:
    return [(*row.values(), label) for row, label in zip(pool.rows, pool.labels, strict=True)]


def _prompt_settings(fitted: Fitted) -> list[object]:
    methods = fitted.methods.select, fitted.methods.scoring
    settings = vars(fitted.settings) | {"corpus": None}
    return [settings, fitted.labels, *((type(m), m.get_params()) for m in methods)]
