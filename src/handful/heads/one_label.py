"""Joining the signals, where each row has one class."""

import numpy as np

from handful.heads import ridge, stacking
from handful.heads.evidence import Combination, Constants, Evidence, Trained
from handful.heads.self_training import from_unlabelled
from handful.heads.signals import SIGNALS, Linear, Probe

NEVER = 1e-9  # the share of a class that no signal can find


def join(
    signals: dict[str, Trained], evidence: Evidence, constants: Constants
) -> tuple[dict[str, Trained], Combination]:
    signals = _recentred(signals, evidence, constants)
    if len(evidence.unlabelled) < constants["least_unlabelled"]:
        return signals, _stacked(signals, evidence, constants)
    blocks = evidence.unlabelled.blocks
    names = [n for n, kind in SIGNALS.items() if kind.form is Linear and kind.block in blocks]
    usual = Combination(
        _usual(list(signals), evidence, constants),
        np.eye(len(evidence.labels)),
        np.log(_shares(evidence, constants)),
    )
    first = usual([trained.unlabelled for trained in signals.values()])
    weights = dict(zip(names, _usual(names, evidence, constants), strict=True))
    more = from_unlabelled(evidence, first, weights, constants)
    signals = signals | _recentred(more, evidence, constants)
    return signals, _stacked(signals, evidence, constants)


def _recentred(
    signals: dict[str, Trained], evidence: Evidence, constants: Constants
) -> dict[str, Trained]:
    """Take each signal's bias from the examples, with the classes weighed equally.

    A few examples give a noisy mean. The unlabelled rows give a steady one, which is right only if
    their classes are even. So it counts as far as the two means agree within that noise.
    """
    counts = evidence.examples.counts[evidence.possible]
    judged = {
        name: trained
        for name, trained in signals.items()
        if evidence.each_class_held_out or not isinstance(trained.signal, Probe)
    }  # a probe is centred on its examples, so only held-out values show its bias
    if not judged or not counts.all():
        return signals
    weights = ridge.even_weights(evidence.examples.labels)
    usual = _usual(list(judged), evidence, constants)
    means = np.array([np.average(t.unseen, axis=0, weights=weights) for t in judged.values()])
    noise = np.mean(1 / counts) / len(counts)  # of such a mean, over the variance of one row
    if len(evidence.unlabelled) >= constants["least_unlabelled"]:
        rows = np.array([trained.unlabelled[-1] for trained in judged.values()])
        others = rows.mean(axis=1)
        expected = (
            constants["agreement"] * noise * np.tensordot(usual, rows, axes=1).var(axis=0).sum()
        )
        trust = max(0.0, 1 - expected / (np.square(usual @ (means - others)).sum() + 1e-12))
    else:
        others, trust = np.zeros_like(means), 1 / (1 + constants["examples_noise"] * noise)
    biases = others + trust * (means - others)
    return signals | {n: judged[n].shifted(-bias) for n, bias in zip(judged, biases, strict=True)}


def _stacked(signals: dict[str, Trained], evidence: Evidence, constants: Constants) -> Combination:
    shares = _shares(evidence, constants)
    held, known = evidence.folds >= 0, np.flatnonzero(evidence.counts)
    weights, mixing = _usual(list(signals), evidence, constants), np.eye(len(shares))
    if held.any():  # among the classes with examples, or the others would be learned away
        unseen = np.array([trained.unseen[held][:, known] for trained in signals.values()])
        labels = np.searchsorted(known, evidence.examples.labels[held])
        weights, more = stacking.fit(unseen, labels, weights, shares[known] / shares[known].sum())
        mixing[np.ix_(known, known)] += more
    return Combination(weights, mixing, np.log(shares))


def _shares(evidence: Evidence, constants: Constants) -> np.ndarray:
    """The prior. It is flatter than the examples' shares, so that a rare class is still found."""
    least = min(evidence.counts[evidence.counts > 0], default=0)  # for a class with no examples
    counts = np.maximum(evidence.counts, least) + constants["prior_count"]
    shares = np.where(evidence.possible, counts ** constants["prior_power"], NEVER)
    return np.asarray(shares / shares.sum())


def _usual(names: list[str], evidence: Evidence, constants: Constants) -> np.ndarray:
    """Prior means of the weights. With more examples, names count less and probes more."""
    classes = len(evidence.labels)
    each = np.sqrt(evidence.counts[evidence.possible]).mean() ** 2  # examples a class, roughly
    taught = each / (each + constants["fading"])
    weights = [np.interp(taught, [0, 1], constants["weights"][name]) for name in names]
    powers = [constants["class_power"][SIGNALS[name].form is not Probe] for name in names]
    # Among many classes, the unlabelled rows hold too few of each to show where it lies.
    enough = evidence.rows_a_class / (evidence.rows_a_class + constants["rows_a_class"])
    trust = [enough if SIGNALS[name].form is Linear else 1.0 for name in names]
    return np.asarray(np.multiply(weights, trust) * classes ** np.array(powers))
