"""The methods that are compared."""

from collections import defaultdict
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from handful.backends.base import Backend
from handful.classifier import FewShotClassifier, MultiLabelClassifier
from handful.core.capabilities import Capability
from handful.core.errors import listing
from handful.core.rows import text_of
from handful.evaluation.study import Study
from handful.papers import axes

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
    own_methods = axes.resolve(classifier.select, classifier.scoring, classifier.calibration)
    # `encoder` stays only where it is the selector's.
    encoder = "auto" if "encoder" in own_methods.calibration.get_params() else classifier.encoder
    rivals = {
        name: clone(classifier).set_params(
            scoring=scoring, calibration=calibration, encoder=encoder, entailment="auto"
        )
        for name, (scoring, calibration) in RIVALS.items()
        if name != own
    }
    others = rivals | {BASELINE: baseline(isinstance(classifier, MultiLabelClassifier))}
    return {own: classifier, **others} if compare else {own: classifier}


def drop_unsuited(methods: dict[str, Any], study: Study, backend: Backend | None) -> list[str]:
    """Remove the other methods that cannot answer this study's rows. The notes say why."""
    pool, reasons = study.examples, {}
    if not len(pool):
        reasons = dict.fromkeys(["ICCD", "IDAICL", BASELINE], "there are no examples")
    elif study.kind != "multi" and np.count_nonzero(pool.counts) < 2:
        reasons = dict.fromkeys(["ICCD", "IDAICL", BASELINE], "the examples have only one class")
    elif not pool.counts.all():
        reasons = {"IDAICL": "a class has no examples"}
    if backend is None:
        reasons |= dict.fromkeys(RIVALS, "there is no language model")
    elif Capability.OUTPUT_WEIGHTS not in backend.capabilities:
        reasons["IDAICL"] = "a server does not give the model's weights"
    if study.kind == "multi":
        reasons |= dict.fromkeys(RIVALS, "a row may have several labels")
    elif study.other is not None and not pool.counts[study.other]:
        reasons |= dict.fromkeys(RIVALS, f"{study.classes[study.other]!r} has no examples")
    dropped = defaultdict(list)
    for name in [name for name in reasons if name in [*methods][1:]]:
        dropped[reasons[name]].append(name)
        del methods[name]
    return [f"Not compared, because {why}: {listing(names)}." for why, names in dropped.items()]


def baseline(multi_label: bool = False) -> Pipeline:
    """Uses no language model. Character n-grams suit any script, with or without spaces."""
    regression = LogisticRegression(C=100, max_iter=1000)  # unit-length rows need little penalty
    if multi_label:  # most labels are rare, and would never be given without the weights
        regression = OneVsRestClassifier(regression.set_params(class_weight="balanced"))
    return make_pipeline(
        FunctionTransformer(lambda rows: list(map(text_of, rows))),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
        regression,
    )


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
