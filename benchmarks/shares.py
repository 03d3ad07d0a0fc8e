"""Whether the intervals of `handful shares` hold, how wide they are, and how groups fare.

    python benchmarks/shares.py --answers FOLDER

It writes results/shares.jsonl, and prints the three tables behind docs/shares.md.

Coverage: a grid of made-up sheets, each audited at random again and again. The audits of a cell
are the columns of one array. The lowest of so many noisy figures would lie below the truth, so a
cell that comes out under 95.5% is measured afresh with ten times the audits. Each entry of the
table is the worst of 96 figures, of a share or of accuracy, on sheets of 400 and 20,000 rows.

Width: 400 test rows of each task are a sheet. The default method's answers come from
FOLDER/TASK.npz, which `few_labels.py --labels 8 --seeds 0 --methods guided --answers FOLDER` writes
for the `TASKS` below. "Audit alone" is Wilson's interval with the
finite-population correction.

Groups: each audit is of a new made-up sheet of three classes, whose shares differ by group.
"Auditing" is the estimate of a group as a sheet of its own, from its own audited rows. A cell in
which some group is covered under 95% of the time is measured afresh with five times the audits.
"""

import argparse
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from common import Results, markdown
from scipy.special import expit, logit

from handful.core.statistics import Z
from handful.shares import Answers, Sample, estimate_from
from handful.shares.figures import estimate_groups_from
from handful.shares.intervals import Proportions

Rule = Callable[..., np.ndarray]

TASKS = (
    *("agnews", "es_tweet_sentiment", "fin_phrasebank", "hwu64", "scicite", "sms_spam", "sst5"),
    *("tos_clause_type", "trec", "twitter_complaints"),
)
SHEETS = (400, 20_000)
SHARES = (0.005, 0.02, 0.05, 0.1, 0.2, 0.5)
SIZES = (25, 50, 100, 200)


def sure(chosen: np.ndarray) -> np.ndarray:
    return np.where(chosen, 0.95, 0.05)


def calibrated(truth: np.ndarray, rng: np.random.Generator, skill: float) -> np.ndarray:
    evidence = rng.normal(size=len(truth)) + skill * (truth - 0.5)
    return expit(skill * evidence + logit(truth.mean()))


# The model's probability of the class, from the truth `y`, a uniform number `u` and a generator.
MISTAKES: dict[str, Rule] = {
    "Sure, misses 10% of the class": lambda y, u, rng: sure(y & (u > 0.1)),
    "Sure, misses 40% of the class": lambda y, u, rng: sure(y & (u > 0.4)),
    "Sure, adds 10% of the rest": lambda y, u, rng: sure(y | (u < 0.1)),
    "Sure, 4% wrong either way": lambda y, u, rng: sure(y ^ (u < 0.04)),
    "Calibrated, strong": lambda y, u, rng: calibrated(y, rng, 2.5),
    "Calibrated, weak": lambda y, u, rng: calibrated(y, rng, 0.9),
    "Sure, and useless": lambda y, u, rng: sure(u < 0.3),
}
# The rows that a person would skip or delete, from the truth, the probability and a uniform number.
SKIPPING: dict[str, Rule] = {
    "None": lambda y, p, u: u < 0,
    "5% at random": lambda y, p, u: u < 0.05,
    "Least sure 10%": lambda y, p, u: np.lexsort([u, abs(p - 0.5)]).argsort() < 0.1 * len(y),
    "The mistakes": lambda y, p, u: y != (p > 0.5),
    "Half the class": lambda y, p, u: y & (u < 0.5),
}


def audits(rows: int, size: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    """[size, draws]: the rows of each audit, in the order of its draw."""
    return np.stack([rng.choice(rows, size, replace=False) for _ in range(draws)], axis=1)


def intervals(
    truth: np.ndarray, guesses: np.ndarray, skipped: np.ndarray, drawn: np.ndarray
) -> np.ndarray:
    """[2, draws]: the ends that `estimate_from` gives, before it stretches them to the value.

    Skipped rows at the end of an audit pass for rows that were not reached.
    """
    reached = len(drawn) - (~skipped[drawn])[::-1].argmax(axis=0)
    ends = np.empty((2, drawn.shape[1]))
    for size, side in product(np.unique(reached), (-1, 1)):
        rows = drawn[:size, reached == size]
        filled = np.where(skipped, side > 0, truth)[rows]
        found = Proportions.fitted(filled, guesses[rows], guesses.mean(keepdims=True), len(truth))
        ends[int(side > 0), reached == size] = found.end(side)
    return ends


def coverage(truth: np.ndarray, ends: np.ndarray) -> float:
    """An end may be the truth itself, but rounded."""
    return float(((ends[0] - 1e-9 <= truth.mean()) & (truth.mean() <= ends[1] + 1e-9)).mean())


def grid(
    draws: int, seed: int, sheets: tuple = SHEETS, shares: tuple = SHARES, sizes: tuple = SIZES
) -> Iterator[dict[str, Any]]:
    """The coverage of a class's share, and of accuracy, in each cell."""
    rng = np.random.default_rng(seed)
    for rows, size in product(sheets, sizes):
        drawn, more = audits(rows, size, draws, rng), audits(rows, size, 10 * draws, rng)
        for share, mistakes, skipping in product(shares, MISTAKES, SKIPPING):
            truth = rng.permutation(rows) < share * rows
            p = MISTAKES[mistakes](truth, rng.random(rows), rng)
            skipped = SKIPPING[skipping](truth, p, rng.random(rows))
            questions = {"share": (truth, p), "accuracy": (truth == (p > 0.5), 0.5 + abs(p - 0.5))}
            for figure, (facts, guesses) in questions.items():
                covered = coverage(facts, intervals(facts, guesses, skipped, drawn))
                if covered < 0.955:
                    covered = coverage(facts, intervals(facts, guesses, skipped, more))
                cell = {"rows": rows, "audited": size, "share": share, "figure": figure}
                yield cell | {"mistakes": mistakes, "skipping": skipping, "covered": covered}


def widths(
    probabilities: np.ndarray, truth: np.ndarray, draws: int, seed: int
) -> Iterator[dict[str, Any]]:
    """For each size of audit, with nothing skipped."""
    rng, rows = np.random.default_rng(seed), len(truth)
    for size in SIZES[1:]:
        drawn, found = audits(rows, size, draws, rng), []
        scale = Z**2 / size * (rows - size) / (rows - 1)
        for position, guesses in enumerate(probabilities.T):
            facts = truth == position
            ends = intervals(facts, guesses, np.zeros(rows, bool), drawn)
            seen = facts[drawn].mean(axis=0)
            wilson = 2 * np.sqrt(scale * (seen * (1 - seen) + scale / 4)) / (1 + scale)
            found.append([coverage(facts, ends), np.ptp(ends, axis=0).mean(), wilson.mean()])
        covered, width, alone = np.transpose(found)
        right = (probabilities.argmax(axis=1) == truth).mean()
        figures = {"right": right, "covered": covered.min(), "width": width.mean()}
        yield {"audited": size, **figures, "alone": alone.mean()}


LAYOUTS = ((120, 3, 40), (2000, 12, 100), (2000, 4, 200), (20_000, 12, 300))  # rows, groups, audit
# Of the true classes, their groups, a uniform number and a wrong class, the model's labels.
GROUP_MISTAKES: dict[str, Rule] = {
    "6% wrong": lambda y, g, u, other: np.where(u < 0.06, other, y),
    "25% wrong": lambda y, g, u, other: np.where(u < 0.25, other, y),
    "Misses 30% of a class": lambda y, g, u, other: np.where((y == 0) & (u < 0.3), 1, y),
    "One group 50% wrong": lambda y, g, u, other: np.where(u < np.where(g, 0.04, 0.5), 1, y),
    "Each group errs its own way": lambda y, g, u, other: np.where(u < 0.3, g % 3, y),
}


def groups(layout: tuple[int, int, int], mistakes: str, draws: int, seed: int) -> dict[str, Any]:
    """The mean error of a group's share by each method, and the lowest coverage of any group."""
    (rows, count, size), rng = layout, np.random.default_rng(seed)
    group, errors, covered = np.arange(rows) % count, [], []
    for _ in range(draws):
        bounds = rng.dirichlet([10, 6, 4], count).cumsum(axis=1)[group, :2]
        truth = (rng.random((rows, 1)) > bounds).sum(axis=1)
        other = (truth + rng.integers(1, 3, rows)) % 3
        chosen = GROUP_MISTAKES[mistakes](truth, group, rng.random(rows), other)
        answers, facts = Answers.of(0.05 + 0.85 * np.eye(3)[chosen]), np.eye(3, dtype=bool)[truth]
        drawn = rng.choice(rows, size, replace=False)
        sample = Sample.of(answers[drawn], facts[drawn], np.zeros(size))
        totals = dict(answers.totals_by(group))
        for g, found in estimate_groups_from(totals, sample, group[drawn], width=1).items():
            own = estimate_from(totals[g], sample.where(group[drawn] == g), width=1)
            value, low, high = np.array([[e.value, e.low, e.high] for e in found.shares]).T
            true = facts[group == g].mean(axis=0)
            estimates = [value, found.counted, [e.value for e in own.shares]]
            errors.append(abs(np.array(estimates) - true).mean(axis=1))
            covered.append(((low - 1e-9 <= true) & (true <= high + 1e-9)).mean())
    error, counting, auditing = np.mean(errors, axis=0)
    lowest = np.reshape(covered, (draws, count)).mean(axis=0).min()
    cell = {"rows": rows, "groups": count, "audited": size, "mistakes": mistakes}
    return cell | {"error": error, "counting": counting, "auditing": auditing, "covered": lowest}


def measure(results: Results, answers: Path, draws: int, seed: int) -> None:
    results.remove()
    cells = list(grid(draws, seed))
    for kinds in product(MISTAKES, SKIPPING):
        alike = [cell for cell in cells if (cell["mistakes"], cell["skipping"]) == kinds]
        results.add(table="coverage", **min(alike, key=lambda cell: cell["covered"]))
    for mistakes, layout in product(GROUP_MISTAKES, LAYOUTS):
        found = groups(layout, mistakes, draws // 5, seed)
        if found["covered"] < 0.95:
            found = groups(layout, mistakes, draws, seed + 1)
        results.add(table="groups", **found)
    for task in TASKS:
        stored = np.load(answers / f"{task}.npz")
        for found in widths(stored["probabilities"], stored["truth"], draws, seed):
            results.add(table="width", task=task, **found)


def tables(results: Results) -> Iterator[str]:
    def column(key: str, **where: str) -> np.ndarray:
        return np.array([record[key] for record in results.find(**where)])

    def line(name: str, *figures: float) -> list[str]:
        return [name, *(f"{100 * figure:.1f}" for figure in figures)]

    covered = column("covered", table="coverage").reshape(len(MISTAKES), len(SKIPPING))
    lines = [line(name, *figures) for name, figures in zip(MISTAKES, covered, strict=True)]
    yield markdown(["Model", *SKIPPING], lines)

    lines = []
    for task in dict.fromkeys(column("task", table="width").tolist()):
        keys = "right", "covered", "width", "alone"
        right, covered, width, alone = (column(key, task=task) for key in keys)
        lines.append(line(task, right[0], covered.min(), *(1 - width / alone)))
    yield markdown(["Task", "Right", "Covered", *(f"{n} rows" for n in SIZES[1:])], lines)

    lines = []
    for name in GROUP_MISTAKES:
        keys = "error", "counting", "auditing", "covered"
        *errors, covered = (column(key, table="groups", mistakes=name) for key in keys)
        ratio = (errors[0] / np.minimum(*errors[1:])).max()
        lines.append([*line(name, *np.mean(errors, axis=1), covered.min()), f"{ratio:.2f}"])
    yield markdown(["Model", "Error", "Counting", "Auditing", "Covered", "Worst ratio"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--answers", type=Path, metavar="FOLDER", required=True)
    parser.add_argument("--draws", type=int, default=1000, help="audits of each cell")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    results = Results("shares")
    measure(results, args.answers, args.draws, args.seed)
    print("", *tables(results), sep="\n\n")


if __name__ == "__main__":
    main()
