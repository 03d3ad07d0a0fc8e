"""Which of several runs decides a claim."""

import re
from typing import NamedTuple

from handful.bench.claims import Claim
from handful.bench.results import Results
from handful.bench.verdicts import UNDECIDED, Finding

Runs = list[Results]

FEWEST_ANSWERS = 1000  # rows times seeds. A smaller run that decides nothing is not shown.


class Judged(NamedTuple):
    finding: Finding
    run: Results


def judged(runs: Runs, claim: Claim, fewest: int = FEWEST_ANSWERS) -> Judged | None:
    """By the largest run that tests the claim, whatever smaller ones found."""
    for run in _largest_first(runs, claim.experiment):
        finding = claim.test(run)
        if finding and (finding.verdict != UNDECIDED or _answers(run) >= fewest):
            return Judged(finding, run)
    return None


def largest(runs: Runs, experiment: str) -> Results | None:
    return next(iter(_largest_first(runs, experiment)), None)


def billions(model: str) -> float:
    """Its parameters as its name gives them, such as 1.7B or 135M, or else 0."""
    found = re.search(r"(\d+(?:\.\d+)?)([BM])\b", model.upper())
    return float(found[1]) / (1000 if found[2] == "M" else 1) if found else 0


def _largest_first(runs: Runs, experiment: str) -> Runs:
    def size(run: Results) -> tuple[float, int]:
        return max(map(billions, run.values("model"))), _answers(run)

    return sorted((run for run in runs if run.experiment == experiment), key=size, reverse=True)


def _answers(run: Results) -> int:
    return run.seeds * sum(map(len, run.gold.values()))
