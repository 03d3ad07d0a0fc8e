"""SetFit with its default training, on the examples and rows of judging.py.

Run it in an environment of its own, after `pip install setfit`.

It trains all-MiniLM-L6-v2, or the multilingual MiniLM, for at most 50 steps. The figures that its
authors publish are for a larger encoder, other examples and the whole test sets.
"""

import argparse
import os
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from common import DATA, Results, draw
from measures import with_answers
from tasks import JUDGING, LABELS, task

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def trained(encoder: str, texts: list[str], labels: list[str], steps: int) -> Any:
    import setfit
    from datasets import Dataset
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    model = setfit.SetFitModel(SentenceTransformer(encoder), LogisticRegression())
    with tempfile.TemporaryDirectory() as folder:
        arguments = setfit.TrainingArguments(folder, report_to="none", save_strategy="no")
        if len(texts) ** 2 > 16 * steps:  # the pairs grow as the square of the examples
            arguments.max_steps = steps
        examples = Dataset.from_dict({"text": texts, "label": labels})
        setfit.Trainer(model, arguments, train_dataset=examples).train()
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--tasks", nargs="+", default=JUDGING)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--steps", type=int, default=50, help="of 16 pairs, at most")
    options = parser.parse_args()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    results = Results("judging")
    for seed, name in product(options.seeds, options.tasks):
        key = {"task": name, "labels": LABELS, "seed": seed, "method": "setfit"}
        if not results.find(**key):
            classes, train, (rows, truth) = task(options.data, name)
            encoder = MULTILINGUAL if name.startswith(("es_", "de_", "zh_")) else ENGLISH
            model = trained(encoder, *draw(train, LABELS, seed), options.steps)
            found = np.asarray(model.predict_proba(rows))
            results.add(**key, **with_answers(found, truth, classes))


if __name__ == "__main__":
    main()
