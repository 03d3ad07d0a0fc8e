"""Random requests, and the check of an engine's scores for them against plain passes."""

import random

import numpy as np
import plain

from handful.core.tokens import Request


def requests_of_length(length, seed=0):
    rng = random.Random(seed)

    def tokens(count):
        return tuple(rng.choices(range(4, 300), k=count))

    context, stem = tokens(length), tokens(1)
    labels = (tokens(1), stem + tokens(1), stem + tokens(3))
    return [Request(context + tokens(rng.randint(1, 30)), labels) for _ in range(6)]


def assert_exact(engine, requests):
    expected = [
        plain.log_probability(engine.name, r.prompt + label, len(r.prompt))
        for r in requests
        for label in r.continuations
    ]
    found = engine.states(requests).log_probabilities()
    np.testing.assert_allclose(found, expected, atol=1e-4, rtol=0)
