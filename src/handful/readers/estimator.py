"""What the classifier and the generator share: a model that is loaded once, and a seed."""

import os
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from handful.backends.base import Backend
from handful.backends.local import Engine
from handful.core.errors import HandfulError
from handful.core.listener import QUIET, Listener
from handful.core.method import check_number

Model = str | os.PathLike[str] | Backend


class ModelEstimator(BaseEstimator):
    """Loads its model at the first `fit`, and keeps it for later ones and for its clones.

    Attributes:
        listener: Set it, to be told of progress, and of what would otherwise be warnings.
    """

    model: Any
    device: str | None
    dtype: str | None
    listener: Listener = QUIET

    def _engine(self, revision: str | None = None, dtype: str | None = None) -> Backend:
        if isinstance(self.model, Backend):
            return self.model
        if not isinstance(self.model, str | os.PathLike):
            raise HandfulError(
                f"model takes a name, a folder or an Engine, not {self.model!r:.60}."
            )
        dtype = dtype or self.dtype
        key, loaded = (os.fspath(self.model), self.device, dtype), self._loaded
        if key not in loaded:
            loaded[key] = Engine(self.model, device=self.device, dtype=dtype, revision=revision)
        return loaded[key]

    @cached_property
    def _loaded(self) -> dict[tuple[str, str | None, str | None], Backend]:
        return {}

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        twin._loaded = self._loaded
        return twin


def seed_of(random_state: Any) -> int:
    """A whole number for any `random_state` that scikit-learn takes."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    check_number("random_state", random_state, whole=True)
    return int(random_state)
