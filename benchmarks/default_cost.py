"""What the default costs beside `blend`, in one run, and how accurate both are on long texts.

With `--multi-label`, several labels a row are timed against one, on the same rows.
"""

import argparse
import time
import warnings
from pathlib import Path
from typing import Any

from common import DATA, Results, draw, machine, read

from handful import Engine, FewShotClassifier, MultiLabelClassifier
from handful.backends import DEFAULT_MODEL

TURNS = 4  # the two take turns, so that a busy moment falls on both


def timed(work: Any, *arguments: Any) -> tuple[Any, float]:
    """With the processor's seconds, over all threads."""
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--tasks", nargs="+", default=["sst2", "trec", "bbc_news", "github_issues"])
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--multi-label", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    engine, results = Engine(DEFAULT_MODEL, dtype=options.dtype), Results("default_cost")
    for task in options.tasks:
        texts, labels = draw(read(options.data, task, "train"), 8, seed=0)
        rows, truth = read(options.data, task, "test", options.rows)
        contenders = {"guided": (FewShotClassifier(engine), labels)}
        if options.multi_label:
            contenders["several"] = MultiLabelClassifier(engine), [[label] for label in labels]
        else:
            contenders["blend"] = FewShotClassifier(engine, calibration="blend"), labels
        records = {name: {"fit": timed(c.fit, texts, y)[1]} for name, (c, y) in contenders.items()}
        for turn in range(TURNS):
            for name, (classifier, _) in contenders.items():
                some = truth[turn::TURNS]
                y = [[label] for label in some] if name == "several" else some
                share, seconds = timed(classifier.score, rows[turn::TURNS], y)
                record = records[name]
                record["labelling"] = record.get("labelling", 0) + seconds
                record["accuracy"] = record.get("accuracy", 0) + share * len(some) / len(rows)
        key = {"task": task, "against": list(contenders)[-1]}
        results.remove(**key)
        for name, record in records.items():
            about = {"rows": len(rows), "dtype": options.dtype, "machine": machine()}
            results.add(**key, method=name, **record, **about)


if __name__ == "__main__":
    main()
