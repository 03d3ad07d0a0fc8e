"""How often a new topic is noticed, and how often a sheet without one raises an alarm.

    python benchmarks/new_topics.py WORK

Each trial holds one class out, and fits on 8 examples a class, with up to 500 earlier rows or
without. It then checks three sheets of up to 500 other rows: one in which a tenth is the held-out
class, one with the usual shares, and one with shares drawn from a flat Dirichlet distribution.
Only the sentence encoder takes part in the check, so the classifier has no other model.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from codebook_sheets import pool
from common import Results

from handful import FeatureStore, FewShotClassifier, HandfulWarning, new_topics

# For each task, how many of its classes take part, and how many of those the classifier knows.
TASKS = {"clinc150": (45, 35), "dbpedia": (14, 13), "zh_tnews": (15, 14)}
FITS = {"examples and rows": (8, True), "examples": (8, False)}
TRIALS, ROWS, NEW_ROWS = 7, 500, 50


def split(labels: np.ndarray, task: str, seed: int) -> tuple[list, np.ndarray, dict]:
    """The positions of each known class's examples, of the earlier rows, and of three sheets."""
    rng, (used, known) = np.random.default_rng(seed), TASKS[task]
    order = np.random.default_rng(0).permutation(np.unique(labels))[:used]
    large = [label for label in order if (labels == label).sum() >= NEW_ROWS]
    new = large[seed % len(large)]
    classes = rng.permutation(order[order != new])[:known]
    members = [rng.permutation(np.flatnonzero(labels == label)) for label in classes]
    rest = rng.permutation(np.concatenate([rows[8:] for rows in members]))
    earlier, later = np.split(rest, [min(ROWS, 2 * len(rest) // 5)])
    shares = dict(zip(classes, rng.dirichlet(np.ones(known)), strict=True))
    odds = np.array([shares[label] for label in labels[later]])
    shifted = rng.choice(later, min(ROWS, len(later) // 2), replace=False, p=odds / odds.sum())
    with_new = np.concatenate([np.flatnonzero(labels == new)[:NEW_ROWS], later[: ROWS - NEW_ROWS]])
    sheets = {"new": with_new, "usual": later[-ROWS:], "shifted": shifted}
    return [rows[:8] for rows in members], earlier, sheets


def trial(task: str, fit: str, seed: int, store: FeatureStore) -> dict:
    texts, labels = (np.array(column, dtype=object) for column in pool(task))
    (members, earlier, sheets), (count, with_rows) = split(labels, task, seed), FITS[fit]
    examples = np.concatenate([rows[:count] for rows in members])
    classifier = FewShotClassifier(None, entailment=None, classes=[labels[m[0]] for m in members])
    classifier.feature_store = store
    classifier.fit(texts[examples], labels[examples], texts[earlier] if with_rows else None)
    listed = {
        name: np.array([row for topic in new_topics(classifier, texts[rows]) for row in topic.rows])
        for name, rows in sheets.items()
    }
    return {
        "new_class": labels[sheets["new"][0]],
        "listed": len(listed["new"]),
        "listed_new": int((listed["new"] < NEW_ROWS).sum()),
        "alarm_usual": bool(len(listed["usual"])),
        "alarm_shifted": bool(len(listed["shifted"])),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", HandfulWarning)
    store, results = FeatureStore(Path(sys.argv[1]) / "store.sqlite"), Results("new_topics")
    for key in (
        {"task": t, "fit": f, "seed": s} for f in FITS for t in TASKS for s in range(TRIALS)
    ):
        if not results.find(**key):
            results.add(**key, **trial(**key, store=store))
