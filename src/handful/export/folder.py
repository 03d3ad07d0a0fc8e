"""The exported folder: its files, and a trial of them against the student."""

import json
import os
import tempfile
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handful.core import atomic
from handful.core.errors import HandfulError, require
from handful.core.hashing import as_json_value, sample_of
from handful.core.listener import QUIET, Listener
from handful.core.units import in_bytes
from handful.core.version import __version__
from handful.saving import STUDENT, require_manifest

if TYPE_CHECKING:
    from handful.heads.student import Student
    from handful.saving.folder import Saved

FORMAT, ABOUT = "handful-export", "student.json"
NAMES = ABOUT, "model.onnx", "tokenizer.json", "predict.py", "README.md"
TRIAL_ROWS = 50
MOST_DIFFERENCE = 0.03  # of a row's probabilities, on average. Rounding explains under 0.01.


def export(
    saved: str | os.PathLike[str], folder: str | os.PathLike[str], listener: Listener = QUIET
) -> None:
    """Write the student that is in `saved` to `folder`, as `handful export` does."""
    source, target = Path(saved), Path(folder)
    require_manifest(source)
    if not (source / STUDENT).is_file():
        raise _no_student(source)
    _refuse_others_files(target)
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    for module in "onnxruntime", "onnxscript":
        require(module, "export")
    from handful.saving.folder import load

    if (found := load(source)).student is None:
        raise _no_student(source)
    listener.say(f"Converting the student and {found.student.encoder}, which takes a minute.")
    contents = _contents(found)
    for name in NAMES:  # they hold what the student does, so they are no more readable
        atomic.write(target / name, contents[name], (source / STUDENT).stat())
    listener.say(f"Wrote {in_bytes(sum(map(len, contents.values())))} to {target}.")
    listener.say(_agreement(found.student.student))
    listener.say(f"`python {target / 'predict.py'}` prints a label for each line of its input.")


def _no_student(source: Path) -> HandfulError:
    return HandfulError(
        f"{source} has no student, and only a student can be exported. Make one with "
        f"`handful fit EXAMPLES --unlabelled SHEET --fast -o {source}`."
    )


def _refuse_others_files(target: Path) -> None:
    is_export = (target / ABOUT).is_file() and FORMAT.encode() in (target / ABOUT).read_bytes()
    for name in () if is_export else NAMES:
        if (target / name).exists():
            raise HandfulError(
                f"{target / name} is not handful's, so it is kept. Export to another folder."
            )


def _contents(saved: "Saved") -> dict[str, bytes]:
    from tokenizers import Tokenizer

    from handful.backends.encoder import load_encoder
    from handful.export.graph import as_onnx

    own = saved.student
    assert own is not None
    encoder = load_encoder(own.encoder, "cpu", own.provenance.revision)
    if not getattr(encoder.tokenizer, "is_fast", False):
        raise _unsuited(own.encoder, "it is not a transformer with a tokenizer.json")
    tokenizer = Tokenizer.from_str(encoder.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(encoder.max_seq_length, direction=encoder.tokenizer.truncation_side)
    about = _about(saved, encoder.prompts.get(encoder.default_prompt_name) or "")
    template, name = files("handful.export") / "README.md", Path(own.encoder)
    readme = template.read_text(encoding="utf-8").format(
        agreement=_agreement(own.student),
        encoder=name.name if name.is_absolute() else own.encoder,
        fields=", ".join(about["fields"]),
        tokens=encoder.max_seq_length,
        characters=about["characters"],
    )
    try:
        model = as_onnx(encoder, own.student)
    except RuntimeError as error:
        raise _unsuited(own.encoder, "torch cannot convert it to ONNX") from error
    contents = {
        ABOUT: json.dumps(about, indent=1, default=as_json_value).encode(),
        "model.onnx": model,
        "tokenizer.json": tokenizer.to_str().encode(),
        "predict.py": (files("handful.export") / "predict.py").read_bytes(),
        "README.md": readme.encode(),
    }
    if not _difference(saved, contents) <= MOST_DIFFERENCE:
        raise _unsuited(own.encoder, "in ONNX it gives other answers")
    return contents


def _unsuited(encoder: str, reason: str) -> HandfulError:
    return HandfulError(
        f"The encoder {encoder} cannot be exported: {reason}. Fit with another --fast-encoder."
    )


def _about(saved: "Saved", prefix: str) -> dict[str, Any]:
    from handful.heads.promise import NEVER
    from handful.heads.student import BUCKETS, MAX_CHARACTERS, WORD

    assert saved.student is not None
    student, labels = saved.student.student, saved.fitted.labels
    return {
        "format": FORMAT,
        "handful": __version__,
        "classes": list(labels.classes),
        "fields": list(saved.fitted.fields),
        "agreement": _alone(student),
        "label_threshold": labels.threshold if labels.kind == "multi" else None,
        "threshold": student.threshold,
        "rare": [NEVER] * len(labels) if student.rare is None else student.rare,
        "prefix": prefix,
        "word": WORD,
        "characters": MAX_CHARACTERS,
        "buckets": BUCKETS,
    }


def _alone(student: "Student") -> float | None:
    """Format 2 has only the agreement on the rows that it keeps."""
    return student.alone if student.needs_teacher else student.agreement


def _agreement(student: "Student") -> str:
    said = []
    if (alone := _alone(student)) is not None:
        said.append(f"Its agreement with its teacher is {alone:.1%}, on held-out rows.")
    if student.needs_teacher:
        said.append(
            "It has no teacher here, and so makes no promise: it also answers the "
            f"{student.deferred:.0%} of rows that it would pass on, which --json marks as unsure. "
            f"On the others its agreement is {student.agreement:.1%}."
        )
    return " ".join([*said, "Agreement is not accuracy."])


def _difference(saved: "Saved", contents: dict[str, bytes]) -> float:
    """Between the student and these files, on the examples and some other texts."""
    from handful.backends.local.fused.sample import OTHER_TEXTS
    from handful.export.predict import Predictor
    from handful.student import StudentClassifier, texts_of

    own = saved.student
    assert own is not None
    alone = own._replace(student=replace(own.student, threshold=0, rare=None))
    student = StudentClassifier.from_saved(saved._replace(student=alone), device="cpu")
    rows = [*sample_of(student.examples_.rows, TRIAL_ROWS, 0), *({"": t} for t in OTHER_TEXTS)]
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in contents.items():
            Path(scratch, name).write_bytes(content)
        found = [*map(Predictor(Path(scratch)).probabilities, texts_of(student, rows))]
    return float(abs(student.guess(rows) - found).max(axis=1).mean())
