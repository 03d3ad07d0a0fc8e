import csv
from itertools import product
from pathlib import Path

import pytest
from click.testing import CliRunner

from handful import FeatureStore
from handful.cli import main

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
FORMS = ["{}", "Hello, {}", "{}, can you help?"]
# Made up for these tests.
TOPICS = {
    "parcel": "my parcel never arrived|the parcel is a week late|where is my parcel|"
    "the courier lost my parcel|delivery of the parcel is delayed|I cannot track my parcel|"
    "the parcel went to the wrong address|still waiting for my delivery",
    "password": "I forgot my password|how do I reset my password|the password link has expired|"
    "my password is not accepted|I cannot log in with my password|send me a new password|"
    "I am locked out of my login|change the password on my account",
    "refund": "I want a refund|my refund has not been paid|when will I get my money back|"
    "please refund the second charge|the refund was too small|refund my payment|"
    "I was promised a full refund|how long does a refund take",
    "battery": "the battery drains in an hour|my battery will not charge|the battery gets hot|"
    "battery life is very short|the phone dies at half battery|I need a replacement battery|"
    "the battery is swollen|the charger does not fill the battery",
}


@pytest.fixture(scope="session")
def topics():
    return {
        name: [form.format(text) for form, text in product(FORMS, texts.split("|"))]
        for name, texts in TOPICS.items()
    }


@pytest.fixture(scope="session")
def options():
    return {"model": None, "encoder": ENCODER, "feature_store": FeatureStore()}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, code=0):
        if "--classifier" not in words:
            words += ("--encoder", ENCODER, *([] if "--server" in words else ["--model", "none"]))
            words += ("--entailment", "none") if words[0] == "label" else ()
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return result.stderr

    return run


@pytest.fixture
def write():
    def write(name, rows, header=("text",)):
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows([header, *([r] if isinstance(r, str) else r for r in rows)])

    return write


@pytest.fixture
def read():
    return lambda name: list(csv.DictReader(Path(name).read_text().splitlines()))
