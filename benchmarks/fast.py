"""The whole of `handful label --fast` against the default, on a large sheet of distinct rows.

The sheet is six sets of short texts, and the question is what kind of message each is. The default
would take too long on all of it, so it is timed on random rows, and that time is scaled.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from common import DATA, Labelled, Results, machine, read, seconds

from handful import FewShotClassifier
from handful.jobs.fitting import UNLABELLED_ROWS
from handful.jobs.job import CHUNK_ROWS
from handful.jobs.labeller import TEACHER

CLASSES = {  # each with the set that its examples come from
    "banking": "banking77",
    "request to an assistant": "hwu64",
    "quiz question": "trec",
    "text message": "sms_spam",
}
SETS = *CLASSES.values(), "clinc150", "nlupp_banking"
EXAMPLES_A_CLASS = 8


def sheet(data: Path) -> tuple[list[str], Labelled]:
    """The rows in a random order, and the examples, which are none of them."""
    rng = random.Random(0)
    examples = {
        text: name
        for name, task in CLASSES.items()
        for text in rng.sample(read(data, task, "train")[0], EXAMPLES_A_CLASS)
    }
    found = (read(data, task, split)[0] for task in SETS for split in ("train", "test"))
    distinct = {text.casefold().strip(): text for texts in found for text in texts}
    texts = [text for text in distinct.values() if text not in examples]
    return rng.sample(texts, len(texts)), ([*examples], [*examples.values()])


def write(path: Path, **columns: Iterable[str]) -> Path:
    records = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def fitted(texts: list[str], examples: Labelled) -> FewShotClassifier:
    """As the command fits it."""
    chosen = sorted(random.Random(0).sample(range(len(texts)), UNLABELLED_ROWS))
    return FewShotClassifier().fit(*examples, unlabelled=[texts[i] for i in chosen])


def command(
    texts: list[str], examples: Labelled, folder: Path, options: argparse.Namespace
) -> None:
    """The default's time leaves out its start and its fit, and that of `--fast` does not."""
    write(folder / "in.jsonl", text=texts)
    write(folder / "examples.jsonl", text=examples[0], label=examples[1])
    agreement, part = options.agreement, texts[: options.baseline_rows]
    words = f"label in.jsonl --examples examples.jsonl -o out.jsonl --fast --agreement {agreement}"
    run = partial(subprocess.run, cwd=folder, check=True)
    taken = seconds(run, [sys.executable, "-m", "handful", *words.split()])
    output = [*map(json.loads, (folder / "out.jsonl").read_bytes().splitlines())]
    print(f"--fast took {taken:.1f} s", flush=True)

    teacher, labels = fitted(texts, examples), []
    chunks = [part[start : start + CHUNK_ROWS] for start in range(0, len(part), CHUNK_ROWS)]
    rate = len(part) / seconds(lambda: [labels.extend(teacher.predict(c)) for c in chunks])
    pairs = zip((row["predicted_label"] for row in output), labels, strict=False)
    (results := Results("fast_command")).remove(agreement=agreement)
    results.add(
        agreement=agreement,
        rows=len(texts),
        seconds=taken,
        teacher_rows=sum(row["answered_by"] == TEACHER for row in output),
        baseline_rows=len(part),
        baseline_rows_a_second=rate,
        speed_up=len(texts) / rate / taken,
        agreement_on_baseline_rows=float(np.mean([a == b for a, b in pairs if a])),
        machine=machine(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--agreement", type=float, default=0.9)
    parser.add_argument("--rows", type=int, help="by default, all")
    parser.add_argument("--baseline-rows", type=int, default=384)
    options = parser.parse_args()
    texts, examples = sheet(options.data)
    with tempfile.TemporaryDirectory() as folder:
        command(texts[: options.rows], examples, Path(folder), options)


if __name__ == "__main__":
    main()
