"""Grouping sentence vectors. Arrays only, and nothing here is random.

Each vector is averaged with its nearest neighbours a few times, which pulls a topic together
whatever its shape and size. Ward's tree of the results is then cut where the groups are clearest.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

NEIGHBOURS = 10
SMOOTHINGS = 4
MOST_GROUPS = 150  # where no number is asked for
FEWEST_ROWS = 4  # of a group
ALIKE = 0.75  # the likeness from which two groups are one topic
APART = 0.45  # under this likeness to the rest of its group, a part is a topic of its own
CLOSED = 0.7  # if its rows also have this share of their links among themselves


class Space:
    """Some rows' vectors, and how they hang together.

    Args:
        vectors: [rows, width], each of length 1, for distinct texts.
        background: The encoder's usual cosine between unrelated texts.
    """

    def __init__(self, vectors: np.ndarray, background: float = 0.0) -> None:
        self.vectors, self.background = vectors, background
        self.centred = unit(vectors - vectors.mean(axis=0))

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def links(self) -> sparse.csr_array:
        """[rows, rows], symmetric. A nearer neighbour has a stronger link."""
        count = min(NEIGHBOURS, max(len(self) // 8, 2), len(self) - 1)
        distance = -self.centred @ self.centred.T
        np.fill_diagonal(distance, np.inf)
        nearest = np.array([np.argpartition(row, range(count))[:count] for row in distance])
        strength = np.tile(np.arange(1, count + 1, dtype=np.float32) ** -0.5, len(self))
        ends = np.arange(len(self)).repeat(count), nearest.ravel()
        one_way = sparse.csr_array((strength, ends), shape=distance.shape)
        return one_way + one_way.T

    @cached_property
    def smooth(self) -> np.ndarray:
        step = self.links / self.links.sum(axis=1)[:, None]
        found = unit(self.centred + step @ self.centred)
        for _ in range(SMOOTHINGS - 1):
            found = unit(step @ found)
        return found

    @cached_property
    def tree(self) -> np.ndarray:
        cosines = squareform(self.smooth @ self.smooth.T, checks=False)
        tree: np.ndarray = linkage(np.sqrt(np.maximum(2 - 2 * cosines, 0)), "ward")
        tree[:, 2] = np.arange(len(tree))  # with equal heights, a cut would give too few groups
        return tree

    def cut(self, count: int) -> np.ndarray:
        """Each row's group, of `count`."""
        return renumbered(fcluster(self.tree, count, "maxclust"))

    def branches(self, fewest: int) -> Iterator[np.ndarray]:
        """The rows under each branch of the tree that has so many, the smaller branches first."""
        under = {row: np.array([row]) for row in range(len(self))}
        for branch, (left, right) in enumerate(self.tree[:, :2].astype(int).tolist(), len(self)):
            under[branch] = rows = np.concatenate([under.pop(left), under.pop(right)])
            if len(rows) >= fewest:
                yield rows

    def closedness(self, rows: np.ndarray) -> float:
        """The share of these rows' links that stay among them."""
        own = self.links[rows]
        return float(own[:, rows].sum() / own.sum())

    def likeness(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """[groups, groups], from each one's sum of vectors: the mean cosine between two groups'
        rows, over that within them. It is 1 for halves of one topic, and 0 for unrelated ones."""
        between = sums @ sums.T / np.outer(sizes, sizes) - self.background
        within = (np.square(sums).sum(axis=1) - sizes) / np.maximum(sizes * (sizes - 1), 1)
        within = np.maximum(within - self.background, 1e-6)
        return np.asarray(between / np.sqrt(np.outer(within, within)))


def group(space: Space, count: int | None = None) -> np.ndarray:
    """Each row's group, from 0: `count` groups, or as many as suit the rows."""
    if count is not None:
        cut = space.cut(count)
        return settled if (settled := _settled(space.smooth, cut)).max() == cut.max() else cut
    most = min(MOST_GROUPS, len(space) // (FEWEST_ROWS + 1))
    counts = np.unique(np.geomspace(2, max(most, 2), 32).round().astype(int))
    cuts = [_settled(space.smooth, space.cut(count)) for count in counts]
    groups = _merged(space, max(cuts, key=lambda cut: _clarity(space, cut)))
    for _ in range(2):  # what is set apart may be several small topics
        groups = _with_small_topics(space, groups)
    return _merged(space, groups)


def _clarity(space: Space, groups: np.ndarray) -> float:
    """The silhouette favours many tight groups. The links that a cut breaks count against it."""
    if not groups.any():
        return 0.0
    members, sizes, rows = membership(groups), np.bincount(groups), np.arange(len(groups))
    sums = space.smooth @ (members @ space.smooth).T
    own = 1 - (sums[rows, groups] - 1) / np.maximum(sizes[groups] - 1, 1)
    means = sums / sizes
    means[rows, groups] = -1
    other = 1 - means.max(axis=1)
    silhouette = np.mean((other - own) / np.maximum(np.maximum(own, other), 1e-9))
    shares = (members @ space.links @ members.T).toarray() / space.links.sum()
    by_chance = np.square(shares.sum(axis=1)).sum()
    return float(max(silhouette, 0) * ((shares.trace() - by_chance) / (1 - by_chance)) ** 2)


def _settled(vectors: np.ndarray, groups: np.ndarray, rounds: int = 3) -> np.ndarray:
    """A few steps of k-means, as a tree never takes back an early mistake."""
    for _ in range(rounds):
        groups = renumbered((vectors @ centres(vectors, groups).T).argmax(axis=1))
    return groups


def _merged(space: Space, groups: np.ndarray) -> np.ndarray:
    """Join groups that only word one topic differently, and those that are too small."""
    while groups.max() > 1:
        sizes = np.bincount(groups)
        likeness = space.likeness(membership(groups) @ space.vectors, sizes)
        np.fill_diagonal(likeness, -np.inf)
        is_small = sizes.min() < FEWEST_ROWS
        first = sizes.argmin() if is_small else likeness.max(axis=1).argmax()
        if not is_small and likeness.max() < ALIKE:
            break
        groups = renumbered(np.where(groups == first, likeness[first].argmax(), groups))
    return groups


def _with_small_topics(space: Space, groups: np.ndarray) -> np.ndarray:
    """One cut of the tree suits the large topics, and may leave a small one inside any of them."""
    found, sums, sizes = groups.copy(), membership(groups) @ space.vectors, np.bincount(groups)
    for rows in space.branches(max(FEWEST_ROWS + 1, len(space) // 400)):
        home = np.bincount(groups[rows]).argmax()
        rows = rows[groups[rows] == home]
        part, rest = space.vectors[rows].sum(axis=0), sizes[home] - len(rows)
        if FEWEST_ROWS <= len(rows) <= rest:
            both = np.array([part, sums[home] - part]), np.array([len(rows), rest])
            if space.likeness(*both)[0, 1] < APART and space.closedness(rows) >= CLOSED:
                found[rows] = found.max() + 1
    return renumbered(found)


def centres(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """[groups, width], each of length 1."""
    return unit(membership(groups) @ vectors)


def membership(groups: np.ndarray) -> sparse.csr_array:
    """[groups, rows] of 0 and 1."""
    return sparse.csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))


def renumbered(groups: np.ndarray) -> np.ndarray:
    """From 0, with no gaps."""
    return np.asarray(np.unique(groups, return_inverse=True)[1])


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))
