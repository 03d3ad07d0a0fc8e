"""What the methods on all three axes have in common."""

import math
import os
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from handful.core.capabilities import Capability
from handful.core.errors import HandfulError, listing


class Method(BaseEstimator):
    """The constructor only stores. What `fit` learns goes in attributes that end in `_`, as NumPy
    arrays or JSON values, and those are what a saved classifier keeps.

    Attributes:
        version: Raise it when the formula changes, so that no job mixes two kinds of answer.
        constants: JSON values that answers depend on. A loaded method has those it was saved with.
    """

    version: ClassVar[int] = 1
    constants: Mapping[str, Any] = {}

    def validate(self) -> None:
        """Refuse bad options. This runs before the model is loaded."""

    def needs(self) -> set[Capability]:
        """What the back end must give. `fit` refuses one that cannot."""
        return set()

    def encoders(self) -> Sequence[str]:
        """The sentence encoders that the fitted method's answers depend on."""
        return ()

    def learned(self) -> dict[str, Any]:
        """What to save. These names are part of the saved format."""
        return {k: v for k, v in vars(self).items() if k.endswith("_") and not k.startswith("_")}

    def restore(self, learned: Mapping[str, Any]) -> None:
        """Set the attributes that `learned` returned. Override both to rename an attribute."""
        for name, value in learned.items():
            setattr(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if not k.startswith("_")}  # leave out caches

    def _check_number(self, option: str, least: float = 0, whole: bool = False) -> None:
        check_number(f"{type(self).__name__}'s {option}", getattr(self, option), least, whole)

    def _check_name(self, option: str) -> None:
        if not isinstance(value := getattr(self, option), str | os.PathLike) or not value:
            raise HandfulError(
                f"{type(self).__name__}'s {option} must be a model's name or folder, not {value!r}."
            )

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
