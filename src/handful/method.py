"""What the methods on all three axes have in common."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from sklearn.base import BaseEstimator

from handful.engine import Engine
from handful.errors import HandfulError, listing
from handful.examples import Context, Pool
from handful.prompt.prompter import Prompter


@dataclass(frozen=True)
class Task:
    """What a method has to work with."""

    pool: Pool
    prompter: Prompter
    engine: Engine
    shots: int
    seed: int

    def render(self, context: Context) -> str:
        words = self.prompter.words
        return self.prompter.context([(self.pool.rows[i], words[label]) for i, label in context])


class Method(BaseEstimator):
    """The constructor only stores. What `fit` learns goes in attributes that end in `_`, as NumPy
    arrays or JSON values, and those are what a saved classifier keeps."""

    def validate(self) -> None:
        """Refuse bad options. This runs before the model is loaded."""

    def learned(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k.endswith("_") and not k.startswith("_")}

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if not k.startswith("_")}  # those are caches

    def _check_number(self, option: str, least: float = 0, whole: bool = False) -> None:
        check_number(f"{type(self).__name__}'s {option}", getattr(self, option), least, whole)

    def _check_choice(self, option: str, choices: Collection[Any]) -> None:
        if (value := getattr(self, option)) not in choices:
            raise HandfulError(
                f"{type(self).__name__}'s {option} cannot be {value!r}. "
                f"Choose from: {listing([choice for choice in choices if choice is not None])}."
            )


def check_number(name: str, value: Any, least: float = 0, whole: bool = False) -> None:
    right_type = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not right_type or not least <= value < math.inf:
        kind = "a whole number" if whole else "a number"
        raise HandfulError(f"{name} must be {kind}, {least} or more, not {value!r}.")
