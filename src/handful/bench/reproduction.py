"""The page that compares a folder of runs with the papers' claims. Its figures are computed."""

import json
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from statistics import fmean
from string import Template

from handful.bench import metrics, plots, summary
from handful.bench.claims import ICCD_CLAIMS, IDAICL_CLAIMS, READING_CLAIMS, Claim
from handful.bench.experiments.iccd import ICCD, REGULAR
from handful.bench.experiments.idaicl import IDAICL, VANILLA
from handful.bench.judging import FEWEST_ANSWERS, Runs, billions, judged, largest
from handful.bench.markdown import label, scale, table
from handful.bench.overview import overview
from handful.bench.provenance import COSTS
from handful.bench.published import ICCD_TABLE_2, IDAICL_TABLE_8, Printed
from handful.bench.results import Arm, Results
from handful.bench.tasks import MEAN
from handful.bench.verdicts import UNDECIDED, Finding
from handful.core.errors import HandfulError

# Each paper's main table: its figures, and the method and baseline that it compares.
MAIN = {
    "iccd-table-2": (ICCD_TABLE_2, (ICCD, REGULAR)),
    "idaicl-table-8": (IDAICL_TABLE_8, (IDAICL, VANILLA)),
}
NOT_RUN = "Not run."


def write(folder: Path, output: Path) -> None:
    """The page, and its plots in `figures/` beside it."""
    text, runs = page(folder, with_plots=True), _load(folder)
    try:
        (output.parent / "figures").mkdir(parents=True, exist_ok=True)
        for name in MAIN:
            if run := largest(runs, name):
                plots.plot_scores(run, "task", output.parent / "figures" / f"{name}.png")
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise HandfulError(f"Cannot write {output}: {error}. Choose another place.") from error


def page(folder: Path, with_plots: bool = False) -> str:
    runs = _load(folder)

    def main_table(name: str) -> str:
        if not (run := largest(runs, name)):
            return NOT_RUN
        plot = [f"![{run.title}](figures/{name}.png)"] if with_plots else []
        return "\n\n".join([_contexts(run), *_side_by_side(run, *MAIN[name]), *plot])

    return Template(files(__package__).joinpath("reproduction.md").read_text("utf-8")).substitute(
        overview=overview(runs),
        idaicl_table=main_table("idaicl-table-8"),
        iccd_table=main_table("iccd-table-2"),
        idaicl_claims=_claims(runs, IDAICL_CLAIMS),
        iccd_claims=_claims(runs, ICCD_CLAIMS),
        readings=_readings(runs),
        fewest=f"{FEWEST_ANSWERS:,}",
        cost=_cost(folder, runs),
        commands="\n".join(run.command for run in runs if run.command),
    )


def _load(folder: Path) -> Runs:
    if not (paths := sorted(folder.glob("*.json"), key=lambda path: path.stem)):
        raise HandfulError(f"{folder} holds no results. Make some with `handful bench run -o`.")
    return list(map(Results.load, paths))


def _claims(runs: Runs, claims: Sequence[Claim]) -> str:
    rows, untested = [], []
    for claim in claims:
        if found := judged(runs, claim):
            figures = [claim.printed, found.finding.figure, _marked(found.finding)]
            rows.append([_source(claim), claim.text, *figures, scale(found.run)])
        else:
            untested.append(f"{claim.text} ({_source(claim)}).")
    parts = [table(["Source", "Claim", "Paper", "Ours", "Verdict", "Scale"], rows)] if rows else []
    rest = [f"No run is large enough to test the others. {' '.join(untested)}"] if untested else []
    return "\n\n".join(parts + rest)


def _readings(runs: Runs) -> str:
    rows = [
        [claim.text, found.finding.figure, _marked(found.finding), scale(found.run)]
        for claim in READING_CLAIMS
        if (found := judged(runs, claim, fewest=0))
    ]
    header = ["Reading", "Gain, and Table 8's", "Gains as much as printed", "Scale"]
    return table(header, rows) if rows else NOT_RUN


def _source(claim: Claim) -> str:
    return " ".join(claim.experiment.split("-")[1:]).capitalize()


def _marked(finding: Finding) -> str:
    return finding.verdict if finding.verdict == UNDECIDED else f"**{finding.verdict}**"


def _contexts(run: Results) -> str:
    if (size := run.rows_per_context) == 1:
        return "Demonstrations are drawn afresh for each query."
    return (
        f"The paper draws demonstrations afresh for each query. Here {size} rows share each random "
        "context, to save time, and the intervals come from resampling those groups."
    )


def _side_by_side(run: Results, printed: Sequence[Printed], pair: tuple[str, str]) -> list[str]:
    """Beside the paper's row with the nearest shots and model. Added methods follow."""
    parts, added = [], []
    for arm, baseline in summary.compared(run):
        if (arm.method, baseline.method) != pair:
            added.append((arm, baseline))
            continue
        paper = min(
            printed,
            key=lambda p: (abs(p.shots - arm.shots), abs(billions(p.model) - billions(arm.model))),
        )
        if tasks := [task for task in run.gold if task in paper.method]:
            theirs = f"{label('model', paper.model)}; {label('shots', paper.shots)}"
            names = [baseline.method, arm.method, "Gain"]
            groups = {task: [task] for task in tasks} | {MEAN: tasks}
            header = ["Task", *(f"{name}, paper" for name in names), *names, "Answers changed"]
            rows = (
                [label("task", n), *_row(run, arm, baseline, paper, g)] for n, g in groups.items()
            )
            ours = scale(replace(run, arms=[arm]))
            parts += [f"Ours: {ours}. The paper: {theirs}.", table(header, rows)]
    return (
        [*parts, "Gains of other methods on the same prompts:", _gains(run, added)]
        if added
        else parts
    )


def _gains(run: Results, pairs: list[tuple[Arm, Arm]]) -> str:
    groups = {task: [task] for task in run.gold} | {MEAN: list(run.gold)}
    return table(
        ["Task", *(f"{arm.method} over {baseline.method}" for arm, baseline in pairs)],
        (
            [label("task", name), *(metrics.gain(run, [a], [b], tasks) for a, b in pairs)]
            for name, tasks in groups.items()
        ),
    )


def _row(run: Results, arm: Arm, baseline: Arm, paper: Printed, tasks: list[str]) -> list[str]:
    before, after = (fmean(row[task] for task in tasks) for row in (paper.baseline, paper.method))
    ours = (summary.over_seeds(run, a, tasks, run.metric)["mean"] for a in (baseline, arm))
    return [
        *(f"{before:.1f}", f"{after:.1f}", f"{after - before:+.1f}"),
        *(f"{score:.1f}" for score in ours),
        str(metrics.gain(run, [arm], [baseline], tasks)),
        f"{fmean(_changed(arm, baseline, task) for task in tasks):.0%}",
    ]


def _changed(arm: Arm, baseline: Arm, task: str) -> float:
    one, other = ("".join(a.predictions[task]) for a in (arm, baseline))
    return fmean(a != b for a, b in zip(one, other, strict=True))


def _cost(folder: Path, runs: Runs) -> str:
    lines = (folder / COSTS).read_text("utf-8").splitlines() if (folder / COSTS).exists() else []
    costs = [json.loads(line) for line in lines]
    minutes = sum(cost["cpu_seconds"] for cost in costs) / 60
    tokens = sum(cost["tokens"] for cost in costs)
    machines = {
        "{processor}, threads: {threads}, torch {torch}, transformers {transformers}".format(
            **run.environment
        )
        for run in runs
    }
    return (
        f"All runs together took {minutes:.0f} minutes of processor time and scored {tokens:,} "
        f"tokens ({'; '.join(sorted(machines))})."
    )
