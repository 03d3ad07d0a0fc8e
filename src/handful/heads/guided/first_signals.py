"""Fitting the signals that come from the classes' names and from the examples."""

import numpy as np
from scipy.special import expit

from handful.core.features import ALL_ASKED, NOT_ASKED
from handful.core.negation import negations
from handful.heads.constants import Constants
from handful.heads.evidence import FOLDS, Evidence
from handful.heads.signals import (
    Centred,
    Floored,
    KernelRidge,
    Trained,
    constant_for,
    fit_probe,
    input_of,
)


def first_signals(evidence: Evidence, constants: Constants) -> dict[str, Trained]:
    """One for each block of features, and one for the similarity to the names."""
    blocks = evidence.labelled.blocks
    scored = [name for name, block in blocks.items() if block.ndim == 2]
    scored += [] if evidence.names is None else ["names"]
    # Until it has been shown both, a small model scores "not X" by the rows that speak of X.
    if negations(evidence.labels.words) and not evidence.counts.all() and len(scored) > 1:
        scored = [name for name in scored if name != "scores"]
    found = {name: _from_scores(name, evidence, constants) for name in scored}
    several = evidence.labels.kind == "multi"
    if np.count_nonzero(evidence.counts) >= 2 or (several and len(evidence.examples) >= 2):
        probed = [name for name, block in blocks.items() if block.ndim == 3]
        found |= {name: _from_examples(name, evidence, constants) for name in probed}
    return found


def _from_scores(name: str, evidence: Evidence, constants: Constants) -> Trained:
    sets = evidence.labelled, evidence.unlabelled
    labelled, unlabelled = (input_of(name, rows, evidence.names) for rows in sets)
    rows = np.concatenate([labelled, unlabelled])
    signal: Centred | Floored
    if name == "entailment":
        signal = _floored(rows, evidence, constants)
    else:
        signal = _centred(name, rows, unlabelled, evidence, constants)
    on_rows = np.broadcast_to(signal(unlabelled), (FOLDS + 1, *unlabelled.shape))
    return Trained(signal, signal(labelled), on_rows)


def _floored(log_odds: np.ndarray, evidence: Evidence, constants: Constants) -> Floored:
    """Where each row has a class, a model that often finds none has not understood the names."""
    labels, asked = evidence.labels, log_odds > NOT_ASKED
    trust, offset = 1.0, np.zeros(len(labels))
    if labels.kind == "multi":  # where all are asked about, a rejected label loses
        offset += constants.floor * (len(labels) <= ALL_ASKED)
    elif labels.other is None:
        best = log_odds[asked.any(axis=1)].max(axis=1)
        trust = (expit(best).sum() + 1) / (len(best) + 1)
    return Floored(np.array([constants.floor]), np.array([trust]), offset)


def _centred(
    name: str, rows: np.ndarray, unlabelled: np.ndarray, evidence: Evidence, constants: Constants
) -> Centred:
    """The bias is taken from random words and from the unlabelled rows. The first alone would be
    noisy, and the second alone would make every class as common as any other."""
    usual = constant_for(name, Centred, constants.usual_spread)
    deviations = np.square(rows - _mean(rows)).mean(axis=1).sum()
    spread = np.sqrt((deviations + 2 * usual**2) / (len(rows) + 2))
    if evidence.labels.kind == "multi":  # few rows have any one label, so the mean row lacks it
        unlabelled_mean, share = _mean(rows), len(rows) / (len(rows) + 4)
    else:
        share = constants.bias_from_sheet * len(unlabelled) / (len(unlabelled) + 8)
        unlabelled_mean = _mean(unlabelled)
    neutral = input_of(name, evidence.neutral, evidence.names)
    bias = share * unlabelled_mean + (1 - share) * _mean(neutral)
    return Centred(np.array([spread]), -bias / spread)


def _from_examples(block: str, evidence: Evidence, constants: Constants) -> Trained:
    trained = fit_probe(block, evidence, constants)
    trained = trained.shifted(-_bias_of_few(trained, evidence, constants))
    probe = trained.signal
    assert isinstance(probe, KernelRidge)
    return Trained(probe, probe.filled(trained.unseen), probe.filled(trained.unlabelled))


def _bias_of_few(probe: Trained, evidence: Evidence, constants: Constants) -> np.ndarray:
    """A probe on a few uneven examples favours the class with most of them, on every new row.

    Held-out examples show that bias, but only once each class has two. Until then it is taken from
    the unlabelled rows, less and less as examples come, since those rows may be skewed.
    """
    on_rows, intercepts = probe.unlabelled[-1], probe.signal.offset
    if evidence.labels.kind == "multi" or evidence.each_class_held_out:
        return np.zeros_like(intercepts)
    bias = _mean(on_rows) if len(on_rows) >= constants.least_unlabelled else intercepts
    taught, share = evidence.counts > 0, min(1, constants.few_examples / evidence.counts.sum())
    return np.asarray(share * taught * (bias - bias[taught].mean()))


def _mean(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows.sum(axis=0) / max(len(rows), 1))
