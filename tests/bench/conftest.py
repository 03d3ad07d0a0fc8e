import json

import pytest
from plain import QUERIES, TEXTS

from handful.bench.tasks import TASKS


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """A data folder of made-up rows, with 28 to train on and 6 to test for each task."""
    folder = tmp_path_factory.mktemp("data")
    for name, task in TASKS.items():
        (folder / name).mkdir()
        for split, texts, count in (("train", TEXTS, 28), ("test", QUERIES, 6)):
            rows = (
                dict.fromkeys(task.fields, f"{texts[i % len(texts)]} {i}")
                | {"label": task.labels[i % len(task.labels)]}
                for i in range(count)
            )
            (folder / name / f"{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder
