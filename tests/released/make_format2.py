"""Writes tests/fixtures/format-2: a stopped job, whose workspace also holds a saved classifier.

Run it from tests/ as `python -m released.make_format2`. A released fixture is never written again.
"""

import contextlib
import json
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from released.hub import FIXTURES, tiny_hub
from released.programs import handful, pinned

from handful import FewShotClassifier, MultiLabelClassifier
from handful.jobs.job import Job

TARGET = FIXTURES.with_name("format-2")
COMMAND = "label tickets.csv --examples examples.csv --other none --probabilities --chunk-rows 8"


def classifiers():
    rows = pinned("rows")
    (texts, labels), unlabelled = rows["three classes"], rows["unlabelled"]
    classes = dict.fromkeys(labels, "") | {"praise": "thanks and kind words"}
    ordered = FewShotClassifier(classes=classes, ordered=True, other="none")
    several = MultiLabelClassifier(classes=classes)
    return {
        "ordered": ordered.fit(texts, labels, unlabelled=unlabelled),
        "several": several.fit(texts, [[label] for label in labels], unlabelled=unlabelled),
    }


def stopped(job, *arguments, run=Job.run):
    yield next(run(job, *arguments))
    raise KeyboardInterrupt


def main():
    TARGET.mkdir()
    for name, classifier in classifiers().items():
        classifier.save(TARGET / name)
        expected = classifier.predict_proba(pinned("rows")["unlabelled"][:5]).tolist()
        (TARGET / name / "expected.json").write_text(json.dumps(expected))
    shutil.copytree(FIXTURES / "inputs", ".", dirs_exist_ok=True)
    handful(f"{COMMAND} -o unbroken.csv")
    with mock.patch.object(Job, "run", stopped), contextlib.suppress(AssertionError):
        handful(f"{COMMAND} -o out.csv")
    # The rest of a workspace is a cache.
    kept = shutil.ignore_patterns("features*", "queue*", "lock")
    shutil.copytree("out.csv.unfinished", TARGET / "job" / "out.csv.unfinished", ignore=kept)
    shutil.copy("unbroken.csv", TARGET / "job")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, tiny_hub(Path(folder, "hub")):
        os.chdir(folder)
        main()
