"""`handful label` on all of SST-2 with GPT-2: accuracy, and the speed of the whole command."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import DATA, Results, machine

METHODS = {
    "direct": "--scoring",
    "iccd": "--scoring",
    "idaicl": "--calibration",
    "idaicl-centered": "--calibration",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    task, results = parser.parse_args().data / "sst2", Results("label_sst2")
    for method, flag in METHODS.items():
        if results.find(method=method):
            continue
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "out.jsonl")
            command = [sys.executable, "-m", "handful", "label", task / "test.jsonl", "-o", output]
            command += ["--examples", task / "train.jsonl", "--model", "openai-community/gpt2"]
            command += ["--template", r"Review: {text}\nSentiment: {label}", flag, method]
            start = time.perf_counter()
            subprocess.run(command, check=True)
            seconds = time.perf_counter() - start
            rows = [json.loads(line) for line in output.read_text().splitlines()]
        results.add(
            method=method,
            rows=len(rows),
            accuracy=sum(row["predicted_label"] == row["label"] for row in rows) / len(rows),
            rows_a_second=len(rows) / seconds,
            machine=machine(),
        )


if __name__ == "__main__":
    main()
