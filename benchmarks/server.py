"""`handful serve` under concurrent clients, against the library's batch rate on the same rows.

python benchmarks/server.py [--clients 32] [--rows 256]
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import DATA, draw, machine, read

from handful import FewShotClassifier


class Reply(NamedTuple):
    seconds: float
    probabilities: list[float] | None  # None if the request failed


@contextmanager
def serving(folder: str) -> Iterator[int]:
    command = [sys.executable, "-m", "handful", "serve", "--classifier", folder, "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr is not None
            matches = (re.search(r"http://127\.0\.0\.1:(\d+)", line) for line in server.stderr)
            yield int(next(filter(None, matches))[1])
        finally:
            server.terminate()


def ask(port: int, text: str) -> Reply:
    """One row, over a connection of its own: the server's worst case."""
    start = time.perf_counter()
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        body = json.dumps({"inputs": [text]})
        connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        answer = json.load(response)["predictions"][0] if response.status == 200 else None
    return Reply(time.perf_counter() - start, answer and list(answer["probabilities"].values()))


def measure(classifier: FewShotClassifier, port: int, texts: list[str], clients: int) -> dict:
    alone = [ask(port, text).seconds for text in texts[:15]]
    classifier.predict_proba(texts[:8])  # warm up, as the server now has
    start = time.perf_counter()
    expected = classifier.predict_proba(texts)
    middle = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        replies = list(pool.map(lambda text: ask(port, text), texts))
    batch, served = len(texts) / (middle - start), len(texts) / (time.perf_counter() - middle)
    good = [i for i, reply in enumerate(replies) if reply.probabilities]
    gaps = np.abs([replies[i].probabilities for i in good] - expected[good])
    median, tail = np.percentile([reply.seconds for reply in replies], [50, 99])
    return {
        "failures": len(texts) - len(good),
        "largest_difference": gaps.max(),
        "batch_rows_a_second": batch,
        "served_rows_a_second": served,
        "share_of_batch_rate": served / batch,
        "median_seconds": median,
        "p99_seconds": tail,
        "median_seconds_with_one_client": np.median(alone),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--rows", type=int, default=256)
    args = parser.parse_args()

    classifier = FewShotClassifier(
        args.model, template="Review: {text}\nSentiment: {label}", select="fixed", scoring="direct"
    ).fit(*draw(read(args.data, "sst2", "train"), 8, seed=0))
    texts, _ = read(args.data, "sst2", "test", args.rows)
    with tempfile.TemporaryDirectory() as folder:
        classifier.save(folder)
        with serving(folder) as port:
            figures = measure(classifier, port, texts, args.clients)
    print(f"{args.model}, {len(texts)} rows, {args.clients} clients, {machine()}")
    for name, value in figures.items():
        print(f"{name:<32}{value:.3g}")


if __name__ == "__main__":
    main()
