"""How quickly the page of `handful teach` responds, with the default model, in real Chromium.

python benchmarks/teach.py [--task sst5] [--labels 60] [FLAGS OF handful teach]

The sheets repeat a task's training rows, each with a number so that no two are equal.
"""

import argparse
import csv
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from common import DATA, Results, machine, markdown, read
from playwright.sync_api import Page, expect, sync_playwright

SIZES = (100_000, 1_000_000)
PAUSE = 0.5, 1.5  # seconds between a row's suggestions and the next key

# Started before a key is pressed. It times, in the page, the frame that shows the next row and
# the first frame whose suggestions come from a fit with the new label.
WATCH = """async () => {
  const { page } = await import("./server.js");
  const { taught, activity } = page.state;
  const until = async (isTrue) => {
    do await new Promise(requestAnimationFrame); while (!isTrue(page.state));
    return performance.now();
  };
  const once = { once: true, capture: true };
  const pressed = new Promise((go) => addEventListener("keydown", go, once));
  window.timing = (async () => {
    const { timeStamp } = await pressed;
    const shown = await until((state) => state.taught > taught);
    const learned = await until((state) => state.learned > taught && state.teach.probabilities);
    return [(shown - timeStamp) / 1000, (learned - timeStamp) / 1000, activity?.stage == "reading"];
  })();
}"""


def write_sheet(path: Path, texts: list[str], rows: int) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        numbered = ([i, f"{text} #{i}"] for i, text in zip(range(rows), itertools.cycle(texts)))
        csv.writer(file).writerows(itertools.chain([["id", "text"]], numbered))


@contextmanager
def teaching(arguments: list[str], found: dict[str, Any]) -> Iterator[str]:
    """The page's address. At the end, `found` gets the process's peak memory."""
    command = [sys.executable, "-m", "handful", "teach", "--no-browser", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            yield server.stdout.readline().strip()
        finally:
            server.kill()
            peak = os.wait4(server.pid, 0)[2].ru_maxrss
            found["peak_megabytes"] = round(peak / (1e6 if sys.platform == "darwin" else 1e3))


def label(page: Page, truth: dict[str, str], count: int) -> dict[str, float]:
    rng, times = np.random.default_rng(0), []
    for _ in range(count):
        text = page.get_by_role("region", name="The row").inner_text().rpartition(" #")[0]
        page.get_by_role("combobox").fill(truth[text])
        time.sleep(rng.uniform(*PAUSE))
        page.evaluate(WATCH)
        page.keyboard.press("Enter")
        times.append(page.evaluate("window.timing"))
    shown, learned, reading = np.array(times).T
    return {
        "labels": count,
        "while_reading": int(reading.sum()),
        "next_row_median": np.median(shown),
        "next_row_95": np.percentile(shown, 95),
        "suggestions_median": np.median(learned),
        "suggestions_95": np.percentile(learned, 95),
    }


def measure(page: Page, arguments: list[str], truth: dict[str, str], labels: int) -> dict[str, Any]:
    found: dict[str, Any] = {}
    start = time.perf_counter()
    with teaching(arguments, found) as address:
        page.goto(address)
        expect(page.get_by_role("region", name="The row")).not_to_be_empty()
        found["first_row"] = time.perf_counter() - start
        expect(page.get_by_role("option").first).to_contain_text("%")
        found["first_suggestions"] = time.perf_counter() - start
        found |= label(page, truth, labels)
        start = time.perf_counter()
        page.goto(f"{address}#rows")
        page.get_by_role("table").wait_for()
        found["list_of_rows"] = time.perf_counter() - start
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="sst5")
    parser.add_argument("--labels", type=int, default=60, help="On the smaller sheet.")
    options, flags = parser.parse_known_args()
    truth = dict(zip(*read(DATA, options.task, "train"), strict=True))
    classes = [f"--class={name}" for name in sorted(set(truth.values()))]
    results, run = Results("teach"), {"task": options.task, "flags": flags}
    results.remove(**run)
    expect.set_options(timeout=600_000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for rows, labels in zip(SIZES, [options.labels, 10], strict=True):
            write_sheet(path := Path(folder, f"{rows}.csv"), list(truth), rows)
            load = os.getloadavg()[0]  # of other programs, which slow everything here
            found = measure(browser.new_page(), [str(path), *classes, *flags], truth, labels)
            results.add(**run, rows=rows, machine=machine(), load=load, **found)
    records = results.find(**run)
    lines = ([name, *(f"{record[name]:,}" for record in records)] for name in found)
    print(markdown(["Seconds, unless named", *(f"{rows:,} rows" for rows in SIZES)], lines))


if __name__ == "__main__":
    main()
