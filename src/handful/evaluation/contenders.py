"""The methods that are compared."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from handful.classifier import FewShotClassifier
from handful.core.rows import Row, text_of
from handful.pipeline import axes

# Each differs from the user's classifier in scoring and calibration alone.
RIVALS = {
    "plain ICL": ("direct", "none"),
    "ICCD": ("iccd", "none"),
    "IDAICL": ("direct", "idaicl"),
}
BASELINE = "TF-IDF"


def contenders(classifier: FewShotClassifier, compare: bool) -> dict[str, Any]:
    """Unfitted estimators by name, with the user's own first and never twice."""
    own = _rival_name(classifier) or _name(classifier)
    rivals = {
        name: clone(classifier).set_params(scoring=scoring, calibration=calibration)
        for name, (scoring, calibration) in RIVALS.items()
        if name != own
    }
    return {own: classifier, **rivals, BASELINE: baseline()} if compare else {own: classifier}


def baseline() -> Pipeline:
    """Uses no language model. Character n-grams suit any script, with or without spaces."""
    return make_pipeline(
        FunctionTransformer(_texts),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
        LogisticRegression(C=100, max_iter=1000),  # unit-length rows need little regularisation
    )


def _texts(rows: Sequence[Row]) -> list[str]:
    return [text_of(row) for row in rows]


def _rival_name(classifier: FewShotClassifier) -> str | None:
    scoring, calibration = classifier.scoring, classifier.calibration
    if scoring == calibration == "auto":
        return None
    # If only one of the two is given, the other defaults to "direct" or "none".
    pair = (
        "direct" if scoring == "auto" else scoring,
        "none" if calibration == "auto" else calibration,
    )
    return next((name for name, rival in RIVALS.items() if rival == pair), None)


def _name(classifier: FewShotClassifier) -> str:
    given = {axis: getattr(classifier, axis) for axis in ("scoring", "calibration")}
    names = [m if isinstance(m, str) else axes.as_flag(axis, m) for axis, m in given.items()]
    return " + ".join(name for name in names if name != "auto") or "auto"
