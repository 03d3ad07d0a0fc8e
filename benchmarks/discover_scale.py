"""The time and peak memory of `handful discover` on a long sheet, and the time to label it.

    python benchmarks/discover_scale.py WORK ROWS    # the whole command, start-up included
    python benchmarks/discover_scale.py WORK ROWS --sample    # only the part that grows with ROWS
    python benchmarks/discover_scale.py WORK label   # processor seconds a row, with those classes

The rows are banking77's, each with a number that makes it distinct.
"""

import csv
import resource
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path

from common import DATA, Results, machine, read, seconds

LABELLED = 40
SAMPLING = """
import sys
from handful.discovery.sample import TextSample
from handful.jobs.job import AnswerFields, InputRows
from handful.tables import find_fields, open_table
table = open_table(sys.argv[1])
TextSample.of(InputRows(table, AnswerFields.of(find_fields(table, ["text"]))))
"""


def discover(work: Path, rows: int, only_sample: bool) -> dict:
    numbered = zip(range(rows), cycle(read(DATA, "banking77", "train")[0]))
    with (work / "long.csv").open("w", newline="") as file:
        csv.writer(file).writerow(["text"])
        csv.writer(file).writerows([f"{text} ({number})"] for number, text in numbered)
    command = ["-m", "handful", "discover", work / "long.csv", "-o", work / "classes.csv"]
    command = ["-c", SAMPLING, work / "long.csv"] if only_sample else command
    wall = seconds(subprocess.check_call, [sys.executable, *command])
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    times = {"seconds": wall, "processor_seconds": used.ru_utime + used.ru_stime}
    return {"rows": rows, **times, "peak_mb": used.ru_maxrss // 1024}


def label(work: Path) -> dict:
    from handful import FewShotClassifier
    from handful.tables.class_list import read_class_list

    classifier = FewShotClassifier(classes=dict(read_class_list(work / "classes.csv").classes))
    texts = read(DATA, "banking77", "train", LABELLED + 4)[0]
    classifier.fit().predict(texts[:4])
    start = time.process_time()
    classifier.predict(texts[4:])
    return {"rows": LABELLED, "processor_seconds_a_row": (time.process_time() - start) / LABELLED}


if __name__ == "__main__":
    work, what = Path(sys.argv[1]), sys.argv[2]
    found = label(work) if what == "label" else discover(work, int(what), "--sample" in sys.argv)
    step = "label" if what == "label" else "sample" if "--sample" in sys.argv else "discover"
    Results("discover_scale").add(step=step, **found, machine=machine())
