"""Whether changes and `--precision` keep their promises, and what the workbook costs.

    python benchmarks/report.py changes | precision | workbook

Each writes its part of results/report.jsonl, and prints a table of docs/reports.md or shares.md.

Changes: each trial draws two new sheets and an audit of each. In all cells but one nothing has
changed; in that one the largest class gives a quarter of its rows to the next. "Covered" is the
lowest of any class, against the worse of two truths: the sheets' own difference, and that of the
shares they were drawn from. In a second month "that drifts", the model makes more mistakes. A
stopped run continues with the cells that the results lack.

Precision: each trial audits the same sheet afresh. The promise is broken if the rows above the
threshold are right less often than was asked. "Naive" takes the lowest threshold at which the audit
itself is right that often. Where no threshold was shown, the audit is topped up as advised.

Workbook: a sheet of ten columns is labelled at random, as CSV and as a workbook. Each step has a
process of its own, so that its peak is its own, and the two formats run side by side.
Labelling is timed from opening the input to
closing the output, with no model. The report is timed from opening the output to closing the
workbook, with an audit of 300 rows and two columns of `--by`. Needs Linux.
"""

import argparse
import csv
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import workbook
from common import Results, machine, markdown
from scipy.special import softmax

from handful.jobs.output import Destination
from handful.shares import Answers, Sample, estimate_from, estimate_shares, write_report
from handful.shares.acceptance import accept
from handful.shares.changes import Audited, estimate_changes
from handful.tables import Column, open_table

Rng = np.random.Generator


def calibrated(truth: np.ndarray, shares: np.ndarray, skill: float, rng: Rng) -> np.ndarray:
    evidence = rng.normal(size=(len(truth), len(shares))) + skill * np.eye(len(shares))[truth]
    return softmax(skill * evidence + np.log(shares), axis=1)


def sure(truth: np.ndarray, shares: np.ndarray, wrong: float, rng: Rng) -> np.ndarray:
    """Its mistakes all go to the first class."""
    chosen = np.where(rng.random(len(truth)) < wrong, 0, truth)
    return 0.95 * np.eye(len(shares))[chosen] + 0.05 / len(shares)


# The model, its setting in the first month and in the second, and the share of mistakes skipped.
MONTHS = {
    "Strong": (calibrated, 3.0, 3.0, 0),
    "Weak": (calibrated, 1.2, 1.2, 0),
    "Sure, and drifts": (sure, 0.03, 0.25, 0),
    "Half of its mistakes are skipped": (sure, 0.05, 0.2, 0.5),
}
# The classes; the rows, and how many are audited; and the share of the largest class that moves.
CELLS = [(2, (300, 150), 0.0), (2, (3000, 400), 0.0), (8, (300, 150), 0.0), (8, (3000, 100), 0.0)]
CELLS += [(8, (3000, 400), 0.25)]


def month(shares: np.ndarray, size: tuple[int, int], kind: str, second: bool, rng: Rng) -> tuple:
    (rows, audited), (model, *settings, skipping) = size, MONTHS[kind]
    truth = rng.choice(len(shares), rows, p=shares)
    answers = Answers.of(model(truth, shares, settings[second], rng))
    facts = np.eye(len(shares), dtype=bool)[truth]
    is_wrong = (answers.chosen != facts).any(axis=1)[:audited]
    skipped = is_wrong & (rng.random(audited) < skipping)
    totals, sample = answers.totals(), Sample.of(answers[:audited], facts[:audited], skipped)
    return Audited(totals, sample, estimate_from(totals, sample, width=1)), facts.mean(axis=0)


def change_cell(
    kind: str, classes: int, size: tuple[int, int], moved: float, trials: int, rng: Rng
) -> dict[str, Any]:
    first = 1 / np.arange(1, classes + 1)
    first /= first.sum()
    second = first + moved * first[0] * (np.eye(classes)[1] - np.eye(classes)[0])
    covered, called = [], []
    for _ in range(trials):
        (before, old), (after, new) = (
            month(shares, size, kind, shares is second, rng) for shares in (first, second)
        )
        changes = estimate_changes(before, after)
        low, high = np.array([[c.difference.low, c.difference.high] for c in changes]).T
        covered.append([(low <= true) & (true <= high) for true in (new - old, second - first)])
        called.append(any(change.finding == "real" for change in changes))
    cell = {"model": kind, "classes": classes, "rows": size[0], "audited": size[1], "moved": moved}
    cell["trials"] = trials
    return cell | {"covered": np.mean(covered, axis=0).min(), "called": np.mean(called)}


def changes(results: Results, trials: int, rng: Rng) -> str:
    """The lowest of many noisy figures lies below the truth, so a low one is measured afresh."""
    for cell in ((kind, *rest) for kind in MONTHS for rest in CELLS):
        kind, classes, (rows, audited), _ = cell
        if results.find(table="changes", model=kind, classes=classes, rows=rows, audited=audited):
            continue
        found = change_cell(*cell, 2 * trials, rng)
        if found["covered"] < 0.95 or (not found["moved"] and found["called"] > 0.05):
            found = change_cell(*cell, 8 * trials, rng)
        results.add(table="changes", **found)
    lines = []
    for kind in MONTHS:
        cells = results.find(table="changes", model=kind)
        still = [cell["called"] for cell in cells if not cell["moved"]]
        [power] = results.find(table="changes", model=kind, classes=8, audited=400, moved=0.25)
        lines.append(line(kind, min(c["covered"] for c in cells), max(still), power["called"]))
    return markdown(["Model", "Covered", "False alarms", "Found"], lines)


# The chance that a label is right, from its confidence's rank in the sheet, from 0 to 1.
CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Strong, 94% right": lambda rank: 1 - 0.5 * (1 - rank) ** 7.3,
    "Weak, 80% right": lambda rank: 1 - 0.7 * (1 - rank) ** 2.5,
    "Just short everywhere": lambda rank: np.full(len(rank), 0.945),
    "Its surest tenth is 80% right": lambda rank: np.where(rank > 0.9, 0.8, 0.97),
}


def precision_cell(curve: str, rows: int, audited: int, trials: int, rng: Rng) -> dict[str, Any]:
    """Rows are in falling order of confidence, and their mistakes are evenly spread."""
    rank = np.linspace(1, 0, rows)
    right = np.diff(np.floor(np.cumsum(1 - CURVES[curve](rank))), prepend=0) == 0
    answers = Answers.of(np.stack([0.5 + rank / 2, 0.5 - rank / 2], axis=1))
    truth = np.stack([right, ~right], axis=1)
    holds = np.append(True, np.cumsum(right) >= 0.95 * np.arange(1, rows + 1))  # by rows accepted

    def accepted(drawn: np.ndarray) -> Any:
        sample = Sample.of(answers[drawn], truth[drawn], np.zeros(len(drawn)))
        return accept(answers.confidence, sample, 0.95)

    counts, naive, after = [], [], []
    for _ in range(trials):
        order = rng.permutation(rows)
        found, drawn = accepted(order[:audited]), np.sort(order[:audited])
        passing = drawn[np.cumsum(right[drawn]) >= 0.95 * np.arange(1, audited + 1)]
        counts.append(found.rows)
        naive.append(passing.max(initial=-1) + 1)
        if found.more_rows and len(after) < trials // 10:
            after.append(accepted(order[: audited + found.more_rows]).rows > 0)
    return {"model": curve, "rows": rows, "audited": audited} | {
        "kept": holds[counts].mean(),
        "naive": holds[naive].mean(),
        "accepted": np.mean(counts) / rows,
        "possible": np.flatnonzero(holds).max() / rows,
        "advice_worked": np.mean(after) if after else None,
    }


def precision(results: Results, trials: int, rng: Rng) -> str:
    for cell in product(CURVES, (1000, 20_000), (100, 300, 900)):
        results.add(table="precision", **precision_cell(*cell, 2 * trials, rng))
    lines = []
    for curve in CURVES:
        cells = results.find(table="precision", model=curve)
        kept = (min(cell[key] for cell in cells) for key in ("kept", "naive"))
        accepted = (cell["accepted"] for cell in cells[3:])
        lines.append(line(curve, *kept, *accepted, cells[-1]["possible"]))
    sizes = (f"Audit of {size}" for size in (100, 300, 900))
    return markdown(["Model", "Promise kept", "Naive", *sizes, "At best"], lines)


def write_inputs(folder: Path, rows: int) -> None:
    workbook.make(folder / "in.xlsx", rows)
    table, drawn = open_table(folder / "in.xlsx"), set(range(2, rows, rows // 300))
    Destination.of(table, folder / "in.csv").write(folder / "in.csv", {}, ((r, ()) for r in table))
    label(folder / "in.csv", folder / "out.csv")
    with (folder / "audit.csv").open("w", newline="") as stream:
        audit = ([n, cells["text"], f"class {n % 7}"] for n, cells in table if n in drawn)
        csv.writer(stream).writerows([["row", "text", "label"], *audit])


def label(source: Path, target: Path) -> None:
    table, rng = open_table(source), np.random.default_rng(0)
    added = {"predicted_label": Column({str}), "confidence": Column({float})}
    rows = ((r, [f"class {r.number % 7}", round(rng.random(), 6)]) for r in table)
    Destination.of(table, target).write(target, added, rows)


def report(source: Path, target: Path) -> None:
    shares = estimate_shares(source, source.with_name("audit.csv"), by=["opened", "team"])
    if not shares.overall.audited:
        raise SystemExit(f"The audit was not used: {shares.notes}")
    write_report(shares, target)


def measure(step: Callable[[Path, Path], None], source: Path, target: Path) -> tuple[float, float]:
    start = time.process_time()
    step(source, target)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_own_process(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def workbook_cost(folder: Path, format: str) -> dict[str, Any]:
    written, target = folder / f"from-{format}.xlsx", folder / f"report-{format}.xlsx"
    labelled, _ = in_own_process(measure, label, folder / f"in.{format}", written)
    output = written if format == "xlsx" else folder / "out.csv"
    seconds, peak = in_own_process(measure, report, output, target)
    return {"format": format, "labelled": labelled, "report": seconds, "peak_mb": peak}


def workbook_table(results: Results, rows: int, kept: Path | None) -> str:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as threads:
        if not ((folder := kept or Path(scratch)) / "audit.csv").exists():
            in_own_process(write_inputs, folder, rows)
        for found in threads.map(partial(workbook_cost, folder), ["csv", "xlsx"]):
            results.add(table="workbook", rows=rows, machine=machine(), **found)
    lines = [
        [
            cell["format"],
            *(f"{cell[key]:.1f}" for key in ("labelled", "report")),
            f"{cell['report'] / cell['labelled']:.2f}",
            f"{cell['peak_mb']:.0f}",
        ]
        for cell in results.find(table="workbook")
    ]
    return markdown(["Sheet", "Labelled workbook, s", "Report, s", "Ratio", "Peak MB"], lines)


def line(name: str, *figures: float) -> list[str]:
    return [name, *(f"{100 * figure:.1f}" for figure in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", choices=["changes", "precision", "workbook"])
    parser.add_argument("--trials", type=int, default=200, help="half of those of a cell")
    parser.add_argument("--rows", type=int, default=100_000, help="of the workbook")
    parser.add_argument("--folder", type=Path, help="to keep the workbook's inputs in")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    results, rng = Results("report"), np.random.default_rng(args.seed)
    if args.table != "changes":
        results.remove(table=args.table)
    if args.table == "workbook":
        print(workbook_table(results, args.rows, args.folder))
    else:
        print({"changes": changes, "precision": precision}[args.table](results, args.trials, rng))


if __name__ == "__main__":
    main()
