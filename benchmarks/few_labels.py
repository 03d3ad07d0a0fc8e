"""The default against `blend` and an encoder, with so many labels a class.

The first test rows of a task are the user's sheet. No task gets settings of its own. Results go to
results/few_labels.jsonl, a stopped run continues, and accuracy_table.py prints the tables.

    python benchmarks/few_labels.py
    python benchmarks/few_labels.py --labels 5 --tasks banking77 clinc150
"""

from itertools import product

import numpy as np
from common import SIX_TASKS, Results, draw, read
from judging import Judge
from measures import measures
from stored import Stored, arguments


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tasks", nargs="+", default=SIX_TASKS)
    parser.add_argument("--labels", nargs="+", type=int, default=[2, 16], help="a class")
    parser.add_argument("--methods", nargs="+", default=["guided", "blend", "encoder"])
    parser.add_argument("--answers", help="a folder for the default's answers, for shares.py")
    options = parser.parse_args()
    stored, results = Stored(options), Results("few_labels")
    for size, seed, task, method in product(
        options.labels, options.seeds, options.tasks, options.methods
    ):
        key = {"model": options.model, "task": task, "labels": size, "seed": seed, "method": method}
        rows, truth = read(options.data, task, "test", options.rows)
        is_known = bool(results.find(**key, rows=len(rows)))
        keeps_answers = options.answers and method == "guided" and size and not seed
        if (is_known and not keeps_answers) or (method == "blend" and not size):
            continue
        train = read(options.data, task, "train")
        classes = sorted(set(train[1]))
        examples = draw(train, min(size, 5) if task == "hwu64" else size, seed)
        found = Judge(stored, classes, rows).probabilities(method, examples, seed)
        if not is_known:
            results.add(**key, **measures(found, truth, classes))
        if keeps_answers:
            positions = [classes.index(label) for label in truth]
            np.savez(f"{options.answers}/{task}.npz", probabilities=found, truth=positions)


if __name__ == "__main__":
    main()
