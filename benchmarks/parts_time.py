"""The time of a row with each of the default's parts changed, over the default's, in one run.

Each is fitted on enough examples to fill the prompt, and labels the same rows of two judging tasks,
with 2 and 9 classes. The head's steps are left out: they are arithmetic on what has been read.
"""

import warnings

import numpy as np
from common import Results, draw, machine, seconds
from judging import PARTS
from stored import Unchecked, arguments
from tasks import task

from handful import FewShotClassifier
from handful.readers.store import FeatureStore

TASKS = ("cr", "tos_clause_type")


def main() -> None:
    parser = arguments(__doc__)
    parser.set_defaults(rows=32)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    engine, results = Unchecked(options.model, dtype=options.dtype), Results("parts_time")
    parts = {name: settings for name, (settings, _) in PARTS.items() if settings}
    parts = {"default": {}, **parts}
    times = np.zeros((len(TASKS), len(parts)))
    for row, name in zip(times, TASKS, strict=True):
        classes, train, (rows, _) = task(options.data, name, options.rows + 1)
        examples = draw(train, 16 // len(classes) + 2, seed=0)
        store = FeatureStore(keeps_answered=False)  # so that only the fits share their work
        for i, settings in enumerate(parts.values()):
            classifier = FewShotClassifier(**{"model": engine, **settings})
            classifier.feature_store = store
            classifier.fit(*examples)
            classifier.predict(rows[:1])
            row[i] = seconds(classifier.predict, rows[1:])
    results.remove()
    for name, ratio in zip(parts, np.exp(np.log(times / times[:, :1]).mean(axis=0)), strict=True):
        results.add(method=name, over_default=float(ratio), machine=machine())


if __name__ == "__main__":
    main()
