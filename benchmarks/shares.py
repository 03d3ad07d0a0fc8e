"""Whether the intervals of `handful shares` hold, and how much the model narrows them.

    python benchmarks/shares.py --answers FOLDER

FOLDER has a TASK.npz for each task, with `probabilities` [rows, classes] and `truth` [rows], the
position of each row's class. Each is taken as a sheet, and audited at random again and again.
The Markdown that this prints is for docs/shares.md.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import markdown

from handful import HandfulWarning
from handful.shares import Answers, estimate
from handful.shares.answers import guesses_from
from handful.shares.intervals import Z

SIZES = (50, 100, 200)
RARE = 0.02


class Outcome(NamedTuple):
    """Of the audits of one size. Each array has an entry for each class, then one for accuracy."""

    covered: np.ndarray  # the share of intervals that hold the truth
    width: np.ndarray  # their mean width
    width_alone: np.ndarray  # that of the intervals from the audit alone
    refused: float  # the share of audits that were taken for no random sample


def wilson_width(share: np.ndarray, audited: int, rows: int) -> np.ndarray:
    """Of Wilson's interval with the finite-population correction, which ours has too."""
    shrink = Z**2 / audited * (rows - audited) / (rows - 1)
    return 2 * np.sqrt(shrink * (share * (1 - share) + shrink / 4)) / (1 + shrink)


def simulate(answers: Answers, truth: np.ndarray, audited: int, draws: int, seed: int) -> Outcome:
    rng = np.random.default_rng([seed, audited])
    right = answers.chosen.argmax(axis=1) == truth
    facts = np.column_stack([np.eye(answers.chosen.shape[1])[truth], right])
    bounds, alone = [], []
    for _ in range(draws):
        rows = rng.choice(len(truth), audited, replace=False)
        found = estimate(answers, rows, truth[rows], width=1)
        if found.audited:
            bounds.append([(e.low, e.high) for e in (*found.shares, found.accuracy)])
            alone.append(wilson_width(facts[rows].mean(axis=0), audited, len(truth)))
    low, high = np.moveaxis(bounds, -1, 0)
    true = facts.mean(axis=0)
    covered = (low - 1e-9 <= true) & (true <= high + 1e-9)  # an end may be the truth, but rounded
    means = (np.mean(values, axis=0) for values in (covered, high - low, alone))
    return Outcome(*means, refused=1 - len(bounds) / draws)


def with_a_rare_class(truth: np.ndarray) -> tuple[np.ndarray, int]:
    """The rows to keep so that the smallest class has at most 2% of them, and that class."""
    classes, counts = np.unique(truth, return_counts=True)
    smallest = classes[counts.argmin()]
    keep = max(1, int((len(truth) - counts.min()) * RARE / (1 - RARE)))
    return np.flatnonzero((truth != smallest) | (np.cumsum(truth == smallest) <= keep)), smallest


def measure(path: Path, draws: int, seed: int, labels_only: bool) -> np.ndarray:
    """[sizes, figures] for one task, with the figures in the order that `main` names them."""
    with np.load(path) as stored:
        answers, truth = Answers.of(stored["probabilities"]), stored["truth"]
    if labels_only:
        answers = replace(answers, guesses=guesses_from(answers.chosen, answers.confidence))
    kept, rare_class = with_a_rare_class(truth)
    if len(kept) <= max(SIZES):
        raise SystemExit(f"{path} has too few rows for an audit of {max(SIZES)}.")
    figures = []
    for size in SIZES:
        whole = simulate(answers, truth, size, draws, seed)
        rare = simulate(answers[kept], truth[kept], size, draws, seed)
        classes = whole.covered[:-1]
        width, alone = whole.width[:-1].mean(), whole.width_alone[:-1].mean()
        coverage = [classes.mean(), classes.min(), rare.covered[rare_class], whole.covered[-1]]
        figures.append([*coverage, width, alone, 1 - width / alone, whole.refused])
    return np.array(figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--answers", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--draws", type=int, default=1000, help="audits of each task and size")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--labels-only", action="store_true", help="as for an output without --probabilities"
    )
    args = parser.parse_args()
    if not (paths := sorted(args.answers.glob("*.npz"))):
        parser.error(f"{args.answers} has no .npz file")
    warnings.simplefilter("ignore", HandfulWarning)  # refused audits are counted
    found = np.array([measure(path, args.draws, args.seed, args.labels_only) for path in paths])
    covered, worst, rare, accuracy, width, alone, narrower, refused = np.moveaxis(found, -1, 0)

    def line(name: str, cells: object) -> list[str]:
        lowest = (figure[cells].min() for figure in (worst, rare, accuracy))
        means = (figure[cells].mean() for figure in (width, alone, narrower))
        figures = covered[cells].mean(), *lowest, *means, narrower[cells].min()
        return [name, *(f"{100 * figure:.1f}" for figure in figures)]

    header = ["", "Covered", "Worst class", "2% class", "Accuracy covered"]
    header += ["Width", "Audit alone", "Narrower by", "At least"]
    lines = [line(path.stem, np.s_[task]) for task, path in enumerate(paths)]
    lines += [line(f"{size} audited rows", np.s_[:, i]) for i, size in enumerate(SIZES)]
    print(markdown(header, [*lines, line("All", np.s_[:])]))
    print(
        f"\nFigures are percentages, from {args.draws:,} audits of each task at each size. Covered "
        "is the share of intervals that hold the truth. It and the widths are means over classes, "
        "tasks and sizes. Worst class, 2% class, Accuracy covered and At least are the lowest of "
        "any task and size in the line. The 2% class is a task's smallest, thinned to that share. "
        "Audit alone is Wilson's interval with the finite-population correction. "
        f"{refused.mean():.2%} of the audits were taken for no random sample, and are left out."
    )


if __name__ == "__main__":
    main()
