"""Weighing several signals by how well they predict held-out examples.

    logits = (sum of weight * signal) @ (I + mixing) + offsets + log(shares)

The fit maximises the likelihood, which is what makes the confidence calibrated. With few examples
a free fit would chase noise, so each weight has a log-normal prior about its usual value.
`offsets` take off a bias for or against a class. `mixing` lets evidence for one class count for a
like one, such as the next of five star ratings. Both have normal priors about 0.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from handful.heads.signals import Combination

SHARED_SPREAD = 0.7  # of the log-weights moving together: the temperature
OWN_SPREAD = 0.7  # of each log-weight on its own


def fit(
    signals: np.ndarray,
    labels: np.ndarray,
    usual: np.ndarray,
    shares: np.ndarray,
    offset_spread: float = 0,
    mixing_spread: float = 0,
) -> Combination:
    """From out-of-fold signals, [signals, examples, classes]. A spread of 0 leaves its part out."""
    count, classes = len(usual), len(shares)
    # Off the diagonal only, and not between two classes, where it would be one more temperature.
    free = (1 - np.eye(classes)) * (classes > 2) * mixing_spread / classes

    def unpack(x: np.ndarray) -> Combination:
        weights, offsets, mixing = np.split(x, [count, count + classes])
        mixing = np.eye(classes) + (free * mixing.reshape(free.shape) if mixing_spread else 0)
        return Combination(
            usual * np.exp(weights), mixing, np.log(shares) + offset_spread * offsets
        )

    start = np.zeros(count + classes + (free.size if mixing_spread else 0))
    if not len(labels):
        return unpack(start)
    # Being right n times in n shows odds of about n to 1, not certainty (Platt 1999).
    doubt = 1 / (len(labels) + 2)
    truth = (1 - doubt) * np.eye(classes)[labels] + doubt * shares
    # The examples may be a sample with more even classes than the pool; this undoes that.
    importance = shares[labels] / np.bincount(labels, minlength=classes)[labels] * len(labels)
    precision = np.linalg.inv(SHARED_SPREAD**2 + OWN_SPREAD**2 * np.eye(count))

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        weights, mixing, intercepts = unpack(x)
        summed = np.tensordot(weights, signals, axes=1)
        log_p = log_softmax(summed @ mixing + intercepts, axis=1)
        error = importance[:, None] * (np.exp(log_p) - truth)
        by_weight = weights * np.tensordot(signals, error @ mixing.T, axes=2)
        by_mixing = (free * (summed.T @ error)).ravel() if mixing_spread else []
        pull = np.concatenate([precision @ x[:count], x[count:]])
        value = x @ pull / 2 - importance @ (truth * log_p).sum(axis=1)
        return value, pull + np.concatenate([by_weight, offset_spread * error.sum(0), by_mixing])

    return unpack(minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-12).x)
