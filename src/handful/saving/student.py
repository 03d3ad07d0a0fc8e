"""A student as one file of safetensors, which goes in the folder of its teacher."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from scipy.sparse import csr_array

from handful.core.errors import HandfulError
from handful.core.hashing import as_json_value, digest
from handful.heads.student import BUCKETS, Kernel, Student
from handful.saving.provenance import SavedEncoder
from handful.saving.recipe import check_version, heading

FORMAT = "handful-student"
FORMAT_VERSION = 3
# Format 1 has the first, and passes on no row. Format 2 has three, and makes no promise.
_FIGURES = "agreement", "threshold", "deferred", "alone", "promised"


class SavedStudent(NamedTuple):
    student: Student
    encoder: str
    dtype: str  # that the encoder is asked to run in
    provenance: SavedEncoder


def encode(saved: SavedStudent, teacher: str) -> bytes:
    """`teacher` is the digest in its manifest."""
    student = saved.student
    body = {
        "teacher": teacher,
        "kind": student.kind,
        **{name: getattr(student, name) for name in _FIGURES},
        "encoder": {"name": saved.encoder, "dtype": saved.dtype, **asdict(saved.provenance)},
        "arrays": checksum(student),
    }
    manifest = heading(FORMAT, FORMAT_VERSION, body) | {"student": body}
    metadata = {FORMAT: json.dumps(manifest, default=as_json_value)}
    return safetensors.numpy.save(_arrays(student), metadata)


def load(path: Path, teacher: str) -> SavedStudent | None:
    """None if there is no student, or only that of a classifier that has been replaced."""
    try:
        return _read(path, teacher) if path.is_file() else None
    except HandfulError:
        raise
    except (OSError, ValueError, LookupError, TypeError, safetensors.SafetensorError) as error:
        raise HandfulError(
            f"Cannot read the student in {path} ({type(error).__name__}: {error}). "
            "Restore the folder from a copy, or run `handful fit --fast` again."
        ) from error


def checksum(student: Student) -> str:
    return _checksum(_arrays(student))


def _read(path: Path, teacher: str) -> SavedStudent | None:
    with safetensors.safe_open(path, "numpy") as file:
        manifest = json.loads(file.metadata()[FORMAT])
    check_version(path, manifest, FORMAT_VERSION)
    if digest(body := manifest["student"]) != manifest["digest"]:
        raise ValueError("its description has been changed")
    if body["teacher"] != teacher:
        return None
    if _checksum(arrays := safetensors.numpy.load(path.read_bytes())) != body["arrays"]:
        raise ValueError("its arrays have been changed")
    parts = arrays["word_counts"], arrays["word_buckets"], arrays["row_starts"]
    counts = csr_array(parts, shape=(len(arrays["vectors"]), BUCKETS))
    counts.check_format()
    kernel, encoder = Kernel(arrays["vectors"], counts), body["encoder"]
    figures = {name: body[name] for name in _FIGURES if name in body}
    names = "weights", "intercepts", "rare"
    learned: dict[str, Any] = {name: arrays[name] for name in names if name in arrays}
    student = Student(body["kind"], kernel, **learned, **figures)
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
        **({} if student.rare is None else {"rare": student.rare}),
    }


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    return hashlib.sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays))).hexdigest()
