"""`--fast`: the language model labels a sample, and a student of it labels the rest."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from handful.core.hashing import digest, row_key
from handful.core.listener import Listener
from handful.core.rows import Row, text_of
from handful.heads.student import MIN_ROWS
from handful.jobs.checkpoint import Checkpoint
from handful.jobs.job import CHUNK_ROWS, UNCHANGED, Dispatch, InputRows
from handful.jobs.labeller import Answers, Labeller
from handful.jobs.options import Fast
from handful.student import ENGLISH_ENCODER, StudentClassifier

CHUNK_GROWTH = 8  # the student answers at least this many rows in the teacher's time for one
# The defaults that a checkpoint of format 1 may have been begun with.
FIRST_ENCODERS = "sentence-transformers/all-MiniLM-L6-v2", ENGLISH_ENCODER
FIRST_DEFERS = 0.1, 0.05


def new_student(options: Fast, settings: Mapping[str, Any]) -> StudentClassifier:
    """It has no teacher yet."""
    place = {name: settings.get(name) for name in ("device", "dtype")}
    encoder, defer = options.encoder or "auto", options.defer_or_default
    return StudentClassifier(None, defer=defer, encoder=encoder, sample=options.sample, **place)


def distilled(
    teacher: Labeller,
    input_rows: InputRows,
    checkpoint: Checkpoint,
    options: Fast,
    settings: Mapping[str, Any],
    runner: Dispatch,
    listener: Listener,
) -> Labeller:
    """Have the teacher label a sample of the rows, and train a student on its answers."""
    if teacher.classifier.engine_ is None:
        listener.say("There is no language model to stand in for, so no student is trained.")
        return teacher
    teacher.classifier.announce(options.teacher_rows(input_rows.count))
    student = new_student(options, settings).set_params(teacher=teacher.classifier)
    is_large = input_rows.count > options.sample
    drawn = _kept_sample(input_rows, options.sample, checkpoint) if is_large else []
    sample = {row_key(teacher.fingerprint, row): row for row in drawn}
    if len(student.learnable(rows := list(sample.values()))) < MIN_ROWS:
        listener.say("There are too few texts for --fast to help, so no student is trained.")
        return replace(teacher, says_who=True)
    encoder = student.encoder_for(rows).name  # now, so that a bad name fails before any labelling
    answers = _answered(sample, teacher, checkpoint, runner, listener)
    student.fit(rows, probabilities=[answers[key].probabilities for key in sample])
    listener.say(f"{student.summary()} For more agreement, raise --fast-defer.")
    fingerprint = digest(
        [_sample_digest(encoder, student.defer, sample), "kernel", student.dtype or "int8"]
    )
    if checkpoint.version == 1:  # its student was another, whose answers so far are kept
        encoders = [options.encoder] if options.encoder else FIRST_ENCODERS
        defers = FIRST_DEFERS if options.defer is None else [options.defer]
        former = {_sample_digest(*pair, sample) for pair in product(encoders, defers)}
        fingerprint = next(iter(former & {checkpoint.fact("labeller")}), fingerprint)
    return Labeller(student, fingerprint, True, {digest(sample[k]): answers[k] for k in sample})


def chunk_size(usual: int, defer: float) -> int:
    """Larger than usual, as the teacher is several times slower on a few rows than on many."""
    grown = round(usual / max(defer, 1 / CHUNK_GROWTH))
    return max(usual, min(grown, CHUNK_GROWTH * CHUNK_ROWS))


def _answered(
    sample: Mapping[bytes, Row],
    teacher: Labeller,
    checkpoint: Checkpoint,
    runner: Dispatch,
    listener: Listener,
) -> Answers:
    """The teacher's answers. They are checkpointed, so this stage resumes too."""
    listener.say(f"The language model labels a sample of {len(sample):,} texts first.")
    answers = {key: found for key in sample if (found := checkpoint.get(key))}
    waiting = [(key, row) for key, row in sample.items() if key not in answers]
    chunks = [dict(waiting[at : at + CHUNK_ROWS]) for at in range(0, len(waiting), CHUNK_ROWS)]
    listener.progress("Sample", len(answers), len(sample), "texts")
    for chunk in runner(teacher, chunks) if chunks else ():
        checkpoint.add(chunk)
        answers |= chunk
        listener.progress("Sample", len(answers), len(sample), "texts")
    return answers


def _kept_sample(rows: InputRows, size: int, checkpoint: Checkpoint) -> Sequence[Row]:
    """The unfinished run's sample, if the table has only had small edits. Or else a new one.

    After any edit a new sample would be other rows, and its student would void every answer.
    """
    name = f"sample {digest([size, rows.fields.columns])}"
    kept: list[Row] = json.loads(checkpoint.fact(name) or "[]")
    texts = set(map(text_of, kept))
    if texts and len(texts.intersection(map(text_of, rows))) >= UNCHANGED * len(texts):
        return kept
    checkpoint.swap(name, json.dumps(sample := rows.sample(size)))
    return sample


def _sample_digest(encoder: str, defer: float, sample: Iterable[bytes]) -> str:
    return digest(["fast", encoder, defer, False, sorted(key.hex() for key in sample)])
