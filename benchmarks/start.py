"""The seconds and the peak memory of `handful label`, today and in an earlier release.

    python benchmarks/start.py FOLDER --earlier RELEASE/src --rows 10 256
    python benchmarks/start.py FOLDER --earlier RELEASE/src --rows 1 --saved
    python benchmarks/start.py FOLDER --rows 48 --task es_tweet_sentiment --dtype float32

The models are on disk, and have been run before. The command fits on 8 examples a class, or with
--saved loads what `default_speed.py fit FOLDER` saved. A fit reads up to 256 rows of the sheet, and
they are not read again. So a sheet of 256 takes as long as any longer one does to begin labelling.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import DATA, ROOT, Results, draw, machine, read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--earlier", type=Path, help="that release's src folder")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--task", default="twitter_complaints")
    parser.add_argument("--rows", type=int, nargs="+", default=[10])
    parser.add_argument("--saved", action="store_true")
    parser.add_argument("--dtype")
    options = parser.parse_args()
    results = Results("start")
    sources = {"today": ROOT / "src"} | ({"earlier": options.earlier} if options.earlier else {})
    for rows in options.rows:
        for release, source in sources.items():
            key = {name: getattr(options, name) for name in ("task", "saved", "dtype")}
            key |= {"rows": rows, "release": release, "machine": machine()}
            seconds, megabytes = run(source, options.folder / release, rows, options)
            results.remove(**key)
            # With nothing to compare it to, the time is not kept.
            results.add(
                **key, seconds=seconds if options.earlier else None, peak_megabytes=megabytes
            )


def run(source: Path, saved: Path, rows: int, options: argparse.Namespace) -> tuple[float, int]:
    examples = draw(read(options.data, options.task, "train"), 8, seed=0)
    texts = list(dict.fromkeys(read(options.data, options.task, "test")[0]))[:rows]
    command = [sys.executable, "-m", "handful", "label", "in.csv", "-o", "out.csv"]
    if options.saved:
        command += ["--classifier", saved.resolve() / options.task]
        if source == options.earlier:  # it was saved in int8, and that release's default was not
            command += ["--dtype", "float32"]
    else:
        command += ["--examples", "examples.csv"]
    command += ["--dtype", options.dtype] if options.dtype else []
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "examples.csv"), [("text", "label"), *zip(*examples, strict=True)])
        write(Path(folder, "in.csv"), [(text,) for text in ("text", *texts)])
        start = time.time()
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | {"PYTHONPATH": str(source)}
        )
        _, _, usage = os.wait4(process.pid, 0)
        return Path(folder, "out.csv").stat().st_mtime - start, usage.ru_maxrss // 1024


def write(path: Path, rows: list[tuple[str, ...]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    main()
