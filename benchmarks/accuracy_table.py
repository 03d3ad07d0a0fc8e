"""Print results/accuracy.jsonl as the Markdown tables of docs/accuracy.md."""

from statistics import mean

from common import Results

NAMES = {"none": "plain ICL", "auto": "**default**", "setfit": "SetFit"}


def table(labels: int | str, measure: str, scale: float = 100, digits: int = 1) -> str:
    """Each cell is a mean over the seeds that have been run on all of the tasks."""
    records = [r for r in Results("accuracy").find(labels=labels) if measure in r]
    tasks = list(dict.fromkeys(r["task"] for r in records))
    lines = [["Method", "Seeds", *tasks, "Mean"], ["---", *["---:"] * (len(tasks) + 2)]]
    for method in dict.fromkeys(r["method"] for r in records):
        cells = {(r["task"], r["seed"]): r[measure] for r in records if r["method"] == method}
        seeds = {seed for _, seed in cells if all((task, seed) in cells for task in tasks)}
        if seeds:
            means = [scale * mean(cells[task, seed] for seed in seeds) for task in tasks]
            figures = [f"{value:.{digits}f}" for value in (*means, mean(means))]
            lines.append([NAMES.get(method, f"`{method}`"), str(len(seeds)), *figures])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    for size in 16, 8, 2, 5, "skewed":
        print(f"\nAccuracy, labels a class: {size}\n\n{table(size, 'accuracy')}")
    print(f"\nMacro-F1, skewed\n\n{table('skewed', 'macro_f1')}")
    print(f"\nExpected calibration error, 16 labels a class\n\n{table(16, 'ece', 1, 3)}")
