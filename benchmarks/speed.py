"""handful and its peers in one run, on the same model, demonstrations and rows.

Each peer gets a process of its own, and is timed after loading and one warm-up row. One that runs
the whole prompt again for every row gets only --peer-rows, and one with a cache twice as many.

    python benchmarks/speed.py --peer-python PEERS/bin/python --gguf FOLDER \\
        --peers llama.cpp-f32 llama.cpp-q8 lm-eval

PEERS is an environment with lm_eval[hf], scipy and llama-cpp-python. Compile the last on
the machine: a build without AVX2 is slow. FOLDER has f32.gguf and q8_0.gguf, which llama.cpp's
convert_hf_to_gguf.py makes with `--outtype f32` and `q8_0`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import DATA, Results, draw, machine, markdown, read
from peers import PEERS, peak_megabytes

from handful import Engine, FewShotClassifier

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WARM_UP = "A row to warm up on."
TEMPLATES = {
    "sst2": "Review: {text}\nSentiment: {label}",
    "agnews": "Article: {text}\nTopic: {label}",
    "banking77": "Message: {text}\nIntent: {label}",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--task", choices=TEMPLATES, default="sst2")
    parser.add_argument("--select", choices=["fixed", "bm25"], default="fixed")
    parser.add_argument("--scoring", choices=["direct", "iccd"], default="direct")
    parser.add_argument("--rows", type=int, default=256)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=["cached-prefix"])
    parser.add_argument("--peer-rows", type=int, default=64)
    parser.add_argument("--peer-python", default=sys.executable, help="where they are installed")
    parser.add_argument("--gguf", type=Path, help="a folder with f32.gguf and q8_0.gguf")
    parser.add_argument("--methods", action="store_true", help="also time iccd and idaicl")
    options = parser.parse_args()
    if not options.gguf and any(PEERS[name].gguf for name in options.peers):
        parser.error("llama.cpp needs --gguf")

    engine = Engine(options.model, device="cpu", dtype="float32")
    rows = read(options.data, options.task, "test", options.rows)[0]
    fit = partial(fit_workload, engine, options.data, options.task, select=options.select)

    classifier = fit(scoring=options.scoring)
    probabilities, ours = time_handful(classifier, rows)
    ours["peak_megabytes"] = peak_megabytes()
    if options.methods:
        others = {"iccd": fit(scoring="iccd"), "idaicl": fit(calibration="idaicl")}
        ours["time_over_direct"] = time_ratios(classifier, others, rows[:64])
    workload = {k: getattr(options, k) for k in ("model", "task", "select", "scoring")}
    workload["machine"] = machine()  # the ratios depend on it
    results = Results("speed")
    results.remove(**workload)

    def add(record: dict[str, Any]) -> None:
        ratio = ours["rows_a_second"] / record["rows_a_second"]
        results.add(**workload, **record, handful_is_faster_by=ratio)

    add(ours)
    in_int8 = Engine(options.model, device="cpu", dtype="int8")
    method = {"select": options.select, "scoring": options.scoring}
    found, record = time_handful(fit_workload(in_int8, options.data, options.task, **method), rows)
    add(record | compared(found, probabilities))
    for name in options.peers:
        cached = PEERS[name].caches and options.select == "fixed"
        some = rows[: options.peer_rows * (2 if cached else 1)]
        add(time_peer(name, options, classifier, some, probabilities))
    columns = "contender", "rows", "rows_a_second", "handful_is_faster_by", "same_label"
    lines = ([str(record.get(c, "")) for c in columns] for record in results.find(**workload))
    print(markdown(list(columns), lines))


def fit_workload(engine: Engine, data: Path, task: str, **method: str) -> FewShotClassifier:
    examples = draw(read(data, task, "train"), 32, seed=0)
    classifier = FewShotClassifier(engine, template=TEMPLATES.get(task), shots=16, **method)
    return classifier.fit(*examples)


def time_handful(classifier: FewShotClassifier, rows: list[str]) -> tuple[np.ndarray, dict]:
    classifier.predict_proba([WARM_UP])
    start = time.perf_counter()
    probabilities = classifier.predict_proba(rows)
    return probabilities, {
        "contender": f"handful-{classifier.engine_.dtype}",
        "rows": len(rows),
        "rows_a_second": len(rows) / (time.perf_counter() - start),
    }


def time_ratios(base: FewShotClassifier, others: dict, rows: list[str]) -> dict[str, float]:
    """The methods take turns on short runs of rows, so that the machine's drift cancels."""
    everyone = {"base": base, **others}
    seconds = dict.fromkeys(everyone, 0.0)
    for classifier in everyone.values():
        classifier.predict_proba([WARM_UP])
    for at in range(0, len(rows), 32):
        for name, classifier in everyone.items():
            start = time.perf_counter()
            classifier.predict_proba(rows[at : at + 32])
            seconds[name] += time.perf_counter() - start
    return {name: round(seconds[name] / seconds["base"], 3) for name in others}


def time_peer(
    name: str, options: Any, classifier: FewShotClassifier, rows: list[str], ours: np.ndarray
) -> dict[str, Any]:
    if options.select == "fixed":
        first = classifier.explain(WARM_UP)
        pair = first.prompt, first.negative_prompt or ""
        prompts = [[prompt.replace(WARM_UP, row) for prompt in pair] for row in [WARM_UP, *rows]]
    else:
        prompts = [[e.prompt, e.negative_prompt] for e in map(classifier.explain, [WARM_UP, *rows])]
    workload = {
        "model": str(options.gguf / gguf) if (gguf := PEERS[name].gguf) else options.model,
        "select": options.select,
        "labels": [" " + word for word in classifier.labels_.words],
        "prompts": [[prompt.removesuffix(" ") for prompt in pair if prompt] for pair in prompts],
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "workload.json")
        path.write_text(json.dumps(workload))
        script = Path(__file__).with_name("peers.py")
        subprocess.run([options.peer_python, script, name, path], check=True)
        found = json.loads(path.read_text())
    theirs = np.array(found.pop("probabilities"))
    return {"contender": name, "rows": len(rows), **found, **compared(theirs, ours[: len(rows)])}


def compared(theirs: np.ndarray, ours: np.ndarray) -> dict[str, Any]:
    return {
        "same_label": float(np.mean(theirs.argmax(axis=1) == ours.argmax(axis=1))),
        "largest_difference": f"{np.abs(theirs - ours).max():.1e}",
    }


if __name__ == "__main__":
    main()
