"""Which rows a group's class keeps, and which groups a user's own classes cover. Arrays only."""

import numpy as np

from handful.discovery.grouping import Space, centres, membership, renumbered, unit

COVERS = 0.8  # of a class's nearness to its best group, which another group needs too
NEAR = 0.42  # of its own rows' nearness to a group's centre, which a class needs to cover it
STRAY = 0.35  # of its group's usual nearness to the centre, under which a row fits no class
STAY = 0.06  # by how much another class must suit a row better, for the row to move


def covered(space: Space, groups: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """[groups]: whether any of these classes, given as vectors, is about each group."""
    near = (centres(space.vectors, groups) @ classes.T - space.background) / (1 - space.background)
    means = membership(groups) @ space.vectors / np.bincount(groups)[:, None]
    own = np.square(means).sum(axis=1, keepdims=True) - space.background
    least = NEAR * np.sqrt(np.maximum(own, 0) / (1 - space.background))
    return np.asarray((near >= np.maximum(COVERS * near.max(axis=0), least)).any(axis=1))


def conformed(space: Space, placed: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Move the rows that plainly lie nearer to another class's rows, and to its wording too."""
    used, groups = np.unique(placed, return_inverse=True)
    aims = (centres(space.vectors, groups) + classes[used]) / 2
    suits = space.vectors @ aims.T / (1 - space.background)
    suits[np.arange(len(groups)), groups] += STAY
    moved = suits.argmax(axis=1)
    keeps_most = 2 * np.bincount(groups, moved == groups) > np.bincount(groups)
    return np.asarray(used[np.where(keeps_most[groups], moved, groups)])


def strays(space: Space, placed: np.ndarray) -> np.ndarray:
    """[rows]: whether each is unlike the other rows of its class."""
    groups = renumbered(placed)
    sums = membership(groups) @ space.vectors
    own = (space.vectors * unit(sums[groups] - space.vectors)).sum(axis=1) - space.background
    usual = np.array([np.median(own[groups == group]) for group in range(len(sums))])[groups]
    return np.asarray(own < np.minimum(STRAY * usual, usual))
