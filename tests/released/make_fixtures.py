"""Made tests/fixtures/release-0.1.0. It runs only on the release's code, commit 4a793c8:

PYTHONPATH=RELEASE/src:tests OMP_NUM_THREADS=1 python -m released.make_fixtures RELEASE
"""

import ast
import csv
import importlib
import inspect
import json
import multiprocessing
import os
import pkgutil
import random
import re
import shutil
import signal
import sys
import tempfile
from contextlib import chdir, contextmanager
from itertools import count
from pathlib import Path

import torch
from fastapi.testclient import TestClient
from handful.registry import DEFAULT_MODEL, METHODS
from released import own_methods, programs, surface
from released.hub import FIXTURES, tiny_hub
from tiny import make_tokenizer, save_tiny
from transformers import BertConfig, BertModel

import handful
from handful.bench.journal import Journal
from handful.cli import main
from handful.jobs.checkpoint import Checkpoint
from handful.server import create_app

# Each is one token, so that no class is far less likely than the others.
WORDS = ["good", "bad", "card", "film", "food", "story", "issue", "login", "dull", "slow", "warm"]
WORDS += ["lost"]
LABEL = "label tickets.csv -o out.csv --probabilities --chunk-rows 16"
JOBS = {  # the command, and how many chunks it stores before it is killed
    "default": (f"{LABEL} --examples examples.csv", 2),
    "classifier": (f"{LABEL} --classifier saved", 2),
    "fast": (f"{LABEL} --examples examples.csv --fast --fast-sample 50", 3),
}
BENCH = (
    "bench run iccd-table-2 --model openai-community/gpt2 --task sst2 --shots 2 --seeds 2 "
    "--data data --add calibration=idaicl"
)
# The docs describe these without importing them.
DESCRIBED = ["selection.base.Selector", "scoring.base.Scoring", "explanation.Explanation"]


def write(name, value):
    (FIXTURES / f"{name}.json").write_text(json.dumps(value, indent=1) + "\n")


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield Path(folder)


def make_models():
    save_tiny(FIXTURES / "model", num_hidden_layers=4)
    tokenizer = make_tokenizer(chat_template=None)
    tokenizer.pad_token = tokenizer.eos_token
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    sizes |= {"num_hidden_layers": 1, "max_position_embeddings": 64, "initializer_range": 0.2}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(FIXTURES / "encoder")
    tokenizer.save_pretrained(FIXTURES / "encoder")


def make_rows():
    rng = random.Random(0)

    def texts(labels):
        return [" ".join([*rng.sample(WORDS, rng.randint(2, 4)), label]) for label in labels]

    def pairs(labels):
        return [{"a": a, "b": b} for a, b in zip(texts(labels), texts(labels), strict=True)]

    three, few, twelve = WORDS[:3] * 7 + ["good"] * 4 + ["bad"], WORDS[:3] * 2, WORDS * 3
    rows = {
        "three classes": [texts(three), three],
        "two a class": [texts(few), few],
        "twelve classes": [texts(twelve), twelve],
        "pairs": [pairs(few), [0, 1, 2] * 2],
        "unlabelled": texts(WORDS),
        "queries": [*texts(WORDS[:4]), "Ünseen, with {label}"],
        "pair queries": pairs(WORDS[:4]),
    }
    write("rows", rows)
    (data := FIXTURES / "inputs" / "data" / "sst2").mkdir(parents=True)
    for split in ("train", "test"):
        labelled = zip(texts(["bad", "good"] * 4), ["negative", "positive"] * 4, strict=True)
        lines = (json.dumps({"text": text, "label": label}) + "\n" for text, label in labelled)
        (data / f"{split}.jsonl").write_text("".join(lines))
    for name, lines in {
        "examples": [("text", "label"), *zip(*rows["three classes"], strict=True)],
        "tickets": [("id", "text"), *enumerate(texts(WORDS[:3] * 25))],
    }.items():
        with (FIXTURES / "inputs" / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(lines)


def make_classifiers():
    def case(examples="three classes", **arguments):
        return {"examples": examples, "arguments": arguments}

    cases = {name: case(calibration=name) for name in METHODS["calibration"]}
    cases |= {name: case(scoring=name, shots=4) for name in METHODS["scoring"]}
    cases |= {name: case(select=name, calibration="none", shots=4) for name in METHODS["select"]}
    cases["epr"]["arguments"]["select"] = "epr:sample=6,candidates=4,kept=1,epochs=1"
    cases |= {
        "default": case(),
        "blend-two-a-class": case("two a class", calibration="blend"),
        "blend-twelve-classes": case("twelve classes", calibration="blend"),
        "blend-bm25": case(select="bm25", calibration="blend", shots=2),
        "blend-pairs": case("pairs", calibration="blend", random_state=3),
        "iccd-idaicl": case(scoring="iccd:alpha=0.5,negatives=label", calibration="idaicl"),
        "iccd-random": case(select="random", scoring="iccd:alpha=1", shots=4),
        "chat": case(chat=True, instruction="Label the text.", calibration="none", shots=4),
        "own-prompt": case(
            template="Review: {text}\nSentiment: {label}",
            label_words={"good": "positive", "bad": "negative", "card": "billing"},
            separator="\n\n",
            calibration="contextual",
            shots=4,
        ),
    }
    for name, found in cases.items():
        classifier = programs.fit(found)
        classifier.save(FIXTURES / "classifiers" / name)
        found["classes"] = classifier.classes_.tolist()
        found["fingerprint"] = classifier.fingerprint()
        found["probabilities"] = rounded(classifier.predict_proba(programs.queries(found)))
        assert name != "blend-twelve-classes" or "embeddings" in classifier.summary()
    write("classifiers", cases)


def rounded(probabilities):
    return probabilities.round(7).tolist()


def make_examples(release):
    """Copies the docs' examples, and returns the names that they import."""
    (FIXTURES / "examples").mkdir()
    imported = []
    for page in [release / "README.md", *sorted(release.glob("docs/*.md"))]:
        for n, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.S), 1):
            (FIXTURES / "examples" / f"{page.stem}.{n}.txt").write_text(code)
            for node in ast.walk(ast.parse(code)):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("handful"):
                    imported += [f"{node.module}.{alias.name}" for alias in node.names]
    rows = programs.pinned("rows")
    found = {
        name: rounded(own_methods.probabilities(name, DEFAULT_MODEL, rows))
        for name in own_methods.OWN_METHODS
    }
    with scratch():
        tempered = programs.run_page("development")["Tempered"](3.0)
        classifier = handful.FewShotClassifier(calibration=tempered).fit(*rows["three classes"])
        found["Tempered"] = rounded(classifier.predict_proba(rows["queries"]))
    with scratch():
        programs.run_page("bench")
        arms = json.loads(Path("bench-results/idaicl-table-8.json").read_bytes())["arms"]
        found["ByShare"] = [arm["predictions"] for arm in arms if arm["method"] == "by share"]
    write("own-methods", found)
    return imported


def make_surface(imported):
    names = [*imported, *(f"handful.{name}" for name in [*handful._LAZY, *DESCRIBED])]
    walked = [found.name for found in pkgutil.walk_packages(handful.__path__, "handful.")]
    defined = {}
    for module in map(importlib.import_module, ["handful", *walked[1:]]):  # not __main__
        names += [f"{module.__name__}.{name}" for name in getattr(module, "__all__", ())]
        defined[module.__name__] = [
            name
            for name, thing in vars(module).items()
            if not name.startswith("_")
            and (inspect.isclass(thing) or inspect.isfunction(inspect.unwrap(thing)))
            and thing.__module__ == module.__name__
        ]
    app = create_app(handful.FewShotClassifier.load(FIXTURES / "classifiers" / "default"))
    routes, body = {}, {"inputs": programs.pinned("rows")["queries"]}
    with TestClient(app) as client:
        for route in app.routes:
            for method in sorted(getattr(route, "methods", ())):
                reply = client.request(method, route.path, json=body if method == "POST" else None)
                assert reply.status_code == 200
                own = route.include_in_schema
                routes[f"{method} {route.path}"] = reply.json() if own else None
    experiments = [line.split()[0] for line in programs.handful("bench list").stdout.splitlines()]
    found = {
        "names": {name: surface.describe(surface.find(name)) for name in sorted(set(names))},
        "modules": defined,
        "commands": surface.commands(main),
        "experiments": experiments,
        "routes": routes,
    }
    write("surface", found)


def run_until_killed(command, cls, method, calls):
    """Run a command in a process that gets SIGKILL after so many calls of a method."""

    def run():
        real, counter = getattr(cls, method), count(1)

        def then_die(*arguments):
            result = real(*arguments)
            if next(counter) == calls:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        setattr(cls, method, then_die)
        programs.handful(command)

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


def make_jobs():
    jobs = {}
    for name, (command, chunks) in JOBS.items():
        folder = FIXTURES / "jobs" / name
        with scratch():
            programs.copy_inputs()
            run_until_killed(command, Checkpoint, "add", chunks)
            shutil.copytree("out.csv.unfinished", folder / "out.csv.unfinished")
            [resuming] = re.findall(r"Resuming: \d+ of \d+", programs.handful(command).stderr)
            assert "Resuming" not in programs.handful(command).stderr
            shutil.copy("out.csv", folder / "unbroken.csv")
        jobs[name] = {"command": command, "message": resuming}
    write("jobs", jobs)


def make_bench():
    (folder := FIXTURES / "bench").mkdir()
    with scratch():
        programs.copy_inputs()
        run_until_killed(f"{BENCH} --cache cache", Journal, "outcome", 4)
        shutil.copy("bench-results/iccd-table-2.unfinished", folder)
        programs.handful(f"{BENCH} --cache empty -o unbroken")
        shutil.copy("unbroken/iccd-table-2.json", folder)
    write("bench", {"command": BENCH})


if __name__ == "__main__":
    release = Path(sys.argv[1]).resolve()
    assert Path(handful.__file__).is_relative_to(release), "Put the release's src on PYTHONPATH."
    shutil.rmtree(FIXTURES, ignore_errors=True)
    make_models()
    make_rows()
    with scratch() as cache, tiny_hub(cache):
        make_classifiers()
        make_surface(make_examples(release))
        make_jobs()
        make_bench()
