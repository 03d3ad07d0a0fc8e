"""The figures of a run, as plain records."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from handful.bench import metrics
from handful.bench.metrics import rounded
from handful.bench.results import Arm, Results

SETTING = ("model", "shots", "condition")


def setting(arm: Arm) -> dict[str, Any]:
    return {name: getattr(arm, name) for name in SETTING}


def over_seeds(results: Results, arm: Arm, tasks: list[str], metric: str) -> dict[str, Any]:
    """The mean, spread and worst case over seeds, of the mean over tasks."""
    seeds = np.mean([metrics.scores(results, arm, task, metric)[0] for task in tasks], axis=0)
    spread = rounded(seeds.std(ddof=1)) if len(seeds) > 1 else None
    return {"mean": rounded(seeds.mean()), "spread": spread, "worst": rounded(seeds.min())}


def compared(results: Results) -> Iterator[tuple[Arm, Arm]]:
    """Each arm with each of its baselines, in the same setting."""
    for arm in results.arms:
        for method, baseline in results.pairs:
            if arm.method == method:
                yield arm, results.where(**setting(arm), method=baseline)[0]


def score_records(results: Results) -> list[dict[str, Any]]:
    names = dict.fromkeys(("accuracy", "macro_f1", results.metric))
    return [
        {**setting(arm), "method": arm.method, "task": task}
        | {name: _rounded(over_seeds(results, arm, [task], name)) for name in names}
        | {"confusion": metrics.confusion(results, arm, task).tolist()}
        for arm in results.arms
        for task in results.gold
    ]


def gain_records(results: Results) -> list[dict[str, Any]]:
    groups = {task: [task] for task in results.gold} | {"mean": list(results.gold)}
    return [
        {**setting(arm), "method": arm.method, "baseline": baseline.method, "task": name}
        | _rounded(metrics.gain(results, [arm], [baseline], tasks)._asdict())
        for arm, baseline in compared(results)
        for name, tasks in groups.items()
    ]


def _rounded(figures: dict[str, Any]) -> dict[str, Any]:
    return {name: None if x is None else round(float(x), 3) for name, x in figures.items()}
