"""The page that compares a folder of runs with the papers' claims. Its figures are computed."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from statistics import fmean
from string import Template

from handful.bench import metrics, plots, summary
from handful.bench.claims import ICCD_CLAIMS, IDAICL_CLAIMS, READING_CLAIMS, Claim
from handful.bench.markdown import MEAN, label, scale, table
from handful.bench.provenance import COSTS
from handful.bench.published import ICCD_TABLE_2, IDAICL_TABLE_8, Printed
from handful.bench.results import Arm, Results
from handful.bench.verdicts import FAILS, HOLDS, UNDECIDED, Finding
from handful.core.errors import HandfulError

Runs = dict[str, Results]  # by the stem of each file
PLOTTED = ("idaicl-table-8", "iccd-table-2")
NOT_RUN = "Not run."


def write(folder: Path, output: Path) -> None:
    """The page, and its plots in `figures/` beside it."""
    text, runs = page(folder, with_plots=True), _load(folder)
    try:
        (output.parent / "figures").mkdir(parents=True, exist_ok=True)
        for name in filter(runs.__contains__, PLOTTED):
            plots.plot_scores(runs[name], "task", output.parent / "figures" / f"{name}.png")
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise HandfulError(f"Cannot write {output}: {error}. Choose another place.") from error


def page(folder: Path, with_plots: bool = False) -> str:
    runs = _load(folder)

    def main_table(name: str, printed: Sequence[Printed]) -> str:
        parts = [part for run in _of(runs, name) for part in _side_by_side(run, printed)]
        if with_plots and name in runs:
            parts.append(f"![{runs[name].title}](figures/{name}.png)")
        return "\n\n".join(parts) or NOT_RUN

    return Template(files(__package__).joinpath("reproduction.md").read_text("utf-8")).substitute(
        tally=_tally(runs),
        idaicl_table=main_table("idaicl-table-8", IDAICL_TABLE_8),
        iccd_table=main_table("iccd-table-2", [ICCD_TABLE_2]),
        idaicl_claims=_claims(runs, IDAICL_CLAIMS),
        iccd_claims=_claims(runs, ICCD_CLAIMS),
        readings=_readings(runs),
        cost=_cost(folder, runs),
        commands="\n".join(run.command for run in runs.values() if run.command),
    )


def _load(folder: Path) -> Runs:
    if not (paths := sorted(folder.glob("*.json"), key=lambda path: path.stem)):
        raise HandfulError(f"{folder} holds no results. Make some with `handful bench run -o`.")
    return {path.stem: Results.load(path) for path in paths}


def _of(runs: Runs, experiment: str) -> list[Results]:
    return [run for run in runs.values() if run.experiment == experiment]


def _findings(runs: Runs, claim: Claim) -> list[tuple[Finding, str]]:
    """The finding and the scale of each run that tests the claim."""
    tested = ((claim.test(run), scale(run)) for run in _of(runs, claim.experiment))
    return [(f, size) for f, size in tested if f] or [(Finding("not run", UNDECIDED), "")]


def _tally(runs: Runs) -> str:
    """A claim that several runs test counts once, and fails if any of them refutes it."""
    rows = []
    for paper, claims in (("ICCD", ICCD_CLAIMS), ("IDAICL", IDAICL_CLAIMS)):
        found = ({finding.verdict for finding, _ in _findings(runs, claim)} for claim in claims)
        counts = Counter(min(each, key=[FAILS, HOLDS, UNDECIDED].index) for each in found)
        rows.append([paper, counts[HOLDS], counts[FAILS], counts[UNDECIDED]])
    return table(["Claims of", *map(str.capitalize, (HOLDS, FAILS, UNDECIDED))], rows)


def _claims(runs: Runs, claims: Sequence[Claim]) -> str:
    rows = (
        [_source(claim), claim.text, claim.printed, finding.figure, _marked(finding), size]
        for claim in claims
        for finding, size in _findings(runs, claim)
    )
    return table(["Source", "Claim", "Paper", "Ours", "Verdict", "Scale"], rows)


def _readings(runs: Runs) -> str:
    rows = [
        [claim.text, finding.figure, _marked(finding), size]
        for claim in READING_CLAIMS
        for finding, size in _findings(runs, claim)
        if size
    ]
    header = ["Reading", "Gain, and Table 8's", "Gains as much as printed", "Scale"]
    return table(header, rows) if rows else NOT_RUN


def _source(claim: Claim) -> str:
    return " ".join(claim.experiment.split("-")[1:]).capitalize()


def _marked(finding: Finding) -> str:
    return finding.verdict if finding.verdict == UNDECIDED else f"**{finding.verdict}**"


def _side_by_side(run: Results, printed: Sequence[Printed]) -> Iterator[str]:
    for arm, baseline in summary.compared(run):
        paper = min(printed, key=lambda row: abs(row.shots - arm.shots))
        if tasks := [task for task in run.gold if task in paper.method]:
            theirs = f"{label('model', paper.model)}; {label('shots', paper.shots)}"
            ours = scale(replace(run, arms=[arm]))
            yield f"Ours: {ours}. The paper: {theirs}."
            names = [baseline.method, arm.method, "Gain"]
            groups = {task: [task] for task in tasks} | {MEAN: tasks}
            yield table(
                ["Task", *(f"{name}, paper" for name in names), *names, "Answers changed"],
                (
                    [label("task", name), *_row(run, arm, baseline, paper, group)]
                    for name, group in groups.items()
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
        for run in runs.values()
    }
    return (
        f"All runs together took {minutes:.0f} minutes of processor time and scored {tokens:,} "
        f"tokens ({'; '.join(sorted(machines))})."
    )
