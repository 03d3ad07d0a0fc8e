"""SetFit with its default training, on the examples that accuracy.py gives handful.

Run it in an environment of its own, after `pip install setfit`.
"""

import argparse
import os
import tempfile
from pathlib import Path

from common import DATA, SIX_TASKS, Results, draw, read

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--tasks", nargs="+", default=SIX_TASKS)
    options = parser.parse_args()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import setfit
    from datasets import Dataset
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    results = Results("accuracy")
    for task in options.tasks:
        key = {"task": task, "labels": 16, "seed": 0, "method": "setfit"}
        if results.find(**key):
            continue
        texts, labels = draw(read(options.data, task, "train"), 16, seed=0)
        rows, truth = read(options.data, task, "test", 500)
        model = setfit.SetFitModel(SentenceTransformer(ENCODER), LogisticRegression())
        with tempfile.TemporaryDirectory() as folder:
            arguments = setfit.TrainingArguments(folder, report_to="none", save_strategy="no")
            examples = Dataset.from_dict({"text": texts, "label": labels})
            setfit.Trainer(model, arguments, train_dataset=examples).train()
        hits = [found == right for found, right in zip(model.predict(rows), truth, strict=True)]
        results.add(
            **key, rows=len(rows), accuracy=float(sum(hits) / len(hits)), version=setfit.__version__
        )


if __name__ == "__main__":
    main()
