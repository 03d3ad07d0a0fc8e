"""Fitting the signals that come from the classes' names and from the examples."""

from collections.abc import Iterator

import numpy as np

from handful.core.features import Features
from handful.heads import ridge
from handful.heads.blend import FOLDS
from handful.heads.evidence import Constants, Evidence, Trained
from handful.heads.signals import Centred, Probe, input_of


def first_signals(
    evidence: Evidence, blocks: list[str], constants: Constants
) -> dict[str, Trained]:
    """Each signal that these blocks of features allow."""
    found = {}
    if "scores" in blocks:
        found["scores"] = _from_names("scores", evidence, constants)
    if "embeddings" in blocks:
        found["names"] = _from_names("names", evidence, constants)
    several = evidence.labels.kind == "multi"
    if np.count_nonzero(evidence.counts) >= 2 or (several and len(evidence.examples) >= 2):
        probed = [block for block in ("states", "embeddings") if block in blocks]
        found |= {block: _from_examples(block, evidence, constants) for block in probed}
    return found


def _from_names(name: str, evidence: Evidence, constants: Constants) -> Trained:
    """The bias is taken from random words and from the unlabelled rows. The first alone would be
    noisy, and the second alone would make every class as common as any other."""

    def read(features: Features) -> np.ndarray:
        nothing = np.zeros((0, len(evidence.labels)))
        return input_of(name, features, evidence.names) if len(features) else nothing

    labelled, unlabelled, neutral = map(
        read, (evidence.labelled, evidence.unlabelled, evidence.neutral)
    )
    rows, usual = np.concatenate([labelled, unlabelled]), constants["usual_spread"][name]
    deviations = np.square(rows - _mean(rows)).mean(axis=1).sum()
    spread = np.sqrt((deviations + 2 * usual**2) / (len(rows) + 2))
    share = constants["bias_from_rows"][name] * len(unlabelled) / (len(unlabelled) + 8)
    if evidence.labels.kind == "multi":  # few rows have any one label, so the mean row lacks it
        unlabelled_mean, share = _mean(rows), len(rows) / (len(rows) + 4)
    else:
        unlabelled_mean = _mean(unlabelled)
    bias = share * unlabelled_mean + (1 - share) * _mean(neutral)
    signal = Centred(np.array([spread]), -bias / spread)
    on_rows = np.broadcast_to(signal(unlabelled), (FOLDS + 1, *unlabelled.shape))
    return Trained(signal, signal(labelled), on_rows)


def _from_examples(block: str, evidence: Evidence, constants: Constants) -> Trained:
    x, examples, classes = evidence.labelled[block], evidence.examples, len(evidence.labels)
    several = evidence.labels.kind == "multi"
    scaling = ridge.standardiser(x, np.zeros(len(x), dtype=int) if several else examples.labels)
    # Two classes are best split by a plane. Among many, near neighbours count for more.
    slope = constants["sharpness_slope"]
    sharpness = min(slope * np.log(2 if several else classes), constants["max_sharpness"])
    probe = Probe(
        scaling,
        ridge.directions(x, scaling).astype(np.float32),
        np.array(constants["block_weights"][: x.shape[1]]),
        np.array([sharpness]),
        dual=np.zeros(0),
        offset=np.zeros(0),
        untaught=((evidence.counts == 0) & evidence.possible) * float(not several),
    )
    gram = probe.kernel(x)
    rows = probe.kernel(evidence.unlabelled[block]) if len(evidence.unlabelled) else gram[:0]
    unseen, on_rows = np.zeros((len(x), classes)), []
    for held, dual, offset in _fits(gram, evidence, constants):
        unseen[held] = gram[held] @ dual + offset
        on_rows.append(rows @ dual + offset)
    bias = _bias_of_few(on_rows[-1], offset, evidence, constants)
    probe = probe._replace(dual=dual, offset=offset - bias)
    return Trained(probe, probe.filled(unseen - bias), probe.filled(np.array(on_rows) - bias))


def _bias_of_few(
    on_rows: np.ndarray, intercepts: np.ndarray, evidence: Evidence, constants: Constants
) -> np.ndarray:
    """A probe on a few uneven examples favours the class with most of them, on every new row.

    Held-out examples show that bias, but only once each class has two. Until then it is taken from
    the unlabelled rows, less and less as examples come, since those rows may be skewed.
    """
    if evidence.labels.kind == "multi" or evidence.each_class_held_out:
        return np.zeros_like(intercepts)
    bias = _mean(on_rows) if len(on_rows) >= constants["least_unlabelled"] else intercepts
    taught, share = evidence.counts > 0, min(1, constants["few_examples"] / evidence.counts.sum())
    return np.asarray(share * taught * (bias - bias[taught].mean()))


def _fits(
    gram: np.ndarray, evidence: Evidence, constants: Constants
) -> Iterator[tuple[np.ndarray, ...]]:
    """Held-out examples, coefficients and intercepts for each fold, then for the full fit."""
    examples, penalty = evidence.examples, constants["penalty"]
    for fold in range(FOLDS + 1):
        rest = evidence.folds != fold
        targets = examples.targets[rest]
        if evidence.labels.kind == "multi":
            usual, weights = targets.mean(axis=0), np.ones(len(targets))
        else:
            present = targets.any(axis=0)
            usual, weights = present / present.sum(), ridge.even_weights(examples.labels[rest])
        found = ridge.solve(gram[np.ix_(rest, rest)], targets - usual, penalty / weights)
        dual = np.zeros((len(gram), len(usual)))
        dual[rest] = found[:-1]
        yield ~rest, dual, found[-1]


def _mean(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows.sum(axis=0) / max(len(rows), 1))
