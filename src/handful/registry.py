"""The one table of methods. It feeds the CLI, the help text, the errors and the saved format."""

import importlib
import inspect
import json
from typing import Any, NamedTuple

from handful.errors import HandfulError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M"


class Entry(NamedTuple):
    module: str
    class_name: str

    def load(self) -> type:
        found: type = getattr(importlib.import_module(f"handful.{self.module}"), self.class_name)
        return found


METHODS: dict[str, dict[str, Entry]] = {
    "select": {
        "fixed": Entry("selection.fixed", "Fixed"),
        "first": Entry("selection.fixed", "First"),
        "random": Entry("selection.uniform", "Random"),
        "bm25": Entry("selection.bm25", "BM25"),
        "topk": Entry("selection.dense", "TopK"),
        "farthest": Entry("selection.dense", "Farthest"),
        "epr": Entry("selection.epr", "EPR"),
    },
    "scoring": {
        "direct": Entry("scoring.direct", "Direct"),
        "iccd": Entry("scoring.iccd", "ICCD"),
        "channel": Entry("scoring.channel", "Channel"),
    },
    "calibration": {
        "none": Entry("calibration.base", "NoCalibration"),
        "idaicl": Entry("calibration.idaicl", "IDAICL"),
        "idaicl-centered": Entry("calibration.idaicl_centered", "IDAICLCentered"),
        "contextual": Entry("calibration.content_free", "Contextual"),
        "domain": Entry("calibration.content_free", "Domain"),
        "batch": Entry("calibration.batch", "Batch"),
        "prototypical": Entry("calibration.prototypical", "Prototypical"),
        "hidden": Entry("calibration.hidden", "Hidden"),
        "knn": Entry("calibration.knn", "KNN"),
        "probe": Entry("calibration.probe", "Probe"),
        "blend": Entry("calibration.blend", "Blend"),
    },
}


def build(axis: str, spec: str) -> Any:
    """Make the method that a string such as `iccd:alpha=0.5,negatives=label` names."""
    name, _, options = (part.strip() for part in spec.partition(":"))
    if name not in METHODS[axis]:
        raise HandfulError(
            f"There is no {axis} method {name!r}. Choose from: auto, {', '.join(METHODS[axis])}."
        )
    cls = METHODS[axis][name].load()
    known = list(inspect.signature(cls).parameters)
    params = {}
    for option in filter(None, options.split(",")):
        key, equals, value = (part.strip() for part in option.partition("="))
        if not equals or key not in known:
            takes = f"It takes {', '.join(f'{k}=' for k in known)}" if known else "It takes none"
            raise HandfulError(f"{name} has no option {option.strip()!r}. {takes}.")
        params[key] = _parse_value(value)
    return cls(**params)


def name_of(axis: str, method: object) -> str | None:
    """The table's name for a method, or None for a class of the user's own."""
    cls = type(method)
    for name, entry in METHODS[axis].items():
        if (cls.__module__, cls.__name__) == (f"handful.{entry.module}", entry.class_name):
            return name
    return None


def _parse_value(text: str) -> Any:
    if text == "null":  # the name of one of ICCD's negatives, not JSON's None
        return text
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        try:
            return float(text)  # such as ".5", which JSON refuses
        except ValueError:
            return text
