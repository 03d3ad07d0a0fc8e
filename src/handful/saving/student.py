"""The student of `fit --fast`: one file in the folder of the classifier that taught it."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from scipy.sparse import csr_array

from handful.core import atomic
from handful.core.errors import HandfulError
from handful.core.hashing import as_json_value, digest
from handful.core.version import __version__
from handful.heads.student import BUCKETS, Kernel, Student
from handful.saving.folder import MANIFEST, STUDENT
from handful.saving.provenance import SavedEncoder

FORMAT = "handful-student"
FORMAT_VERSION = 1


class SavedStudent(NamedTuple):
    student: Student
    encoder: str
    dtype: str  # that the encoder ran in
    provenance: SavedEncoder


def save(folder: Path, saved: SavedStudent) -> None:
    """Call this after the teacher is saved."""
    student = saved.student
    body = {
        "teacher": _teacher(folder),
        "kind": student.kind,
        "agreement": student.agreement,
        "encoder": {"name": saved.encoder, "dtype": saved.dtype, **asdict(saved.provenance)},
        "arrays": checksum(student),
    }
    manifest = {"format": FORMAT, "format_version": FORMAT_VERSION, "student": body}
    manifest |= {"written_by": f"handful {__version__}", "digest": digest(body)}
    metadata = {FORMAT: json.dumps(manifest, default=as_json_value)}
    try:
        atomic.write(folder / STUDENT, safetensors.numpy.save(_arrays(student), metadata))
    except OSError as error:
        raise HandfulError(f"Cannot save to {folder}: {error.strerror or error}.") from error


def load(folder: Path) -> SavedStudent | None:
    """None if the folder has no student, or only that of a classifier that has been replaced."""
    path = folder / STUDENT
    if not path.is_file():
        return None
    try:
        with safetensors.safe_open(path, "numpy") as file:
            manifest = json.loads(file.metadata()[FORMAT])
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise HandfulError(
                f"{path} is in format version {version}, which is newer than this handful reads "
                f"({FORMAT_VERSION}). Upgrade handful."
            )
        if digest(body := manifest["student"]) != manifest["digest"]:
            raise ValueError("its description has been changed")
        if body["teacher"] != _teacher(folder):
            return None
        return _decode(body, safetensors.numpy.load(path.read_bytes()))
    except HandfulError:
        raise
    except (OSError, ValueError, LookupError, TypeError, safetensors.SafetensorError) as error:
        raise HandfulError(
            f"Cannot read the student in {path} ({type(error).__name__}: {error}). "
            "Restore the folder from a copy, or run `handful fit --fast` again."
        ) from error


def checksum(student: Student) -> str:
    return _checksum(_arrays(student))


def _decode(body: dict[str, Any], arrays: dict[str, np.ndarray]) -> SavedStudent:
    if _checksum(arrays) != body["arrays"]:
        raise ValueError("its arrays have been changed")
    parts = arrays["word_counts"], arrays["word_buckets"], arrays["row_starts"]
    counts = csr_array(parts, shape=(len(arrays["vectors"]), BUCKETS))
    counts.check_format()
    kernel, encoder = Kernel(arrays["vectors"], counts), body["encoder"]
    student = Student(
        body["kind"], kernel, arrays["weights"], arrays["intercepts"], body["agreement"]
    )
    provenance = SavedEncoder(encoder["revision"], encoder["identity"])
    return SavedStudent(student, encoder["name"], encoder["dtype"], provenance)


def _arrays(student: Student) -> dict[str, np.ndarray]:
    counts = student.kernel.counts
    return {
        "vectors": np.ascontiguousarray(student.kernel.vectors),
        "word_counts": counts.data,
        "word_buckets": counts.indices,
        "row_starts": counts.indptr,
        "weights": np.ascontiguousarray(student.weights),
        "intercepts": student.intercepts,
    }


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    return hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays))).hexdigest()


def _teacher(folder: Path) -> str:
    return str(json.loads((folder / MANIFEST).read_bytes())["digest"])
