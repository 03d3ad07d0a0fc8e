"""Which tasks the default is tuned on, and which judge it. Peers' environments import this.

The split was fixed before any figure of the default with an entailment model was seen. Constants
are chosen on training rows of the tuning tasks alone. No judging task is among those that the
entailment models' authors list as training data.
"""

import random
from pathlib import Path

from common import Labelled, read

TUNING = (
    *("trec", "twitter_complaints", "subj", "es_tweet_sentiment", "zh_reviews", "bbc_news"),
    "nlupp_banking",
    *("sst5", "agnews", "fin_phrasebank", "sms_spam", "hwu64"),  # the entailment model saw these
)
JUDGING = (
    *("cr", "dbpedia", "scicite", "tos_clause_type", "clinc150", "github_issues"),
    *("de_germeval18", "zh_tnews"),
)
ROWS = 200  # the first of a task's test rows
LABELS = 8  # a class
MOST_CLASSES = 40  # a random few of clinc150's, since one peer reads each row once a class


def task(data: Path, name: str, rows: int = ROWS) -> tuple[list[str], Labelled, Labelled]:
    """Its classes, its training rows and its sheet."""
    train, test = read(data, name, "train"), read(data, name, "test")
    classes = sorted(set(train[1]))
    classes = sorted(random.Random(0).sample(classes, min(len(classes), MOST_CLASSES)))
    return classes, _only(train, classes), _only(test, classes, rows)


def _only(labelled: Labelled, classes: list[str], most: int | None = None) -> Labelled:
    kept = [(text, label) for text, label in zip(*labelled, strict=True) if label in classes][:most]
    return [text for text, _ in kept], [label for _, label in kept]
