"""Time and peak memory of reading a workbook and writing it back with two new columns.

No model runs. Each step has a process of its own, so that its peak is its own. Needs Linux.
"""

import argparse
import random
import resource
import string
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import xlsxwriter
from common import machine, markdown

from handful.tables import open_table
from handful.tables.workbook import add_columns

HEADER = ["id", "text", "customer", "team", "status", "opened", "items", "price", "total", "paid"]


def make(path: Path, count: int) -> None:
    """A table as Excel stores it: shared strings, dates, and a column of formulas."""
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(5000)]
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet("Tickets")
        sheet.add_table(0, 0, count, 9, {"columns": [{"header": name} for name in HEADER]})
        for row in range(1, count + 1):
            texts = " ".join(rng.choices(words, k=20)), rng.choice(words), *rng.sample(words[:9], 2)
            opened = date(2024, 1, 1) + timedelta(row % 365)
            items, price = rng.randint(1, 9), rng.randint(100, 9999) / 100
            sheet.write_row(row, 0, [row, *texts, opened, items, price])
            sheet.write_formula(row, 8, f"=G{row + 1}*H{row + 1}", None, items * price)
            sheet.write(row, 9, row % 3 > 0)


def read(path: Path, count: int) -> None:
    """Both passes of a job: one that checks the file, and one that gives the model its rows."""
    if sum(1 for _ in open_table(path)) != count:
        raise SystemExit("The reader lost rows.")


def write(path: Path, count: int) -> None:
    rows = ((row, [f"class {row % 5}", round(1 / row, 6)]) for row in range(2, count + 2))
    names = ["predicted_label", "confidence"]
    add_columns(path, path.with_stem("out"), sheet="Tickets", header_row=1, names=names, rows=rows)


def measure(step: Callable[[Path, int], None], path: Path, count: int) -> list[str]:
    start = time.perf_counter()
    step(path, count)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    figures = usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024
    return [f"{figure:.0f}" for figure in figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    count = parser.parse_args().rows
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as pool,
    ):
        path = Path(folder, "tickets.xlsx")
        pool.submit(make, path, count).result()
        print(f"{count:,} rows, {path.stat().st_size / 1e6:.0f} MB, on {machine()}\n")
        steps = {"Reading, twice": read, "Adding two columns": write}
        rows = [[name, *pool.submit(measure, f, path, count).result()] for name, f in steps.items()]
    print(markdown(["Step", "CPU seconds", "Seconds", "Peak MB"], rows))


if __name__ == "__main__":
    main()
