"""`--precision`: the confidence from which labels need no reading."""

import numpy as np
import pytest
from scipy.special import betaincinv

from handful.shares import Answers, Sample
from handful.shares.acceptance import RISK, _level, accept

ROWS = 2000
RANK = np.linspace(1, 0, ROWS)
ANSWERS = Answers.of(np.stack([0.51 + 0.49 * RANK, 0.49 - 0.49 * RANK], axis=1))


def accepted(right, drawn, skipped=False):
    truth = np.stack([right, ~right], axis=1)[drawn]
    sample = Sample.of(ANSWERS[drawn], truth, np.broadcast_to(skipped, len(drawn)))
    return accept(ANSWERS.confidence, sample, 0.95)


def test_the_promise_holds_where_every_threshold_just_fails():
    rng, right = np.random.default_rng(0), np.arange(ROWS) % 19 > 0
    found = [accepted(right, rng.choice(ROWS, 400, replace=False)).rows for _ in range(300)]
    assert np.count_nonzero(found) <= RISK * 300


def test_the_tests_together_have_the_stated_risk():
    mistakes = np.arange(12)
    ends = betaincinv(mistakes + 1, 400 - mistakes, 1 - _level(400, 12))
    lowest = np.sort(np.random.default_rng(0).random((20_000, 400)), axis=1)[:, :12]
    assert (lowest > ends).any(axis=1).mean() == pytest.approx(RISK, abs=0.005)


def test_an_audit_of_every_row_gives_nearly_all_that_is_true():
    right = np.arange(ROWS) < 1000
    assert accepted(right, np.arange(ROWS)).rows == int(1000 / 0.95)


def test_an_early_mistake_does_not_end_the_search():
    assert accepted(np.arange(ROWS) > 0, np.arange(0, ROWS, 5)).rows == ROWS


def test_a_skipped_row_counts_as_wrong():
    drawn, right = np.arange(0, ROWS, 10), np.ones(ROWS, bool)
    assert accepted(right, drawn).rows == ROWS
    assert 1000 <= accepted(right, drawn, skipped=drawn >= 1000).rows < 1100


def test_the_advice_is_enough_if_no_mistakes_come():
    order, right = np.random.default_rng(0).permutation(ROWS), np.ones(ROWS, bool)
    small = accepted(right, order[:30])
    assert small.threshold is None and 29 <= small.more_rows < 150
    assert accepted(right, order[: 30 + small.more_rows]).rows == ROWS


def test_a_poor_model_gets_no_advice_to_audit_more():
    assert accepted(np.arange(ROWS) % 3 > 0, np.arange(0, ROWS, 4)).more_rows is None


def test_the_command_counts_the_rows_at_its_threshold(folder):
    rows, _ = folder.output("out.csv", ["a", "b"] * 500, wrong=0.4, audited=300)
    words = "out.csv --audit out.audit.csv --precision 0.95"
    found = folder.json(words)["precision"]
    assert 550 < found["rows"] == sum(row["confidence"] >= found["threshold"] for row in rows)
    assert f"{found['threshold']} or more can be accepted unread: {found['rows']}" in folder.run(
        words
    )
    assert "It takes an audit" in folder.run("out.csv --precision 0.95")
    assert "such as 0.95" in folder.run("out.csv --precision 95", code=2)
