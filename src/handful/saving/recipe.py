"""A fitted classifier as JSON values and arrays, and back."""

import inspect
from collections.abc import Mapping
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from handful.core.errors import HandfulError
from handful.core.examples import Demonstration, Pool
from handful.core.features import FeatureSpec
from handful.core.hashing import digest
from handful.core.labels import Labels
from handful.core.method import Method
from handful.core.version import __version__
from handful.papers import registry
from handful.papers.axes import Axes
from handful.pipeline.fitted import Demonstrations, Fitted, Settings
from handful.saving.old_formats import FIRST_OPTIONS, Arrays


def recipe(fitted: Fitted) -> dict[str, Any]:
    """What went into `fit`.

    Fingerprints hash this, so whatever format 1 did not have is left out while it has its
    default. Adding a setting or option then does not make unfinished jobs start over.
    """
    settings, labels = _without_defaults(fitted.settings), _without_defaults(fitted.classes)
    words = {"template": settings.pop("template"), "words": labels.pop("words")}
    shown = fitted.demonstrations
    return {
        "settings": words | settings,
        "methods": {axis: _method(axis, m) for axis, m in fitted.methods._asdict().items()},
        "classes": labels.pop("classes"),
        "examples": fitted.pool.rows,
        "labels": fitted.pool.labels.tolist(),
        **({"about_classes": labels} if labels else {}),
        **({"demonstrations": asdict(shown)} if shown and shown.kept else {}),
    }


def encode(fitted: Fitted) -> tuple[dict[str, Any], Arrays]:
    """The recipe in full, with what `fit` learned."""
    body = recipe(fitted)
    arrays: Arrays = {} if fitted.landmarks is None else {"landmarks": fitted.landmarks}
    body["demonstrations"] = fitted.demonstrations and asdict(fitted.demonstrations)
    body["features"] = fitted.spec and asdict(fitted.spec)
    body |= {"readers": fitted.readers, "asked_shots": fitted.asked_shots}
    for axis, method in fitted.methods._asdict().items():
        if registry.name_of(axis, method) is None:
            raise HandfulError(
                f"{type(method).__name__} is not in handful's table of methods, and a saved "
                "classifier holds no code, so it cannot be saved."
            )
        learned = method.learned()
        own = {k: learned.pop(k) for k, v in list(learned.items()) if isinstance(v, np.ndarray)}
        arrays |= {f"{axis}.{k}": np.ascontiguousarray(v) for k, v in own.items()}
        body["methods"][axis] |= {
            "options": method.get_params(deep=False),
            "version": method.version,
            "constants": method.constants,
            "learned": learned,
        }
    return body, arrays


def decode(body: dict[str, Any], arrays: Arrays, revisions: dict[str, str | None]) -> Fitted:
    settings = dict(body["settings"])
    labels = Labels(body["classes"], settings.pop("words"), **body.get("about_classes", {}))
    methods = {axis: _restored(axis, saved, arrays) for axis, saved in body["methods"].items()}
    if shown := body["demonstrations"]:
        contexts = [tuple(Demonstration(*d) for d in context) for context in shown["contexts"]]
        shown = Demonstrations(**shown | {"contexts": contexts})
    pool = Pool(body["examples"], body["labels"], len(labels))
    spec = body["features"] and FeatureSpec(**body["features"])
    reading = body["readers"], spec, shown, revisions, body["asked_shots"]
    landmarks = arrays.get("landmarks")  # formats before 4 have none
    return Fitted(Settings(**settings), labels, pool, Axes(**methods), *reading, landmarks)


def heading(format: str, version: int, body: dict[str, Any]) -> dict[str, Any]:
    """What a saved file starts with."""
    found = {"format": format, "format_version": version, "written_by": f"handful {__version__}"}
    return found | {"digest": digest(body)}


def check_version(path: Path, manifest: Mapping[str, Any], latest: int) -> None:
    if (version := manifest["format_version"]) > latest:
        raise HandfulError(
            f"{path} is in format version {version}, which is newer than this handful reads "
            f"({latest}). Upgrade handful."
        )


def _without_defaults(value: Any) -> dict[str, Any]:
    """A dataclass's fields, without those that have their default."""
    found = ((f.name, getattr(value, f.name), f.default) for f in fields(value))
    return {name: given for name, given, default in found if default is MISSING or given != default}


def _method(axis: str, method: Method) -> dict[str, Any]:
    name, options = registry.name_of(axis, method), method.get_params(deep=False)
    if name is None:
        name = type(method).__qualname__
    else:
        usual, first = inspect.signature(type(method)).parameters, FIRST_OPTIONS.get(name, ())
        options = {k: v for k, v in options.items() if k in first or v != usual[k].default}
    found: dict[str, Any] = {"name": name, "options": options}
    if method.version != 1:
        found["version"] = method.version
    if method.constants:
        found["constants"] = method.constants
    return found


def _restored(axis: str, saved: Mapping[str, Any], arrays: Arrays) -> Any:
    method = registry.build(axis, saved["name"]).set_params(**saved["options"])
    if saved["version"] != method.version:
        raise HandfulError(
            f"This classifier uses version {saved['version']} of {saved['name']}, and this handful "
            f"has version {method.version}. Upgrade handful, or fit the classifier again."
        )
    prefix = f"{axis}."
    own = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
    method.constants = saved["constants"]
    method.restore(saved["learned"] | own)
    return method
