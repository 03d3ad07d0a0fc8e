"""`--fast`: the classifier labels a sample, and a student of it labels most of the rest."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from handful.core import atomic
from handful.core.hashing import digest, row_key, seeded
from handful.core.listener import Listener
from handful.core.rows import Row, text_of
from handful.heads.lessons import rows_needed
from handful.heads.promise import Promise
from handful.heads.student import MIN_ROWS
from handful.jobs.checkpoint import Checkpoint
from handful.jobs.job import CHUNK_ROWS, UNCHANGED, Dispatch, InputRows
from handful.jobs.labeller import Answers, Labeller
from handful.jobs.options import Fast
from handful.jobs.workspace import Workspace
from handful.saving import STUDENT
from handful.saving import student as student_file
from handful.student import ENGLISH_ENCODER, StudentClassifier

CHUNK_GROWTH = 8  # the student answers at least this many rows in the teacher's time for one
SMALL_SHEET = 300  # rows. Learning and checking would take most of them.
# The defaults that a checkpoint of format 1 or 2 may have been begun with.
FIRST_ENCODERS = "sentence-transformers/all-MiniLM-L6-v2", ENGLISH_ENCODER
FIRST_DEFERS, SECOND_DEFER = (0.1, 0.05), 0.02


@dataclass
class Teacher:
    """Asks the job's classifier. Its answers are checkpointed, so every stage resumes."""

    labeller: Labeller
    checkpoint: Checkpoint
    runner: Dispatch
    listener: Listener
    answers: Answers = field(default_factory=dict)
    rows: dict[bytes, Row] = field(default_factory=dict)  # all that it has been asked about

    def key(self, row: Row) -> bytes:
        return row_key(self.labeller.fingerprint, row)

    def ask(self, rows: Sequence[Row], stage: str = "Sample") -> np.ndarray:
        asked = {self.key(row): row for row in rows}
        self.rows |= asked
        self.answers |= {key: found for key in asked if (found := self.checkpoint.get(key))}
        waiting = [(key, row) for key, row in asked.items() if key not in self.answers]
        chunks = [dict(waiting[at : at + CHUNK_ROWS]) for at in range(0, len(waiting), CHUNK_ROWS)]
        done = len(asked) - len(waiting)
        self.listener.progress(stage, done, len(asked), "texts")
        for chunk in self.runner(self.labeller, chunks) if chunks else ():
            self.checkpoint.add(chunk)
            self.answers |= chunk
            self.listener.progress(stage, done := done + len(chunk), len(asked), "texts")
        taught = [self.answers[self.key(row)].probabilities for row in rows]
        return np.reshape(taught, (len(rows), len(self.labeller.classifier.labels_)))


def new_student(options: Fast, settings: Mapping[str, Any]) -> StudentClassifier:
    """It has no teacher yet."""
    return StudentClassifier(
        None,
        options.agreement,
        defer=options.defer,
        encoder=options.encoder or "auto",
        sample=options.sample,
        **{name: settings.get(name) for name in ("device", "dtype")},
    )


def distilled(
    labeller: Labeller,
    rows: InputRows,
    workspace: Workspace,
    options: Fast,
    settings: Mapping[str, Any],
    runner: Dispatch,
    listener: Listener,
) -> Labeller:
    """Have the labeller answer a sample of the rows, and train a student on its answers."""
    classifier, checkpoint = labeller.classifier, workspace.checkpoint
    if classifier.engine_ is None and "entailment" not in classifier.saved().fitted.readers:
        listener.say("A sentence encoder alone is quick already, so no student is trained.")
        return labeller
    classifier.announce(options.teacher_rows(rows.count))
    student = new_student(options, settings).set_params(teacher=classifier)
    if checkpoint.version < 3 and options.agreement is None and options.defer is None:
        student.defer = SECOND_DEFER  # it finishes as it began
    student.checked_teacher()
    size = options.sample if student.defer is not None else rows_needed(options.sample)
    is_large = rows.count > (SMALL_SHEET if options.agreement else options.sample)
    sample = _kept_sample(rows, size, checkpoint) if is_large else []
    if len(student.learnable(sample)) < MIN_ROWS or student.promised == 1:
        reason = "Every label must be the teacher's" if student.promised == 1 else None
        listener.say(
            f"{reason or 'There are too few texts for --fast to help'}, so no student is trained."
        )
        return replace(labeller, says_who=True)
    teacher = Teacher(labeller, checkpoint, runner, listener)
    if student.defer is None:
        fingerprint = _fit_to_promise(student, teacher, sample, rows, workspace)
    else:
        fingerprint = _fit_to_share(student, teacher, sample, options)
    listener.say(student.summary())
    known = {digest(row): teacher.answers[key] for key, row in teacher.rows.items()}
    return Labeller(student, fingerprint, True, known)


def chunk_size(usual: int, labeller: Labeller) -> int:
    """Larger than usual, as the teacher is several times slower on a few rows than on many."""
    if not isinstance(student := labeller.classifier, StudentClassifier):
        return usual
    share = student.deferred_ if student.defer is None else student.defer
    grown = round(usual / max(share, 1 / CHUNK_GROWTH))
    return max(usual, min(grown, CHUNK_GROWTH * CHUNK_ROWS))


def _fit_to_promise(
    student: StudentClassifier,
    teacher: Teacher,
    sample: Sequence[Row],
    rows: InputRows,
    workspace: Workspace,
) -> str:
    """Returns the fingerprint of its answers. Every run checks it on the input as that now is."""
    order = seeded("lessons").sample(sample, len(sample))
    promise, checkpoint = Promise(student.promised, rows.count), workspace.checkpoint
    settings = [student.promised, student.sample, student.encoder, student.dtype]
    fingerprint = digest(["promise", teacher.labeller.fingerprint, settings, order])
    check_size = _learn_once(student, teacher, order, promise, fingerprint, workspace)

    untaught = sum(teacher.key(row) not in teacher.rows for row in rows)
    drawn = set(seeded("check").sample(range(untaught), min(check_size, untaught)))
    others = (row for row in rows if teacher.key(row) not in teacher.rows)
    check = [row for place, row in enumerate(others) if place in drawn]
    teacher.listener.say(
        f"The student is checked on {len(check):,} random rows that are new to it."
    )
    head, labels = student.head_, student.labels_
    graded = head.graded(labels, student.guess(check), teacher.ask(check, "Check"))
    threshold = graded.threshold(promise.allowed(len(check), untaught))
    student.adopt(head.at(threshold, graded, promise.agreement))
    if checkpoint.fact("labeller"):  # an earlier run got as far as labelling
        _correct_stored(student, teacher, rows, fingerprint)
    return fingerprint


def _learn_once(
    student: StudentClassifier,
    teacher: Teacher,
    order: Sequence[Row],
    promise: Promise,
    fingerprint: str,
    workspace: Workspace,
) -> int:
    """Returns the size of its check. The student is kept in the workspace, because another
    processor would train a slightly different one, and the promise is about one student."""
    encoder = student.encoder_for(order)  # now, so that a bad name fails before any labelling
    path, name = workspace.classifier / STUDENT, f"lessons {fingerprint}"
    if (fact := workspace.checkpoint.fact(name)) and (kept := student_file.load(path, fingerprint)):
        taught, check_size = json.loads(fact)
        teacher.ask([order[i] for i in taught])
        student.adopt(kept.student, encoder)
        return int(check_size)
    teacher.listener.say("The classifier first labels a sample, for a student to learn from.")
    lessons = student.take_lessons(order, teacher.ask, promise)
    own = student.saved().student
    assert own is not None
    workspace.checkpoint.swap(name, json.dumps([lessons.taught, lessons.check_size]))
    path.parent.mkdir(exist_ok=True)
    atomic.write(path, student_file.encode(own, fingerprint))
    workspace.make_private()
    return lessons.check_size


def _correct_stored(
    student: StudentClassifier, teacher: Teacher, rows: InputRows, fingerprint: str
) -> None:
    """After an edit the check is of other rows, and may raise the threshold. The teacher then
    answers the rows that an earlier run left to the student, and this one would not."""

    def is_outdated(row: Row) -> bool:
        answer = teacher.checkpoint.get(row_key(fingerprint, row))
        if not (answer and answer.by_student):
            return False
        is_kept = student.head_.keeps(student.labels_, np.asarray(answer.probabilities))
        return teacher.key(row) in teacher.rows or not is_kept

    if outdated := [*filter(is_outdated, rows)]:
        teacher.ask(outdated, "Check")
        answers = {row_key(fingerprint, row): teacher.answers[teacher.key(row)] for row in outdated}
        teacher.checkpoint.add(answers)


def _fit_to_share(
    student: StudentClassifier, teacher: Teacher, sample: Sequence[Row], options: Fast
) -> str:
    """For `--fast-defer`. Returns the fingerprint of its answers."""
    keyed = {teacher.key(row): row for row in sample}
    rows, checkpoint = [*keyed.values()], teacher.checkpoint
    encoder = student.encoder_for(rows).name  # now, so that a bad name fails before any labelling
    teacher.listener.say(f"The classifier first labels a sample of {len(rows):,} texts.")
    student.fit(rows, probabilities=teacher.ask(rows))
    begun = _sample_digest(encoder, student.defer, keyed)
    fingerprint = digest([begun, "kernel", student.dtype or "int8"])
    if checkpoint.version > 1:
        return fingerprint
    # Format 1 had another student, whose answers so far are kept.
    encoders = [options.encoder] if options.encoder else FIRST_ENCODERS
    defers = FIRST_DEFERS if options.defer is None else [options.defer]
    former = {_sample_digest(*pair, keyed) for pair in product(encoders, defers)}
    return next(iter(former & {checkpoint.fact("labeller")}), fingerprint)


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


def _sample_digest(encoder: str, defer: float | None, sample: Iterable[bytes]) -> str:
    return digest(["fast", encoder, defer, False, sorted(key.hex() for key in sample)])
