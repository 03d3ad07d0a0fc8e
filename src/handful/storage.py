"""Saved classifiers: one JSON file and one safetensors file, and never a pickle."""

import hashlib
import json
import os
import shutil
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from handful import __version__, registry
from handful.axes import Axes
from handful.engine import Engine
from handful.errors import HandfulError
from handful.examples import Pool
from handful.inputs import class_array

FORMAT = "handful-classifier"
FORMAT_VERSION = 1
MANIFEST = "classifier.json"


@dataclass(frozen=True)
class Settings:
    """The estimator's arguments, with nothing left to resolve."""

    template: str
    words: list[str]
    instruction: str | None
    separator: str
    chat: bool
    shots: int
    seed: int
    corpus: str | None  # a digest of the unlabelled rows, if any method learned from them


@dataclass(frozen=True)
class Fitted:
    """All that a fitted classifier is, but for its model."""

    settings: Settings
    classes: np.ndarray
    pool: Pool
    methods: Axes


@dataclass(frozen=True)
class SavedModel:
    name: str
    revision: str | None
    checksum: str
    dtype: str | None  # None leaves it to the device


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=_plain).encode()).hexdigest()


def fingerprint(fitted: Fitted, engine: Engine) -> str:
    """From what went into `fit`, since what comes out differs in its last bits between runs."""
    return digest([_recipe(fitted), engine.checksum, engine.dtype])[:32]


def save(folder: str | os.PathLike[str], fitted: Fitted, engine: Engine, dtype: str | None) -> None:
    body = _recipe(fitted)
    arrays: dict[str, np.ndarray] = {}
    for axis, method in fitted.methods._asdict().items():
        if registry.name_of(axis, method) is None:
            raise HandfulError(
                f"{type(method).__name__} is not in handful's table of methods, and a saved "
                "classifier holds no code, so it cannot be saved."
            )
        learned = method.learned()
        own = {k: learned.pop(k) for k, v in list(learned.items()) if isinstance(v, np.ndarray)}
        arrays |= {f"{axis}.{k}": np.ascontiguousarray(v) for k, v in own.items()}
        body["methods"][axis]["learned"] = learned
    weights = safetensors.numpy.save(arrays)
    body["arrays"] = hashlib.sha256(weights).hexdigest()
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": f"handful {__version__}",
        "model": asdict(SavedModel(engine.name, engine.revision, engine.checksum, dtype)),
        "digest": digest(body),
        "classifier": body,
    }
    text = json.dumps(manifest, indent=1, default=_plain) + "\n"
    try:
        _publish(Path(folder), _arrays_name(body), weights, text.encode())
    except OSError as error:
        raise HandfulError(f"Cannot save to {folder}: {error.strerror or error}.") from error


def load(folder: str | os.PathLike[str]) -> tuple[Fitted, SavedModel]:
    path = Path(folder)
    if not (path / MANIFEST).is_file():
        raise HandfulError(
            f"{path} is not a saved classifier: it has no {MANIFEST}. Make one with `handful fit`."
        )
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise HandfulError(
                f"{path} is in format version {manifest['format_version']}, which is newer than "
                f"this handful reads ({FORMAT_VERSION}). Upgrade handful."
            )
        body = manifest["classifier"]
        if digest(body) != manifest["digest"]:
            raise ValueError(f"{MANIFEST} has been changed")
        weights = (path / _arrays_name(body)).read_bytes()
        if hashlib.sha256(weights).hexdigest() != body["arrays"]:
            raise ValueError(f"{_arrays_name(body)} has been changed")
        return _restore(body, safetensors.numpy.load(weights)), SavedModel(**manifest["model"])
    except HandfulError:
        raise
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise HandfulError(
            f"The classifier in {path} is damaged ({type(error).__name__}: {error}). "
            "Restore it from a copy, or fit it again."
        ) from error


def _recipe(fitted: Fitted) -> dict[str, Any]:
    return {
        "settings": asdict(fitted.settings),
        "methods": {
            axis: {
                "name": registry.name_of(axis, method) or type(method).__qualname__,
                "options": method.get_params(deep=False),
            }
            for axis, method in fitted.methods._asdict().items()
        },
        "classes": fitted.classes.tolist(),
        "examples": fitted.pool.rows,
        "labels": fitted.pool.labels.tolist(),
    }


def _restore(body: dict[str, Any], arrays: dict[str, np.ndarray]) -> Fitted:
    methods = {}
    for axis, saved in body["methods"].items():
        methods[axis] = registry.build(axis, saved["name"]).set_params(**saved["options"])
        vars(methods[axis]).update(saved["learned"])
    for name, array in arrays.items():
        axis, attribute = name.split(".")
        setattr(methods[axis], attribute, array)
    pool = Pool(body["examples"], body["labels"])
    return Fitted(Settings(**body["settings"]), class_array(body["classes"]), pool, Axes(**methods))


def _arrays_name(body: dict[str, Any]) -> str:
    return f"arrays-{body['arrays'][:12]}.safetensors"


def _publish(folder: Path, arrays_name: str, weights: bytes, manifest: bytes) -> None:
    """One rename makes the change: of the folder if it is new, or else of the manifest, which
    names its arrays by their hash. Other files in the folder are left alone."""
    fresh, old = not folder.exists(), folder / MANIFEST
    if old.exists() and FORMAT.encode() not in old.read_bytes() and old.stat().st_size:
        raise HandfulError(f"{old} is not handful's, so it is kept. Save to another folder.")
    stage = (folder.parent if fresh else folder) / f".saving-{uuid.uuid4().hex}"
    files = {arrays_name: weights, MANIFEST: manifest}
    try:
        stage.mkdir(parents=True)
        for name, content in files.items():
            with (stage / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        if fresh:
            stage.rename(folder)
            return
        for name in files:
            (stage / name).replace(folder / name)
        for stale in set(folder.glob(f"arrays-{'?' * 12}.safetensors")) - {folder / arrays_name}:
            stale.unlink()
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else repr(value)
