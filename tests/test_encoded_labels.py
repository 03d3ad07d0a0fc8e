"""Some of scikit-learn's wrappers replace each label with its position among the sorted labels."""

import numpy as np
import pytest
from plain import LABELS, QUERIES, TEXTS
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.model_selection import cross_val_predict

from handful import FewShotClassifier, HandfulWarning

NAMES = sorted(set(LABELS))


def voted(clf):
    return VotingClassifier([("a", clf)], voting="soft").fit(TEXTS, LABELS).predict_proba(QUERIES)


def stacked(clf):
    return StackingClassifier([("a", clf)], cv=2).fit(TEXTS, LABELS).transform(QUERIES)


def cross_validated(clf):
    return cross_val_predict(clf, TEXTS, LABELS, cv=2, method="predict_proba")


@pytest.mark.parametrize("wrapped", [voted, stacked, cross_validated])
def test_codes_without_words_get_a_warning(wrapped, engine):
    with pytest.warns(HandfulWarning, match="numbers 0 to 2.*label_words"):
        wrapped(FewShotClassifier(engine, calibration="none"))


@pytest.mark.filterwarnings("error::handful.HandfulWarning")
@pytest.mark.parametrize("wrapped", [voted, stacked])
@pytest.mark.parametrize("keys", [range(3), NAMES], ids=["by position", "by name"])
def test_label_words_reach_the_prompt_inside_a_wrapper(keys, wrapped, engine):
    alone = FewShotClassifier(engine, calibration="none").fit(TEXTS, LABELS)
    words = dict(zip(keys, NAMES, strict=True))
    found = wrapped(FewShotClassifier(engine, calibration="none", label_words=words))
    np.testing.assert_allclose(found, alone.predict_proba(QUERIES), atol=1e-4)
