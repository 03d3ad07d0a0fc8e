"""`discover`: how well its groups match the true classes, and whether its names give them back.

    python benchmarks/discover.py WORK            # also leaves the vectors for bertopic_peer.py
    python benchmarks/discover.py WORK --default  # labels some rows with the default's three models

WORK is a folder that keeps what the models have read.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from codebook_sheets import SHEETS, sheet
from common import Results
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score

from handful import FeatureStore, FewShotClassifier, discover
from handful.backends import QUICKEST, language
from handful.core.labels import Labels
from handful.discovery.sample import as_read
from handful.readers.encoder import SentenceEncoder

DEFAULT_SHEETS = ("clinc150, 20 classes", "dbpedia, 6 uneven")
DEFAULT_ROWS = 60


def vectors_of(texts: list[str], store: FeatureStore) -> np.ndarray:
    encoder = SentenceEncoder(language.encoder_for(texts), Labels([], []), "cpu", QUICKEST)
    rows = [{"text": as_read({"text": text})} for text in texts]
    return store.read(encoder, rows)["embeddings"][:, 0]


def given_back(texts: list[str], found: dict, store: FeatureStore, **models: None) -> float:
    """Of the rows that have a group. The classifier gets no example."""
    classifier = FewShotClassifier(classes=found["classes"], **models)
    classifier.feature_store = store
    answers = classifier.fit(unlabelled=texts).predict(texts)
    return float(np.mean([a == g for a, g in zip(answers, found["labels"], strict=False) if g]))


def measure(name: str, work: Path, store: FeatureStore) -> dict:
    texts, truth = sheet(name)
    naming = {"model": None} if name == "clinc150, all" else {}  # it takes a second a class
    found = discover(texts, feature_store=store, **naming)
    kept = {"classes": found.classes, "labels": found.labels}
    (work / f"{name}.json").write_text(json.dumps(kept))
    np.save(work / f"{name}.npy", vectors := vectors_of(texts, store))
    told = (KMeans(len(set(truth)), n_init=3, random_state=seed) for seed in range(3))
    return {
        "rows": len(texts),
        "classes": len(set(truth)),
        "found": len(found.classes),
        "left_out": found.labels.count(None) / len(texts),
        "ami": adjusted_mutual_info_score(truth, list(map(str, found.labels))),
        "kmeans_ami": np.mean(
            [adjusted_mutual_info_score(truth, k.fit_predict(vectors)) for k in told]
        ),
        "given_back": given_back(texts, kept, store, model=None, entailment=None),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--default", action="store_true")
    arguments = parser.parse_args()
    arguments.work.mkdir(exist_ok=True)
    store, results = FeatureStore(arguments.work / "store.sqlite"), Results("discover")
    for name in SHEETS:
        if not results.find(method="handful", sheet=name):
            results.add(method="handful", sheet=name, **measure(name, arguments.work, store))
    for name in DEFAULT_SHEETS if arguments.default else ():
        if not results.find(method="default", sheet=name):
            found = json.loads((arguments.work / f"{name}.json").read_text())
            share = given_back(sheet(name)[0][:DEFAULT_ROWS], found, store)
            results.add(method="default", sheet=name, rows=DEFAULT_ROWS, given_back=share)
