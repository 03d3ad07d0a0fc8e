"""Whether a sheet has a group of rows that is unlike all that a classifier was fitted on.

Each branch of the sheet's tree seeds a region: the rows that are nearer to its centre than to any
class's. Every broad class has such regions, so the earlier rows are put to the same test. A region
is new if it is large, close-knit and far from the classes, and next to no earlier row falls in it.
The rows are counted class by class, so a change in the classes' shares is no evidence.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from handful.discovery.grouping import Space, unit

FEWEST_ROWS = 10  # of a new topic, in the sample
ROUNDS = 3
MARGIN, FLOOR = 0.04, 0.6  # of a region's closeness: a row's lead over every class, and its least
LANDMARK = 2.5  # rows that one counts as. Its own are alike, and so no independent evidence.


class Signs(NamedTuple):
    """For each region. The weights come from a logistic regression on the tuning tasks."""

    size: np.ndarray | float
    closeness: np.ndarray | float  # of its rows to its centre
    familiarity: np.ndarray | float  # their nearness to a class, over that of earlier rows
    reach: np.ndarray | float  # the nearest earlier row's nearness to the centre, over its rows'
    surprise: np.ndarray | float  # at how few earlier rows fall in it


WEIGHTS = Signs(size=4.4, closeness=6.2, familiarity=-5.9, reach=-4.6, surprise=1.8)
# The score from which a region is new. With less to compare with, chance reaches higher.
ALARM_WITH_LANDMARKS, ALARM_WITH_EXAMPLES, ALARM_WITH_NAMES = 13.9, 14.5, 16.5


class Known:
    """The classes and the earlier rows, as vectors.

    Args:
        names: [classes, width], of each class's name and description.
        examples: [examples, width].
        labels: Each example's class, or -1 for the nearest.
        background: The encoder's usual cosine between unrelated texts.
    """

    def __init__(
        self,
        names: np.ndarray,
        examples: np.ndarray,
        labels: np.ndarray,
        landmarks: np.ndarray | None,
        background: float,
    ) -> None:
        self.background, self.alarm = background, ALARM_WITH_LANDMARKS
        if landmarks is None:
            self.alarm = ALARM_WITH_EXAMPLES if len(examples) else ALARM_WITH_NAMES
        landmarks = examples[:0] if landmarks is None else landmarks
        self.rows = np.concatenate([examples, landmarks], dtype=np.float32)
        self.weights = np.repeat([1, LANDMARK], [len(examples), len(landmarks)])
        masses, sums = self.rows * self.weights[:, None], names.astype(float)
        own = np.concatenate([labels, np.full(len(landmarks), -1)]).astype(int)
        np.add.at(sums, own[own >= 0], masses[own >= 0])
        guessed = own < 0
        own[guessed] = (self.rows[guessed] @ unit(sums).T).argmax(axis=1)
        np.add.at(sums, own[guessed], masses[guessed])
        self.centres = unit(sums).astype(np.float32)
        self.unseen = np.delete(names, own, axis=0)  # the classes that have only their names
        cosines = self.rows @ self.centres.T
        cosines[np.arange(len(own)), own] = (self.rows * unit(sums[own] - masses)).sum(axis=1)
        self.nearness, self.hosts = self.scaled(cosines.max(axis=1)), cosines.argmax(axis=1)

    def scaled(self, cosines: np.ndarray) -> np.ndarray:
        """0 for unrelated texts, with any encoder."""
        return (cosines - self.background) / (1 - self.background)

    def nearest(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearness to a class, and which class that is."""
        cosines = vectors @ self.centres.T
        return self.scaled(cosines.max(axis=1)), cosines.argmax(axis=1)


class Regions(NamedTuple):
    centres: np.ndarray  # [regions, width]
    closeness: np.ndarray  # [regions]

    def of(self, vectors: np.ndarray, known: Known) -> np.ndarray:
        """Each row's region, or -1. A doubtful row is better listed than missed."""
        near = known.scaled(vectors @ self.centres.T)
        inside = _inside(near, known.nearest(vectors)[0], self.closeness, margin=0)
        return np.where(inside.any(axis=1), np.where(inside, near, -1).argmax(axis=1), -1)


def new_regions(vectors: np.ndarray, known: Known) -> Regions:
    """Those of a sheet's distinct texts that are new topics, the plainest first."""
    members, regions = _candidates(vectors, known)
    scores = np.tensordot(np.array(WEIGHTS), np.array(_signs(vectors, members, regions, known)), 1)
    # A class with no earlier rows, such as one that was just added, claims what its name is near.
    to_names = known.scaled(known.unseen @ regions.centres.T).max(axis=0, initial=0)
    scores[to_names > FLOOR * regions.closeness] = 0
    taken, chosen = np.zeros(len(vectors), dtype=bool), []
    for region in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > known.alarm)]:
        if taken[members[:, region]].mean() < 0.25:
            taken |= members[:, region]
            chosen.append(region)
    return Regions(regions.centres[chosen], regions.closeness[chosen])


def _inside(
    near: np.ndarray, familiar: np.ndarray, closeness: np.ndarray, margin: float = MARGIN
) -> np.ndarray:
    """[rows, regions], from the rows' nearness to each region and to their nearest class."""
    return np.asarray(near > np.maximum(familiar[:, None] + margin * closeness, FLOOR * closeness))


def _candidates(vectors: np.ndarray, known: Known) -> tuple[np.ndarray, Regions]:
    """[rows, regions] and the regions, after each has gathered its rows a few times."""
    branches = list(Space(vectors).branches(FEWEST_ROWS)) if len(vectors) >= FEWEST_ROWS else []
    members = np.zeros((len(vectors), len(branches)), dtype=bool)
    for region, rows in enumerate(branches):
        members[rows, region] = True
    cosines, familiar = vectors @ vectors.T, known.nearest(vectors)[0]

    def nearness(members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A member is held against the centre of the others."""
        sums = cosines @ members.astype(np.float32)
        squares = (sums * members).sum(axis=0) - (2 * sums - 1) * members
        near = known.scaled((sums - members) / np.sqrt(np.maximum(squares, 1e-6)))
        return near, (near * members).sum(axis=0) / members.sum(axis=0)

    for _ in range(ROUNDS):
        near, closeness = nearness(members)
        members = _inside(near, familiar, closeness)
        members = members[:, members.sum(axis=0) >= FEWEST_ROWS // 2]
    members = members[:, members.sum(axis=0) >= FEWEST_ROWS]
    members = members[:, nearness(members)[1] > 0]
    return members, Regions(unit(members.T.astype(np.float32) @ vectors), nearness(members)[1])


def _signs(vectors: np.ndarray, members: np.ndarray, regions: Regions, known: Known) -> Signs:
    familiar, hosts = known.nearest(vectors)
    sizes, classes = members.sum(axis=0), np.eye(len(known.centres))
    to_earlier = known.scaled(known.rows @ regions.centres.T)
    now, then = classes[hosts].T, classes[known.hosts].T * known.weights  # [classes, rows]
    now_in, then_in = now @ members, then @ _inside(to_earlier, known.nearness, regions.closeness)

    # A class with few earlier rows takes the mean of all, and with none at all the sheet's.
    overall = (known.weights @ known.nearness + 2 * np.median(familiar)) / (then.sum() + 2)
    usual = (then @ known.nearness + 8 * overall) / (then.sum(axis=1) + 8)
    to_names = known.scaled(known.unseen @ regions.centres.T)
    ratio = _log_likelihood_ratio(now_in, now.sum(1)[:, None], then_in, then.sum(1)[:, None])
    return Signs(
        size=np.log(np.minimum(sizes * max(1, 500 / len(vectors)) ** 0.5, 50)),
        closeness=regions.closeness,
        familiarity=familiar @ members / np.maximum(usual @ now_in, 1e-6),
        reach=np.concatenate([to_earlier, to_names]).max(axis=0) / regions.closeness,
        surprise=np.log1p(np.maximum(ratio.sum(axis=0), 0)),
    )


def _log_likelihood_ratio(
    now: np.ndarray, of_now: np.ndarray, then: np.ndarray, of_then: np.ndarray
) -> np.ndarray:
    """That two binomial shares differ. It is negative where the share has fallen."""

    def fit(hits: np.ndarray, total: np.ndarray) -> np.ndarray:
        misses, total = np.maximum(total - hits, 0), np.maximum(total, 1e-9)
        return np.asarray(xlogy(hits, hits / total) + xlogy(misses, misses / total))

    ratio = fit(now, of_now) + fit(then, of_then) - fit(now + then, of_now + of_then)
    return np.asarray(ratio * np.sign(now * of_then - then * of_now))
