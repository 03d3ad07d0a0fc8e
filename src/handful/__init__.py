"""Label text from a handful of examples, with a local language model and no fine-tuning."""

from typing import TYPE_CHECKING, Any

from handful.backends import BACKENDS
from handful.core.entry import Entry
from handful.core.errors import HandfulError, HandfulWarning, TruncationWarning
from handful.core.listener import Listener
from handful.core.version import __version__
from handful.papers.registry import METHODS

if TYPE_CHECKING:
    from handful.backends.estimates import estimate_cost
    from handful.backends.local import Engine
    from handful.backends.remote import RemoteModel
    from handful.classifier import FewShotClassifier, MultiLabelClassifier
    from handful.core.calibration import Calibration
    from handful.discovery.codebook import discover
    from handful.discovery.new_topics import new_topics
    from handful.jobs.label_file import label_file
    from handful.papers.generation import FewShotGenerator
    from handful.readers.store import FeatureStore
    from handful.readers.task import Scoring, Selector
    from handful.student import StudentClassifier, load

__all__ = [
    "Calibration",
    "Engine",
    "FeatureStore",
    "FewShotClassifier",
    "FewShotGenerator",
    "HandfulError",
    "HandfulWarning",
    "Listener",
    "MultiLabelClassifier",
    "RemoteModel",
    "Scoring",
    "Selector",
    "StudentClassifier",
    "TruncationWarning",
    "__version__",
    "discover",
    "estimate_cost",
    "label_file",
    "load",
    "new_topics",
]

# Loaded on first use, so that importing the package does not import torch.
_LAZY = {
    entry.class_name: entry
    for entry in (
        Entry("classifier", "FewShotClassifier"),
        Entry("classifier", "MultiLabelClassifier"),
        Entry("student", "StudentClassifier"),
        Entry("student", "load"),
        Entry("papers.generation", "FewShotGenerator"),
        Entry("core.calibration", "Calibration"),
        Entry("readers.task", "Scoring"),
        Entry("readers.task", "Selector"),
        Entry("readers.store", "FeatureStore"),
        Entry("backends.estimates", "estimate_cost"),
        Entry("discovery.codebook", "discover"),
        Entry("discovery.new_topics", "new_topics"),
        Entry("jobs.label_file", "label_file"),
        *BACKENDS.values(),
        *(entry for axis in METHODS.values() for entry in axis.values()),
    )
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'handful' has no attribute {name!r}")
    return _LAZY[name].load()


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
