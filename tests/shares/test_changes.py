"""Several outputs: what changed, and whether that is more than noise."""

import numpy as np
import pytest

from handful.shares import Answers, Sample, estimate_from
from handful.shares.changes import Audited, estimate_changes

MAY = ["pay"] * 500 + ["ship"] * 300 + ["login"] * 200
JUNE = ["pay"] * 300 + ["ship"] * 500 + ["login"] * 200
BOTH = "may.csv june.csv --audit may.audit.csv --audit june.audit.csv"


@pytest.fixture(autouse=True)
def months(folder):
    folder.output("may.csv", MAY, audited=200)
    folder.output("june.csv", JUNE, audited=200, seed=1)


def test_a_change_is_the_last_share_less_the_one_before(folder):
    found = folder.json(BOTH)
    may, june = (folder.json(f"{m}.csv --audit {m}.audit.csv")["shares"] for m in ("may", "june"))
    assert found["shares"] == june
    assert [output["shares"] for output in found["outputs"]] == [may, june]
    for name, true in {"pay": -0.2, "ship": 0.2, "login": 0}.items():
        value, low, high = found["changes"][name].values()
        assert value == pytest.approx(june[name]["value"] - may[name]["value"])
        assert true - 0.12 < low < true < high < true + 0.12
    assert found["real_changes"] == ["pay", "ship"]
    text = folder.run(BOTH)
    assert "pay fell by" in text and "ship rose by" in text and "login rose" not in text


def test_of_three_outputs_the_last_two_are_compared(folder):
    folder.output("july.csv", JUNE, audited=200, seed=2)
    found = folder.json(BOTH.replace("june.csv", "june.csv july.csv") + " --audit july.audit.csv")
    assert found["real_changes"] == [] and len(found["outputs"]) == 3


def test_with_no_audit_no_change_is_called_real(folder):
    found = folder.json("may.csv june.csv")
    assert found["changes"]["pay"]["value"] < -0.1 and found["changes"]["pay"]["low"] is None
    assert found["real_changes"] == []
    assert "each output needs a random audit" in folder.run("may.csv june.csv")


@pytest.mark.parametrize("same_texts", [False, True])
@pytest.mark.parametrize("has_draw", [False, True])
def test_audits_in_the_wrong_order_are_refused(folder, same_texts, has_draw):
    for name, truth in ("may", MAY), ("june", JUNE):
        texts = [f"{label} {i % 50}" for i, label in enumerate(truth)] if same_texts else None
        _, audit = folder.output(f"{name}.csv", truth, texts=texts)
        if not has_draw:
            folder.write(f"{name}.audit.csv", [{**r, "draw": ""} for r in audit])
    folder.run(BOTH)
    message = folder.run("may.csv june.csv --audit june.audit.csv --audit may.audit.csv", code=2)
    assert "june.audit.csv is given for may.csv, but was drawn from june.csv" in message


def test_each_output_needs_its_audit(folder):
    assert "2 outputs and 1 audit" in folder.run("may.csv june.csv --audit may.audit.csv", code=2)


def test_different_classes_are_refused_unless_they_are_named(folder):
    folder.output("june.csv", ["PAY"] * 500 + ["ship"] * 500)
    assert "only may.csv has 'login'" in folder.run(BOTH, code=2)
    assert "login" in folder.json(f"{BOTH} --class login")["real_changes"]


def sheet(rng, shares, wrong, skips_mistakes=False):
    truth = rng.choice(len(shares), 500, p=shares)
    chosen, classes = np.where(rng.random(500) < wrong, 0, truth), np.eye(len(shares))
    answers = Answers.of(0.9 * classes[chosen] + 0.1 / len(shares))
    skipped = (chosen != truth)[:250] & skips_mistakes
    totals, sample = answers.totals(), Sample.of(answers[:250], classes[truth[:250]] > 0, skipped)
    return Audited(totals, sample, estimate_from(totals, sample, width=1))


@pytest.mark.parametrize("skips_mistakes", [False, True])
def test_a_model_that_drifts_makes_no_change(skips_mistakes):
    rng, shares = np.random.default_rng(0), np.full(10, 0.1)
    found = [
        estimate_changes(sheet(rng, shares, 0.02), sheet(rng, shares, 0.3, skips_mistakes))
        for _ in range(60)
    ]
    findings = np.array([[change.finding for change in changes] for changes in found])
    assert (findings == "real").any(axis=1).mean() <= 0.05
    assert (findings == "noise").mean() >= 0.95
