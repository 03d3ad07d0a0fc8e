"""Writes tests/fixtures/format-4: a saved classifier with the landmarks of its unlabelled rows.

Run it from tests/ as `python -m released.make_format4`. A released fixture is never written again.
"""

import json
import tempfile
from pathlib import Path

from released.hub import FIXTURES, tiny_hub
from released.programs import pinned

from handful import FewShotClassifier

TARGET = FIXTURES.with_name("format-4") / "no-model"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, tiny_hub(Path(folder)):
        (texts, labels), unlabelled = pinned("rows")["three classes"], pinned("rows")["unlabelled"]
        classifier = FewShotClassifier(None, entailment=None, dtype="float32")
        classifier.fit(texts, labels, unlabelled).save(TARGET)
        expected = classifier.predict_proba(unlabelled[:5]).tolist()
        (TARGET / "expected.json").write_text(json.dumps(expected))
