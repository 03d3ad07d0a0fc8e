"""Print results/accuracy.jsonl as the Markdown tables of docs/accuracy.md."""

from statistics import mean

from common import SIX_TASKS, Results, markdown

NAMES = {"none": "plain ICL", "auto": "**default**", "setfit": "SetFit"}


def table(labels: int | str, measure: str, file: str = "accuracy") -> str:
    """Each cell is a mean over the seeds that have been run on all of the tasks."""
    scale, digits = (1, 3) if measure == "ece" else (100, 1)
    records = [r for r in Results(file).find(labels=labels) if measure in r]
    tasks = [task for task in (*SIX_TASKS, "banking77") if any(r["task"] == task for r in records)]
    lines = []
    for method in sorted(dict.fromkeys(r["method"] for r in records), key=lambda m: m != "auto"):
        cells = {(r["task"], r["seed"]): r[measure] for r in records if r["method"] == method}
        seeds = {seed for _, seed in cells if all((task, seed) in cells for task in tasks)}
        if seeds:
            means = [scale * mean(cells[task, seed] for seed in seeds) for task in tasks]
            figures = [f"{value:.{digits}f}" for value in (*means, mean(means))]
            lines.append([NAMES.get(method, f"`{method}`"), str(len(seeds)), *figures])
    return markdown(["Method", "Seeds", *tasks, "Mean"], lines)


if __name__ == "__main__":
    for size in 16, 8, 2, 5, "skewed":
        print(f"\nAccuracy, labels a class: {size}\n\n{table(size, 'accuracy')}")
    print(f"\nMacro-F1, skewed\n\n{table('skewed', 'macro_f1')}")
    print(f"\nExpected calibration error, 16 labels a class\n\n{table(16, 'ece')}")
    for size in 8, 2:
        print(
            f"\n100 rows, labels a class: {size}\n\n{table(size, 'accuracy', 'accuracy_100_rows')}"
        )
