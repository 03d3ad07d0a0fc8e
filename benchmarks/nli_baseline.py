"""No labels: bart-large-mnli through transformers' zero-shot pipeline, with its default template.

It reads each row once for every class, so by default it gets fewer rows than few_labels.py. Give
that the same `--rows` to compare them.
"""

import argparse
from pathlib import Path

import numpy as np
from common import DATA, TWELVE_TASKS, Results, read
from measures import measures
from transformers import pipeline

MODEL = "facebook/bart-large-mnli"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--tasks", nargs="+", default=TWELVE_TASKS)
    parser.add_argument("--rows", type=int, default=50)
    parser.add_argument("--dtype", default="bfloat16")
    options = parser.parse_args()
    classify = pipeline("zero-shot-classification", MODEL, dtype=options.dtype)
    results = Results("few_labels")
    for task in options.tasks:
        key = {"model": MODEL, "task": task, "labels": 0, "seed": 0, "method": "nli"}
        if results.find(**key, rows=options.rows):
            continue
        classes = sorted(set(read(options.data, task, "train")[1]))
        names = [name.replace("_", " ") for name in classes]
        rows, truth = read(options.data, task, "test", options.rows)
        order = sorted(range(len(rows)), key=lambda i: len(rows[i]))  # for less padding
        replies = classify([rows[i] for i in order], names, batch_size=32)
        found = [[reply["scores"][reply["labels"].index(n)] for n in names] for reply in replies]
        results.add(**key, **measures(np.array(found), [truth[i] for i in order], classes))


if __name__ == "__main__":
    main()
