"""What `label --why` adds to a job's time, where that is most: with the quickest classifier.

    python benchmarks/why.py --data DIR

A job reads its rows once, with `--why` or without. So the same job runs again with every answer at
hand, and the processor time that `--why` adds to that is set against the whole first run, less its
fit. The head finds each row's nearest example either way, and that time is counted in too.
"By spelling" drops what the head found, as if a student had answered. It writes results/why.jsonl.
"""

import argparse
import csv
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from common import DATA, Results, machine, read

from handful import FewShotClassifier
from handful.jobs.label_file import label_file
from handful.jobs.labeller import Answers, Chunk, Labeller, answer_here
from handful.jobs.options import OutputOptions

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
REPEATS = 5


def least_seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--task", default="agnews")
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--examples", type=int, default=200)
    args = parser.parse_args()
    rows, _ = read(args.data, args.task, "test", args.rows)
    classifier = FewShotClassifier(None, encoder=ENCODER, entailment=None)
    classifier.fit(*read(args.data, args.task, "train", args.examples))
    known: Answers = {}

    def keeping(labeller: Labeller, chunks: Iterable[Chunk]) -> Iterator[Answers]:
        for chunk in chunks:
            if not chunk.keys() <= known.keys():
                known.update(*answer_here(labeller, [chunk]))
            yield {key: known[key] for key in chunk}

    with tempfile.TemporaryDirectory() as folder:
        sheet = Path(folder, "in.csv")
        with sheet.open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows([text] for text in ["text", *rows])

        def job(why: bool, repeats: int = REPEATS) -> float:
            settings = {"classifier": classifier, "options": OutputOptions(why=why)}
            output = sheet.with_stem("out")
            return least_seconds(
                lambda: label_file(sheet, output, runner=keeping, **settings), repeats
            )

        whole, plain, with_why = job(False, 1), job(False), job(True)
        known.update({key: answer._replace(nearest=-1) for key, answer in known.items()})
        by_spelling = job(True)
    features = classifier.features(rows[:128]).take([i % 128 for i in range(len(rows))])
    in_head = least_seconds(lambda: classifier.calibration_.similarity(features))
    (results := Results("why")).remove()
    results.add(
        **{key: value for key, value in vars(args).items() if key != "data"},
        machine=machine(),
        seconds=whole,
        added=(with_why - plain + in_head) / whole,
        added_by_spelling=(by_spelling - plain) / whole,
    )


if __name__ == "__main__":
    main()
