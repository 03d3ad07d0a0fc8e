"""What `--fast` costs in accuracy, and how long its parts take. speed_table.py prints the result.

The test sets are too small to give a lesson too, so that is of training rows, without their labels.
"""

import argparse
from pathlib import Path

import numpy as np
from accuracy import CACHE, OnePass
from common import DATA, SIX_TASKS, Results, draw, machine, read, seconds

from handful import Engine, FewShotClassifier
from handful.backends import DEFAULT_MODEL
from handful.backends.encoder import embed
from handful.heads.student import ENCODER, distil
from handful.jobs.job import CHUNK_ROWS
from handful.jobs.options import FAST_DEFER, FAST_SAMPLE


def measure_accuracy(engine: Engine, data: Path, task: str, results: Results) -> None:
    train = read(data, task, "train")
    examples = draw(train, 16, seed=0)
    lesson = [text for text in train[0] if text not in examples[0]][:FAST_SAMPLE]
    rows, labels = read(data, task, "test", 500)
    teacher = FewShotClassifier(engine, random_state=0).fit(*examples)
    taught, answers = teacher.predict_proba(lesson), teacher.predict(rows)
    lesson_vectors, vectors = embed(ENCODER, lesson), embed(ENCODER, rows)
    for defer in 0.0, FAST_DEFER, 0.2:
        student = distil(lesson_vectors, taught, defer)
        guesses = student.probabilities(vectors)
        sure = guesses.max(axis=1) >= student.threshold
        fast = np.where(sure, teacher.classes_[guesses.argmax(axis=1)], answers)
        results.add(
            task=task,
            defer=defer,
            deferred=float(1 - sure.mean()),
            default=float(np.mean(answers == labels)),
            fast=float(np.mean(fast == labels)),
            agreement_told=student.agreement,
            agreement=float(np.mean(fast[sure] == answers[sure])),
        )


def time_parts(engine: Engine, data: Path, task: str, results: Results) -> None:
    """A chunk of test rows, and as few as a chunk defers, since those fill a pass less well."""
    teacher, rows = FewShotClassifier(engine), read(data, task, "test", 2 * CHUNK_ROWS)[0]
    chunk, few = rows[:CHUNK_ROWS], round(FAST_DEFER * CHUNK_ROWS)
    fitting = seconds(teacher.fit, *draw(read(data, task, "train"), 16, seed=0))
    teacher.predict(rows[-1:])
    vectors, taught = embed(ENCODER, rows[CHUNK_ROWS:]), teacher.predict_proba(rows[-16:])
    whole = seconds(teacher.predict, chunk)
    in_few = sum(seconds(teacher.predict, chunk[at : at + few]) for at in range(0, len(chunk), few))
    lesson = (np.resize(x, (FAST_SAMPLE, x.shape[1])) for x in (vectors, taught))
    results.add(
        task=task,
        fit=fitting,
        distil=seconds(distil, *lesson, FAST_DEFER),
        label_a_chunk=whole,
        defer_a_chunk=in_few,
        embed_a_chunk=seconds(embed, ENCODER, chunk),
        machine=machine(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["accuracy", "cost"])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--cache", type=Path, default=CACHE)
    options = parser.parse_args()
    if options.part == "accuracy":
        engine, measure, name = OnePass(DEFAULT_MODEL, options.cache), measure_accuracy, "fast"
    else:
        engine, measure, name = Engine(DEFAULT_MODEL), time_parts, "fast_cost"
    results = Results(name)
    results.remove()
    for task in SIX_TASKS:
        measure(engine, options.data, task, results)


if __name__ == "__main__":
    main()
