"""Grouping made-up vectors, and the phrases of texts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from handful.discovery.grouping import Space, group, unit
from handful.discovery.phrases import Phrases
from handful.discovery.sample import TextSample


def blobs(sizes, seed=0, shared=0.0):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    common, *centres = rng.normal(size=(len(sizes) + 1, 128))
    vectors = np.array(centres)[truth] + rng.normal(size=(len(truth), 128)) + shared * common
    return unit(vectors).astype(np.float32), truth


@pytest.mark.parametrize(("shared", "background"), [(0, 0), (3, 9 / 11)])
def test_small_topics_are_found_beside_large_ones_with_any_encoder(shared, background):
    vectors, truth = blobs([400, 150, 40, 12, 9], shared=shared)
    assert adjusted_rand_score(truth, group(Space(vectors, background))) == 1


@given(st.integers(1, 15), st.integers(0, 99))
def test_the_number_asked_for_is_the_number_given(count, seed):
    vectors, _ = blobs([5, 3, 2], seed)
    assert set(group(Space(vectors.repeat(3, axis=0)), count)) == set(range(count))


def test_a_long_sheet_is_sampled_evenly_and_repeats_keep_their_share():
    rows = ({"text": "same" if i < 5000 else f"text {i}"} for i in range(20_000))
    sample = TextSample.of(rows, most=1000)
    assert not sample.is_whole
    assert sample.weights.sum() == pytest.approx(20_000)
    assert sample.weights[sample.texts.index("same")] == pytest.approx(5000, rel=0.15)


@pytest.mark.parametrize(
    ("group", "others", "best"),
    [
        (["My card hasn't arrived.", "the card has not arrived"], ["my card"], "card not arrived"),
        (["Die Lieferung ist zu spät", "Wo ist die Lieferung?"], ["Die Ware ist gut"], "lieferung"),
        (["这个快递太慢了", "我的快递还没到"], ["质量很好"], "快递"),
    ],
)
def test_the_phrase_that_marks_a_group(group, others, best):
    assert next(iter(Phrases([*group, *others]).telling([0, 1], 5))) == best
