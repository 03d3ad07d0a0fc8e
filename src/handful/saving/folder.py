"""A saved classifier's files: one of JSON and one of safetensors, and never a pickle."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.numpy

from handful.core import atomic
from handful.core.errors import HandfulError
from handful.core.hashing import as_json_value, digest
from handful.pipeline.fitted import Fitted
from handful.saving import MANIFEST, STUDENT, old_formats, recipe, require_manifest, student
from handful.saving.provenance import SavedEncoder, SavedModel
from handful.saving.student import SavedStudent

FORMAT = "handful-classifier"
FORMAT_VERSION = 4


class Saved(NamedTuple):
    fitted: Fitted
    model: SavedModel
    encoders: dict[str, SavedEncoder]
    student: SavedStudent | None = None


def save(folder: str | os.PathLike[str], saved: Saved, like: os.stat_result | None = None) -> None:
    """`like` is as for `atomic.writing`."""
    body, arrays = recipe.encode(saved.fitted)
    weights = safetensors.numpy.save(arrays)
    body["arrays"] = hashlib.sha256(weights).hexdigest()
    manifest = recipe.heading(FORMAT, FORMAT_VERSION, body) | {
        "model": asdict(saved.model),
        "encoders": {name: asdict(encoder) for name, encoder in saved.encoders.items()},
        "classifier": body,
    }
    text = json.dumps(manifest, indent=1, default=as_json_value) + "\n"
    files = {_arrays_name(body): weights, MANIFEST: text.encode()}
    if saved.student:
        files[STUDENT] = student.encode(saved.student, digest(body))
    try:
        _write(Path(folder), files, like)
    except OSError as error:
        raise HandfulError(f"Cannot save to {folder}: {error.strerror or error}.") from error


def load(folder: str | os.PathLike[str], with_student: bool = True) -> Saved:
    path = Path(folder)
    try:
        require_manifest(path)
        return _read(path, with_student)
    except HandfulError:
        raise
    except PermissionError as error:
        raise HandfulError(f"Cannot read the classifier in {path}: {error.strerror}.") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise HandfulError(
            f"The classifier in {path} is damaged ({type(error).__name__}: {error}). "
            "Restore it from a copy, or fit it again."
        ) from error


def _read(path: Path, with_student: bool) -> Saved:
    manifest = json.loads((path / MANIFEST).read_bytes())
    recipe.check_version(path, manifest, FORMAT_VERSION)
    if digest(body := manifest["classifier"]) != manifest["digest"]:
        raise ValueError(f"{MANIFEST} has been changed")
    weights = (path / _arrays_name(body)).read_bytes()
    if hashlib.sha256(weights).hexdigest() != body["arrays"]:
        raise ValueError(f"{_arrays_name(body)} has been changed")
    old_formats.upgrade(manifest, arrays := safetensors.numpy.load(weights))
    encoders = {name: SavedEncoder(**saved) for name, saved in manifest["encoders"].items()}
    revisions = {name: encoder.revision for name, encoder in encoders.items()}
    fitted = recipe.decode(body, arrays, revisions)
    taught = student.load(path / STUDENT, manifest["digest"]) if with_student else None
    return Saved(fitted, SavedModel(**manifest["model"]), encoders, taught)


def _arrays_name(body: dict[str, Any]) -> str:
    return f"arrays-{body['arrays'][:12]}.safetensors"


def _write(folder: Path, files: dict[str, bytes], like: os.stat_result | None) -> None:
    """Save atomically. A new folder is renamed into place. In an existing one the manifest is
    replaced after its arrays, and names them by their hash. Other files there are left alone."""
    if not folder.exists():
        with atomic.writing(folder) as draft:
            draft.mkdir()
            for name, content in files.items():
                atomic.write(draft / name, content, like)
        return
    old = folder / MANIFEST
    if old.exists() and FORMAT.encode() not in old.read_bytes() and old.stat().st_size:
        raise HandfulError(f"{old} is not handful's, so it is kept. Save to another folder.")
    for name, content in files.items():
        atomic.write(folder / name, content, like)
    # A student that is not written now learned from the classifier that is replaced.
    for path in [*folder.glob(f"arrays-{'?' * 12}.safetensors"), *folder.glob(STUDENT)]:
        if path.name not in files:
            path.unlink()
