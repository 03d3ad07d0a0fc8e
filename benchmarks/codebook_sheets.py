"""The sheets of the codebook's benchmarks. A peer's environment imports this, so no handful.

`discover` and the check for new topics were tuned on hwu64, banking77, agnews, trec,
twitter_complaints, fin_phrasebank and sms_spam. None of those is here.
"""

import numpy as np
from common import DATA, Labelled, read

CHARACTERS = (
    800  # that `discover` reads. Longer texts are cut, so that every method reads the same.
)
# Each has its task, classes, rows, and the power by which its classes' sizes fall.
SHEETS = {
    "clinc150, all": ("clinc150", 150, 2250, 0),
    "clinc150, 20 classes": ("clinc150", 20, 500, 0),
    "clinc150, 8 uneven": ("clinc150", 8, 140, 1),
    "dbpedia, all": ("dbpedia", 14, 700, 0),
    "dbpedia, 6 uneven": ("dbpedia", 6, 170, 1),
    "bbc_news": ("bbc_news", None, 160, 0),
    "tos_clause_type": ("tos_clause_type", None, 500, 0),
    "zh_tnews": ("zh_tnews", None, 900, 0),
}
POOLS = {"dbpedia": 1300, "bbc_news": 400, "zh_tnews": 1500}  # test rows; others add their train


def pool(task: str) -> Labelled:
    texts, labels = read(DATA, task, "test", POOLS.get(task))
    if task not in POOLS:
        more = read(DATA, task, "train")
        texts, labels = texts + more[0], labels + more[1]
    return [text[:CHARACTERS] for text in texts], labels


def sheet(name: str) -> Labelled:
    task, classes, size, power = SHEETS[name]
    (texts, labels), rng = pool(task), np.random.default_rng(0)
    chosen = np.arange(size)
    if classes:
        shares = np.arange(1.0, classes + 1) ** -power
        counts = (size * shares / shares.sum()).round().astype(int)
        wanted = zip(rng.permutation(sorted(set(labels))), counts, strict=False)
        parts = [np.flatnonzero(np.array(labels) == label)[:count] for label, count in wanted]
        chosen = rng.permutation(np.concatenate(parts))
    return [texts[i] for i in chosen], [labels[i] for i in chosen]
