"""Format 2 of the saved classifier and of the job checkpoint."""

import json
import shutil

import numpy as np
import pytest
from released.make_format2 import COMMAND, TARGET
from released.programs import copy_inputs, handful, pinned, read_csv

from handful import FewShotClassifier


@pytest.mark.parametrize("name", ["ordered", "several"])
def test_a_saved_classifier_answers_the_same(name):
    found = FewShotClassifier.load(TARGET / name).predict_proba(pinned("rows")["unlabelled"][:5])
    expected = json.loads((TARGET / name / "expected.json").read_text())
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_stopped_job_resumes_with_its_classifier():
    copy_inputs()
    shutil.copytree(TARGET / "job", ".", dirs_exist_ok=True)
    said = handful(f"{COMMAND} -o out.csv").stderr
    assert "unfinished run's classifier" in said
    assert "Resuming: 8 of" in said
    found, expected = (
        [float(row["confidence"] or 0) for row in read_csv(name)]
        for name in ("out.csv", "unbroken.csv")
    )
    assert found == pytest.approx(expected, abs=1e-4)
