"""Print the tables of docs/accuracy.md from results/judging.jsonl.

A cell is a mean over seeds, and then over tasks. A difference is paired: its 95% interval comes
from 2,000 draws of each task's rows, the same for both sides, and of its seeds. So it speaks of
these tasks, and not of others.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from common import Results, markdown
from tasks import JUDGING, LABELS

Record = dict[str, Any]

DRAWS = 2000
RECORDS = Results("judging").find()
PEERS = ["entailment", "encoder", "setfit"]


def runs(method: str, labels: Any, task: str) -> dict[int, Record]:
    key = {"method": method, "labels": labels, "task": task}.items()
    return {record["seed"]: record for record in RECORDS if key <= record.items()}


def score(record: Record, measure: str, weights: np.ndarray) -> np.ndarray:
    """[draws], from how often each draw holds each row. "rare_f1" is that of the first class."""
    given, true = (np.array([*record[name]]) for name in ("answers", "truth"))
    if measure == "accuracy":
        return weights @ (given == true) / weights.sum(axis=1)
    classes = np.array(["a"]) if measure == "rare_f1" else np.union1d(given, true)
    said, are = given[:, None] == classes, true[:, None] == classes
    both = weights @ said + weights @ are
    return (2 * (weights @ (said & are)) / np.maximum(both, 1)).sum(1) / (both > 0).sum(1).clip(1)


def value(record: Record, measure: str) -> float:
    everyone = np.ones((1, record["rows"]))
    return record[measure] if measure in record else score(record, measure, everyone).item()


def cell(method: str, labels: Any, tasks: Sequence[str], measure: str = "accuracy") -> str:
    """Empty unless every one of the tasks has been run."""
    found = [[value(r, measure) for r in runs(method, labels, task).values()] for task in tasks]
    if not all(found):
        return ""
    mean = np.mean([np.mean(values) for values in found])
    return f"{mean:.3f}" if measure == "ece" else f"{100 * mean:.1f}"


def lead(one: str, other: str, labels: Any, tasks: Sequence[str], measure: str = "accuracy") -> str:
    """Of one method over another, on the seeds that both have."""
    rng, means, drawn = np.random.default_rng(0), [], []
    for task in tasks:
        a, b = runs(one, labels, task), runs(other, labels, task)
        if not (seeds := sorted(a.keys() & b.keys())):
            return ""
        rows = a[seeds[0]]["rows"]
        weights = rng.multinomial(rows, np.full(rows, 1 / rows), DRAWS).astype(float)
        leads = [score(a[s], measure, weights) - score(b[s], measure, weights) for s in seeds]
        chosen = rng.integers(len(seeds), size=(len(seeds), DRAWS))
        drawn.append(np.take_along_axis(np.array(leads), chosen, axis=0).mean(axis=0))
        means.append(np.mean([value(a[s], measure) - value(b[s], measure) for s in seeds]))
    low, high = 100 * np.quantile(np.mean(drawn, axis=0), [0.025, 0.975])
    return f"{100 * np.mean(means):+.1f} ({low:+.1f} to {high:+.1f})"


def against_peers(labels: Any, tasks: Sequence[str] = JUDGING, measure: str = "accuracy") -> str:
    every = ["default", "released", "random picks", *PEERS]
    methods = [method for method in every if runs(method, labels, tasks[0])]
    lines = [[task, *(cell(m, labels, [task], measure) for m in methods)] for task in tasks]
    lines.append(["**Mean**", *(cell(m, labels, tasks, measure) for m in methods)])
    leads = [lead("default", method, labels, tasks, measure) for method in methods[1:]]
    lines.append(["The default's lead", "", *leads])
    lines.append(["Calibration error", *(cell(m, labels, tasks, "ece") for m in methods)])
    return markdown([measure, *methods], lines)


def parts() -> str:
    """Each against the default, on the tasks and seeds that it was run on."""
    known = {"default", "released", "random picks", *PEERS}
    times = {r["method"]: r["over_default"] for r in Results("parts_time").find()}
    lines = []
    for method in dict.fromkeys(r["method"] for r in RECORDS if r["method"] not in known):
        tasks = list(dict.fromkeys(r["task"] for r in RECORDS if r["method"] == method))
        leads = [lead(method, "default", labels, tasks) for labels in (0, LABELS)]
        time = f"{times[method]:.2f}" if method in times else ""
        lines.append([method, str(len(tasks)), *leads, time])
    return markdown(["Change", "Tasks", "No labels", f"{LABELS} a class", "Time"], lines)


if __name__ == "__main__":
    skewed = list(dict.fromkeys(r["task"] for r in RECORDS if r["task"].endswith("skewed")))
    tables = [against_peers(0), against_peers(LABELS), against_peers("asked", measure="macro_f1")]
    tables += [against_peers(labels, skewed, "rare_f1") for labels in (0, "asked") if skewed]
    print(*tables, parts(), sep="\n\n")
