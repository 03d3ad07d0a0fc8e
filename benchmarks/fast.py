"""What `--fast` costs in accuracy, on the default's answers that accuracy.py has cached.

The student learns from the model's answers for four fifths of the 500 test rows and is judged on
the rest, in turn. A real job gives it five times as many rows to learn from.
"""

import argparse
from pathlib import Path

import numpy as np
from accuracy import CACHE, OnePass, probabilities
from common import DATA, SIX_TASKS, Results, draw, read
from sklearn.model_selection import KFold

from handful.cli.label import FAST_DEFER
from handful.distillation import ENCODER, distil
from handful.engine.embedding import embed
from handful.registry import DEFAULT_MODEL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--cache", type=Path, default=CACHE)
    options = parser.parse_args()
    engine, results = OnePass(DEFAULT_MODEL, options.cache), Results("fast")
    results.remove()
    for task in SIX_TASKS:
        examples = draw(read(options.data, task, "train"), 16, seed=0)
        rows, labels = read(options.data, task, "test", 500)
        truth = np.searchsorted(sorted(set(examples[1])), labels)
        taught, vectors = probabilities(engine, "auto", examples, rows, 0), embed(ENCODER, rows)
        for defer in FAST_DEFER, 0.3, 0.5:
            answers, deferred = taught.copy(), 0
            for train, held in KFold(5).split(rows):
                student = distil(vectors[train], taught[train], defer)
                guesses = student.probabilities(vectors[held])
                sure = guesses.max(axis=1) >= student.threshold
                answers[held[sure]] = guesses[sure]
                deferred += int((~sure).sum())
            results.add(
                task=task,
                defer=defer,
                deferred=deferred / len(rows),
                default=float(np.mean(taught.argmax(axis=1) == truth)),
                fast=float(np.mean(answers.argmax(axis=1) == truth)),
            )


if __name__ == "__main__":
    main()
