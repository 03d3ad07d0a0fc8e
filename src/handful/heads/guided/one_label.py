"""Joining the signals, where each row has one class."""

import numpy as np
from scipy.special import softmax

from handful.core.features import ALL_ASKED
from handful.core.negation import negations
from handful.heads import stacking
from handful.heads.constants import Constants
from handful.heads.evidence import Evidence
from handful.heads.guided.self_training import from_unlabelled
from handful.heads.signals import (
    UNLABELLED,
    Combination,
    KernelRidge,
    Linear,
    Trained,
    constant_for,
)

NEVER = 1e-9  # the share of a class that no signal can find


def join(
    signals: dict[str, Trained], evidence: Evidence, constants: Constants
) -> tuple[dict[str, Trained], Combination]:
    if len(evidence.unlabelled) < constants.least_unlabelled:
        return signals, _stacked(signals, evidence, constants)
    first = _usual(signals, evidence, constants)(
        [trained.unlabelled for trained in signals.values()]
    )
    blocks = [name for name, block in evidence.unlabelled.blocks.items() if block.ndim == 3]
    weights = {b: _usual_weight(UNLABELLED + b, Linear, evidence, constants) for b in blocks}
    signals = signals | from_unlabelled(evidence, first, weights, constants)
    return signals, _stacked(signals, evidence, constants)


def _stacked(signals: dict[str, Trained], evidence: Evidence, constants: Constants) -> Combination:
    """It is fitted among the classes with examples, or the others would be learned away."""
    usual, held = _usual(signals, evidence, constants), evidence.folds >= 0
    labels = evidence.examples.labels[held]
    known = np.flatnonzero(evidence.counts)
    if not held.any():  # a clear row of many classes is not asked about, and gains no confidence
        is_many = len(evidence.labels) > ALL_ASKED
        return usual._replace(weights=usual.weights * constants.many_sharpness**is_many)
    shares = softmax(usual.intercepts[known])
    unseen = np.array([trained.unseen[held][:, known] for trained in signals.values()])
    spread = constants.offset_spread if evidence.each_class_held_out else 0
    found = stacking.fit(unseen, np.searchsorted(known, labels), usual.weights, shares, spread)
    usual.intercepts[known] += found.intercepts - np.log(shares)
    return usual._replace(weights=found.weights)


def _shares(evidence: Evidence, constants: Constants) -> np.ndarray:
    """The prior. It is flatter than the examples' shares, so that a rare class is still found."""
    least = min(evidence.counts[evidence.counts > 0], default=0)  # for a class with no examples
    counts = np.maximum(evidence.counts, least) + constants.prior_count
    shares = np.where(evidence.possible, counts**constants.prior_power, NEVER)
    return np.asarray(shares / shares.sum())


def _usual(signals: dict[str, Trained], evidence: Evidence, constants: Constants) -> Combination:
    forms = ((name, type(trained.signal)) for name, trained in signals.items())
    weights = np.array([_usual_weight(name, form, evidence, constants) for name, form in forms])
    return Combination(weights, np.eye(len(evidence.labels)), np.log(_shares(evidence, constants)))


def _usual_weight(name: str, form: type, evidence: Evidence, constants: Constants) -> float:
    """The prior mean of a weight. With more examples, names count less and probes more."""
    each = np.sqrt(evidence.counts[evidence.possible]).mean() ** 2  # examples a class, roughly
    taught = each / (each + constants.fading)
    weight = np.interp(taught, [0, 1], constant_for(name, form, constants.weights))
    if form is Linear:  # among many classes, the unlabelled rows hold too few of each
        weight *= evidence.rows_a_class / (evidence.rows_a_class + constants.rows_a_class)
    if name != "entailment" and _is_untaught_yes_or_no(evidence):
        weight *= constants.beside_yes_or_no
    return float(weight * len(evidence.labels) ** constants.class_power[form is not KernelRidge])


def _is_untaught_yes_or_no(evidence: Evidence) -> bool:
    """Only entailment knows where "X" ends and "not X" starts. The other signals split the sheet
    near its middle, which is wrong for a rare class."""
    is_pair = len(evidence.labels) == 2 and bool(negations(evidence.labels.words))
    return is_pair and not evidence.counts.any() and "entailment" in evidence.labelled.blocks
