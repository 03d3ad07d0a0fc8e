"""The summary at the top of the reproduction page: ten lines at most, all computed."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from handful.bench import metrics, summary
from handful.bench.claims import ICCD_CLAIMS, IDAICL_CLAIMS, READING_CLAIMS, Claim
from handful.bench.experiments.iccd import ICCD, QWENS, REGULAR, SEVEN
from handful.bench.judging import FEWEST_ANSWERS, Runs, billions, judged, largest
from handful.bench.markdown import label, scale
from handful.bench.published import ICCD_TABLE_2
from handful.bench.results import Results
from handful.bench.verdicts import FAILS, HOLDS, UNDECIDED, Beats, verdict


def overview(runs: Runs) -> str:
    lines = [
        *_iccd(largest(runs, "iccd-table-2")),
        _tally("ICCD", runs, ICCD_CLAIMS),
        *_idaicl(runs),
        _tally("IDAICL", runs, IDAICL_CLAIMS),
        "A verdict is about the model and the rows beside it, and says nothing of larger models.",
    ]
    return "\n".join(f"- {line}" for line in lines)


def _iccd(run: Results | None) -> Iterator[str]:
    if not (run and (found := Beats(ICCD, REGULAR)(run))):
        return
    yield (
        f"**ICCD gains {found.figure} points** over regular decoding ({scale(run)}). "
        f"Its paper prints {ICCD_CLAIMS[0].printed}. Verdict: {found.verdict}."
    )
    if max(map(billions, run.values("model"))) < billions(QWENS[0]):
        yield f"That model is smaller than the paper's smallest, {label('model', QWENS[0])}."
    arms = run.where(method=ICCD), run.where(method=REGULAR)
    least = min(fmean(p.method.values()) - fmean(p.baseline.values()) for p in ICCD_TABLE_2)
    if set(run.gold) == set(SEVEN) and metrics.gain(run, *arms, SEVEN).high < least:
        yield "The whole interval lies below the smallest mean gain that the paper prints."
    verdicts = {label("task", task): verdict(metrics.gain(run, *arms, [task])) for task in run.gold}
    helped, hurt = (
        ", ".join(task for task in verdicts if verdicts[task] == wanted) or "none"
        for wanted in (HOLDS, FAILS)
    )
    yield f"Tasks on which it clearly helps: {helped}. Tasks on which it clearly hurts: {hurt}."
    others = [
        f"`{arm.method}` gains {metrics.gain(run, [arm], [baseline], list(run.gold))}"
        for arm, baseline in summary.compared(run)
        if arm.method != ICCD and baseline.method == REGULAR
    ]
    if others:
        yield f"On the same prompts, {', '.join(others)}."


def _idaicl(runs: Runs) -> Iterator[str]:
    if found := judged(runs, IDAICL_CLAIMS[1]):  # that it gains as much as printed
        gain, _, printed = found.finding.figure.partition(", against ")
        yield (
            f"**IDAICL gains {gain} points** over vanilla ICL ({scale(found.run)}). Its paper "
            f"prints {printed} for that model and those tasks. Verdict: {found.finding.verdict}."
        )
    if readings := _verdicts(runs, READING_CLAIMS, fewest=0):
        yield (
            f"Of {len(readings)} readings and variants of its text that we ran, "
            f"{readings.count(HOLDS)} reach the printed gain and {readings.count(FAILS)} clearly "
            "fall short of it."
        )


def _tally(paper: str, runs: Runs, claims: Sequence[Claim]) -> str:
    held, failed = map(_verdicts(runs, claims).count, (HOLDS, FAILS))
    return (
        f"{paper}'s {len(claims)} claims: {held} confirmed, {failed} refuted, and "
        f"{len(claims) - held - failed} {UNDECIDED}."
    )


def _verdicts(runs: Runs, claims: Sequence[Claim], fewest: int = FEWEST_ANSWERS) -> list[str]:
    return [f.finding.verdict for claim in claims if (f := judged(runs, claim, fewest))]
