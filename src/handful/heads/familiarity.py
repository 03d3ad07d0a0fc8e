"""Finding rows that fit no class, with no example of such a row: they are far from every class."""

from typing import NamedTuple

import numpy as np

from handful.heads.evidence import Constants, Evidence


class Familiarity(NamedTuple):
    centres: np.ndarray  # [classes but `other`, width], each of length 1
    limit: np.ndarray  # the similarity at which a row is as likely to fit no class as to fit one
    softness: np.ndarray

    def strangeness(self, embeddings: np.ndarray) -> np.ndarray:
        """[rows]: the log-odds that a row fits no class."""
        similarity = (embeddings[:, 0] @ self.centres.T).max(axis=1)
        return np.asarray((self.limit - similarity) / self.softness)


def fit(evidence: Evidence, names: np.ndarray, constants: Constants) -> Familiarity:
    """A class's centre is the mean of its name and its examples. The limit lies below the
    similarity that most examples have to the centres, when each is left out of its own."""
    own, other, labels = constants["other"], evidence.labels.other, evidence.examples.labels
    ordinary = labels != other
    x = evidence.labelled["embeddings"][ordinary, 0] if len(labels) else names[:0]
    labels, sums = labels[ordinary], names.astype(float)
    np.add.at(sums, labels, x)
    centres = _unit(sums)
    similarity = x @ centres.T
    similarity[range(len(x)), labels] = (x * _unit(sums[labels] - x)).sum(axis=1)
    kept = np.arange(len(names)) != other
    nearest = similarity[:, kept].max(axis=1)
    # With few examples, shrink the mean towards that of the best-fitting unlabelled rows.
    prior, usual = own["prior_rows"], own["name_similarity"]
    if len(evidence.unlabelled) >= prior:
        rows = evidence.unlabelled["embeddings"][:, 0]
        usual = np.quantile((rows @ centres[kept].T).max(axis=1), own["fitting_quantile"])
    mean = (nearest.sum() + usual) / (len(x) + 1)
    spread = np.sqrt(
        (np.square(nearest - mean).sum() + prior * own["spread"] ** 2) / (len(x) + prior)
    )
    limit = max(mean - own["spreads"] * spread, own["floor"] * mean)
    return Familiarity(centres[kept], np.array([limit]), np.array([spread * own["softness"]]))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12))
