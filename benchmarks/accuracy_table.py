"""Print the later tables of docs/accuracy.md in full. A cell is a mean over seeds."""

from collections.abc import Sequence
from statistics import mean
from typing import Any

from common import SIX_TASKS, Results, markdown

Records = list[dict[str, Any]]

NAMES = {
    "none": "plain ICL",
    "guided": "`guided`",
    "encoder": "Encoder",
    "setfit": "SetFit",
}
MEASURES = {"accuracy": "Accuracy", "macro_f1": "Macro-F1", "ece": "Calibration error"}
TITLES = MEASURES | {
    "micro_f1": "Micro-F1",
    "turned_away": "Wrongly `other`",
    "caught": "Unrelated rows caught",
    "distance": "Mean distance",
}


def cell(records: Records, measure: str, tasks: Sequence[str], **key: Any) -> str:
    """Empty unless every one of the tasks has been run."""
    kept = [r for r in records if key.items() <= r.items() and measure in r]
    values = [[r[measure] for r in kept if r["task"] == task] for task in tasks]
    if not all(values):
        return ""
    found = mean(map(mean, values))
    return f"{found:.3f}" if measure in ("ece", "distance") else f"{100 * found:.1f}"


def by_task(records: Records, tasks: Sequence[str], measure: str = "accuracy") -> str:
    lines = []
    for method in dict.fromkeys(r["method"] for r in records):
        cells = [cell(records, measure, some, method=method) for some in (*zip(tasks), tasks)]
        if cells[-1]:
            lines.append([NAMES.get(method, f"`{method}`"), *cells])
    return markdown(["Method", *tasks, "Mean"], lines)


def kinds(tasks: Sequence[str], measures: Sequence[str]) -> str:
    records = Results("label_kinds").find()
    keys = dict.fromkeys((t, r["method"]) for t in tasks for r in records if r["task"] == t)
    lines = [
        [
            f"{task}, {NAMES.get(method, method)}",
            *(cell(records, m, [task], method=method) for m in measures),
        ]
        for task, method in keys
    ]
    return markdown(["", *map(TITLES.get, measures)], lines)


def tables() -> dict[str, str]:
    few = Results("few_labels").find
    methods, slow = Results("accuracy").find, Results("accuracy_100_rows").find
    return {
        **{f"{n} labels a class": by_task(few(labels=n), SIX_TASKS) for n in (2, 16)},
        "Many classes": by_task(few(labels=5), ["banking77", "clinc150"]),
        "Several labels": kinds(["nlupp_banking", "go_emotions"], ["micro_f1", "macro_f1"]),
        "None of these": kinds(["clinc150", "banking77"], ["accuracy", "turned_away", "caught"]),
        "Ordered": kinds(["sst5", "amazon"], ["accuracy", "distance"]),
        **{f"Named methods, {n}": by_task(methods(labels=n), SIX_TASKS) for n in (16, 8, 2)},
        **{f"On 100 rows, {n}": by_task(slow(labels=n), SIX_TASKS) for n in (8, 2)},
    }


if __name__ == "__main__":
    for title, table in tables().items():
        print(f"\n{title}\n\n{table}")
