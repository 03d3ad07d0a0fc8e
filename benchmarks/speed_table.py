"""Print results/speed.jsonl as the tables of docs/speed.md, and draw its chart."""

from common import ROOT, Results, markdown
from matplotlib.figure import Figure

MAIN = {"task": "sst2", "select": "fixed", "scoring": "direct"}
TASKS = {"sst2": "SST-2", "agnews": "AG News", "banking77": "Banking77"}
NAMES = {
    "handful": "handful",
    "one-pass": "One pass a label",
    "lm-eval": "lm-evaluation-harness",
    "skorch": "skorch",
    "cached-prefix": "Cached-prefix loop",
    "llama.cpp-f32": "llama.cpp, float32",
    "llama.cpp-q8": "llama.cpp, Q8",
}


def main_table(records: list[dict]) -> str:
    header = ["Contender", "Rows", "Rows a second", "handful is faster by", "Peak MB"]
    return markdown(
        [*header, "Same label", "Largest difference in probability"],
        (
            [
                NAMES[r["contender"]],
                f"{r['rows']:,}",
                f"{r['rows_a_second']:.3g}",
                f"{r['handful_is_faster_by']:.1f}×" if "same_label" in r else "",
                f"{r['peak_megabytes']:,}",
                f"{r['same_label']:.0%}" if "same_label" in r else "",
                r.get("largest_difference", ""),
            ]
            for r in records
        ),
    )


def other_workloads(results: Results) -> str:
    """handful's rows a second, and its lead over each peer with the rows that the peer got."""
    peers, lines = [name for name in NAMES if name not in ("handful", "skorch")], []
    ours = results.find(contender="handful")
    for own in sorted(ours, key=lambda r: list(TASKS).index(r["task"])):
        if (workload := {key: own[key] for key in MAIN}) != MAIN:
            leads = {
                r["contender"]: f"{r['handful_is_faster_by']:.1f}× ({r['rows']})"
                for r in results.find(**workload)
            }
            name = f"{TASKS[own['task']]}, `{own['select']}`, `{own['scoring']}`"
            speed = f"{own['rows_a_second']:.3g} ({own['rows']})"
            lines.append([name, speed, *(leads.get(peer, "") for peer in peers)])
    return markdown(["Workload", "Rows a second", *map(NAMES.get, peers)], lines)


def chart(records: list[dict]) -> Figure:
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes, speeds = figure.subplots(), [r["rows_a_second"] for r in records]
    colours = ["#1f6fb2" if r["contender"] == "handful" else "#aab2bb" for r in records]
    bars = axes.barh([NAMES[r["contender"]] for r in records], speeds, color=colours)
    axes.bar_label(bars, fmt="{:.3g}", padding=3)
    axes.set_xlabel("Rows a second: SmolLM2-135M-Instruct, SST-2, 16 fixed shots")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    return figure


if __name__ == "__main__":
    results = Results("speed")
    records = sorted(results.find(**MAIN), key=lambda r: -r["rows_a_second"])
    print(main_table(records), other_workloads(results), sep="\n\n")
    chart(records).savefig(ROOT / "docs" / "figures" / "speed.png", dpi=120)
