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
from handful.core.version import __version__
from handful.pipeline.fitted import Fitted
from handful.pipeline.pipeline import Pipeline
from handful.saving import provenance, recipe, version1
from handful.saving.manifest import MANIFEST, require_manifest
from handful.saving.provenance import SavedEncoder, SavedModel

FORMAT = "handful-classifier"
FORMAT_VERSION = 2
STUDENT = "student.safetensors"  # see student.py


class Saved(NamedTuple):
    fitted: Fitted
    model: SavedModel
    encoders: dict[str, SavedEncoder]


def save(folder: str | os.PathLike[str], pipeline: Pipeline, dtype: str | None) -> None:
    body, arrays = recipe.encode(pipeline.fitted)
    weights = safetensors.numpy.save(arrays)
    body["arrays"] = hashlib.sha256(weights).hexdigest()
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": f"handful {__version__}",
        "model": asdict(provenance.model_of(pipeline, dtype)),
        "encoders": {k: asdict(v) for k, v in provenance.encoders_of(pipeline).items()},
        "digest": digest(body),
        "classifier": body,
    }
    text = json.dumps(manifest, indent=1, default=as_json_value) + "\n"
    try:
        _write(Path(folder), {_arrays_name(body): weights, MANIFEST: text.encode()})
    except OSError as error:
        raise HandfulError(f"Cannot save to {folder}: {error.strerror or error}.") from error


def load(folder: str | os.PathLike[str]) -> Saved:
    path = Path(folder)
    try:
        require_manifest(path)
        return _read(path)
    except HandfulError:
        raise
    except PermissionError as error:
        raise HandfulError(f"Cannot read the classifier in {path}: {error.strerror}.") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise HandfulError(
            f"The classifier in {path} is damaged ({type(error).__name__}: {error}). "
            "Restore it from a copy, or fit it again."
        ) from error


def _read(path: Path) -> Saved:
    manifest = json.loads((path / MANIFEST).read_bytes())
    version, body = manifest["format_version"], manifest.get("classifier")
    if version > FORMAT_VERSION:
        raise HandfulError(
            f"{path} is in format version {version}, which is newer than this handful reads "
            f"({FORMAT_VERSION}). Upgrade handful."
        )
    if digest(body) != manifest["digest"]:
        raise ValueError(f"{MANIFEST} has been changed")
    weights = (path / _arrays_name(body)).read_bytes()
    if hashlib.sha256(weights).hexdigest() != body["arrays"]:
        raise ValueError(f"{_arrays_name(body)} has been changed")
    if version == 1:
        manifest = version1.upgraded(manifest)
    encoders = {name: SavedEncoder(**saved) for name, saved in manifest["encoders"].items()}
    revisions = {name: encoder.revision for name, encoder in encoders.items()}
    fitted = recipe.decode(manifest["classifier"], safetensors.numpy.load(weights), revisions)
    return Saved(fitted, SavedModel(**manifest["model"]), encoders)


def _arrays_name(body: dict[str, Any]) -> str:
    return f"arrays-{body['arrays'][:12]}.safetensors"


def _write(folder: Path, files: dict[str, bytes]) -> None:
    """Save atomically. A new folder is renamed into place. In an existing one the manifest is
    replaced last, and names its arrays by their hash. Other files there are left alone."""
    if not folder.exists():
        with atomic.writing(folder) as draft:
            draft.mkdir()
            for name, content in files.items():
                (draft / name).write_bytes(content)
        return
    old = folder / MANIFEST
    if old.exists() and FORMAT.encode() not in old.read_bytes() and old.stat().st_size:
        raise HandfulError(f"{old} is not handful's, so it is kept. Save to another folder.")
    for name, content in files.items():
        atomic.write(folder / name, content)
    (folder / STUDENT).unlink(missing_ok=True)  # it learned from the classifier that is replaced
    for path in folder.glob(f"arrays-{'?' * 12}.safetensors"):
        if path.name not in files:
            path.unlink()
