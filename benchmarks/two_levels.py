"""Accuracy at the parent level: with classes on two levels, and with the parents alone.

    python benchmarks/two_levels.py WORK [--default]

Both get the same examples. hwu64's names begin with their parent; dbpedia's parents are
model-labelled. Without --default, the sentence encoder is the only model.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from codebook_sheets import pool
from common import DATA, Labelled, Results, draw, read

from handful import FeatureStore, FewShotClassifier, HandfulWarning
from handful.core.levels import join_name, split_name

DBPEDIA = {
    "organisation": "company school",
    "person": "artist athlete politics",
    "place": "building nature village",
    "species": "animal plant",
    "work": "album film book",
}


def nested(task: str) -> Labelled:
    if task == "hwu64":
        texts, labels = read(DATA, task, "train")
        return texts, [label.replace("_", " > ", 1).replace("_", " ") for label in labels]
    texts, labels = pool(task)
    parents = {child: parent for parent, children in DBPEDIA.items() for child in children.split()}
    return texts, [join_name(parents.get(label, ""), label) for label in labels]


def accuracies(task: str, each: int, rows: int, store: FeatureStore, **models: None) -> dict:
    texts, labels = nested(task)
    examples, given = draw((texts[rows:], labels[rows:]), each, seed=0)
    truth, found = [split_name(label)[0] for label in labels[:rows]], {}
    for method, name in {"two_levels": str, "parents_alone": lambda c: split_name(c)[0]}.items():
        classifier = FewShotClassifier(classes=sorted({*map(name, labels)}), **models)
        classifier.feature_store = store
        classifier.fit(examples, [*map(name, given)], texts[:rows])
        parents = [split_name(label)[0] for label in classifier.predict(texts[:rows])]
        found[method] = np.mean(np.array(parents) == truth)
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore", HandfulWarning)
    store, results = FeatureStore(Path(sys.argv[1]) / "store.sqlite"), Results("two_levels")
    is_default = "--default" in sys.argv
    models, rows = ({}, 100) if is_default else ({"model": None, "entailment": None}, 600)
    runs = [("hwu64", 0)] if is_default else [(t, n) for t in ("hwu64", "dbpedia") for n in (0, 4)]
    for task, each in runs:
        key = {"task": task, "examples_a_child": each, "default": is_default, "rows": rows}
        if not results.find(**key):
            results.add(**key, **accuracies(task, each, rows, store, **models))
