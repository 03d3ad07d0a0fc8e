"""A made-up model's answers, for tests that must know the truth."""

import numpy as np
from scipy.special import softmax


def made_up_answers(rows, skill):
    """Probabilities and true classes. The last class is rare, and the model favours the second."""
    rng = np.random.default_rng(0)
    truth = rng.choice(4, rows, p=[0.5, 0.28, 0.2, 0.02])
    logits = rng.normal(size=(rows, 4)) + skill * np.eye(4)[truth] + [0, 1.5, 0, -1]
    return softmax(logits, axis=1), truth
