"""Reading the data sets and keeping results. Peers' environments import this, so no handful."""

import json
import os
import platform
import random
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
SIX_TASKS = ("sst2", "sst5", "cr", "subj", "trec", "agnews")

Labelled = tuple[list[str], list[str]]


def read(data: Path, task: str, split: str, rows: int | None = None) -> Labelled:
    lines = (data / task / f"{split}.jsonl").read_text(encoding="utf-8").splitlines()
    records = [json.loads(line) for line in lines[:rows]]
    return [r["text"] for r in records], [r.get("label", r.get("labels")) for r in records]


def draw(labelled: Labelled, counts: int | dict[str, int], seed: int) -> Labelled:
    """So many examples of each class, shuffled. A smaller draw is part of a larger one."""
    texts, labels = labelled
    rng = random.Random(seed)
    left = dict.fromkeys(labels, counts) if isinstance(counts, int) else dict(counts)
    chosen = []
    for i in rng.sample(range(len(texts)), len(texts)):
        if left[labels[i]]:
            left[labels[i]] -= 1
            chosen.append(i)
    rng.shuffle(chosen)
    return [texts[i] for i in chosen], [labels[i] for i in chosen]


def draw_rows(labelled: Labelled, count: int, seed: int) -> Labelled:
    """So many examples in all, whatever their classes."""
    chosen = random.Random(seed).sample(range(len(labelled[0])), count)
    return [labelled[0][i] for i in chosen], [labelled[1][i] for i in chosen]


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    """A table whose first column is names and whose others are figures."""
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{os.cpu_count()} x {next(names, platform.processor())}"


class Results:
    """A JSON Lines file under results/ that a stopped run picks up again."""

    def __init__(self, name: str) -> None:
        self.path = ROOT / "results" / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def find(self, **key: Any) -> list[dict[str, Any]]:
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return [r for r in map(json.loads, lines) if key.items() <= r.items()]

    def remove(self, **key: Any) -> None:
        kept = [record for record in self.find() if not key.items() <= record.items()]
        self.path.write_text("".join(json.dumps(record) + "\n" for record in kept))

    def add(self, **record: Any) -> None:
        line = json.dumps(
            {k: round(v, 4) if isinstance(v, float) else v for k, v in record.items()}
        )
        with self.path.open("a") as file:
            file.write(line + "\n")
        print(line, flush=True)
