"""Label text from a handful of examples, with a local language model and no fine-tuning."""

import importlib
from typing import TYPE_CHECKING, Any

from handful.errors import HandfulError, HandfulWarning, TruncationWarning
from handful.registry import METHODS

if TYPE_CHECKING:
    from handful.classifier import FewShotClassifier
    from handful.engine import Engine
    from handful.generation import FewShotGenerator

__version__ = "0.1.0"
__all__ = [
    "Engine",
    "FewShotClassifier",
    "FewShotGenerator",
    "HandfulError",
    "HandfulWarning",
    "TruncationWarning",
]

# Loaded on first use, so that importing the package does not import torch.
_LAZY = {
    "Engine": "engine",
    "FewShotClassifier": "classifier",
    "FewShotGenerator": "generation",
    **{entry.class_name: entry.module for axis in METHODS.values() for entry in axis.values()},
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'handful' has no attribute {name!r}")
    return getattr(importlib.import_module(f"handful.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
