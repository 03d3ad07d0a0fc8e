"""Writes tests/fixtures/promise: a student in format 3, and a stopped `--fast` job in format 3.

Run it from tests/ as `python -m released.make_promise`. A released fixture is never written again.
"""

import json
import random
import tempfile
from contextlib import chdir, suppress
from itertools import count
from pathlib import Path

from released.hub import FIXTURES, tiny_hub
from released.programs import pinned

from handful import FewShotClassifier, StudentClassifier, label_file
from handful.jobs.labeller import answer_here
from handful.jobs.options import Fast

TARGET = FIXTURES.with_name("promise")
FAST = Fast(sample=50, agreement=0.8)


def write_student(texts):
    rows = pinned("rows")
    teacher = FewShotClassifier(calibration="blend").fit(*rows["three classes"])
    student = StudentClassifier(teacher, 0.8, sample=50).fit(texts)
    student.save(TARGET / "student")
    expected = student.predict_proba(rows["unlabelled"][:5]).tolist()
    (TARGET / "student" / "expected.json").write_text(json.dumps(expected))


def write_job(texts):
    chunks_done = count()

    def stopping(labeller, chunks):
        for answers in answer_here(labeller, chunks):
            if labeller.says_who and next(chunks_done):
                raise KeyboardInterrupt
            yield answers

    (TARGET / "job").mkdir()
    with chdir(TARGET / "job"):
        Path("in.txt").write_text("\n".join(texts))
        given = {"classifier": "../student", "fast": FAST, "chunk_rows": 16}
        label_file("in.txt", "unbroken.csv", **given)
        Path(".unbroken.csv.handful").unlink()
        with suppress(KeyboardInterrupt):
            label_file("in.txt", "out.csv", runner=stopping, **given)


if __name__ == "__main__":
    rng, words = random.Random(0), " ".join(pinned("rows")["unlabelled"]).split()
    sheet = [" ".join(rng.sample(words, 3)) for _ in range(310)]
    with tempfile.TemporaryDirectory() as folder, tiny_hub(Path(folder)):
        write_student(sheet)
        write_job(sheet)
