"""A model chosen by a short name, and what is said about a job's cost."""

import pickle
from itertools import count

import numpy as np
import plain
import pytest
import torch
from tiny import WIDE, save_tiny

from handful import Engine, FewShotClassifier, FewShotGenerator, estimate_cost, label_file
from handful.backends import presets
from handful.backends.local import hub
from handful.backends.local.fused import support
from handful.core.listener import Listener
from handful.jobs import advice
from handful.jobs.options import Fast

pytestmark = pytest.mark.skipif(
    bool(support.int8_objection(torch.device("cpu"))), reason="int8 does not run here"
)
SETTINGS = {"calibration": "none", "device": "cpu"}


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("wide"), **WIDE)


@pytest.fixture(autouse=True)
def tiny_preset(wide, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(
        presets.PRESETS, "accurate", presets.PRESETS["accurate"]._replace(model=wide)
    )


def test_it_sets_the_chat_form_and_the_precision_and_both_are_kept(wide):
    spelled_out = FewShotClassifier(wide, chat=True, dtype="int8", **SETTINGS)
    expected = spelled_out.fit(plain.TEXTS, plain.LABELS).predict_proba(plain.QUERIES)
    engine = pickle.loads(pickle.dumps(Engine("accurate", device="cpu")))
    for model in ("accurate", engine):
        FewShotClassifier(model, **SETTINGS).fit(plain.TEXTS, plain.LABELS).save("saved")
        loaded = FewShotClassifier.load("saved", device="cpu")
        assert (loaded.chat, loaded.engine_.dtype, loaded.engine_.name) == (True, "int8", wide)
        np.testing.assert_allclose(loaded.predict_proba(plain.QUERIES), expected, atol=1e-6)
    assert "<|im_start|>" in FewShotGenerator(engine).fit(plain.TEXTS, plain.LABELS).prompts("a")[0]


def test_a_stated_precision_and_a_folder_of_that_name_come_first(tmp_path):
    assert Engine("accurate", device="cpu", dtype="float32").dtype == "float32"
    engine = Engine(save_tiny("accurate"), device="cpu")
    assert (engine.name, engine.preset) == (str(tmp_path / "accurate"), None)


def test_estimates_need_only_the_configuration(tmp_path, monkeypatch):
    from transformers import LlamaConfig

    sizes = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 24}
    config = LlamaConfig(**sizes, vocab_size=49152, tie_word_embeddings=True, dtype="bfloat16")
    config.save_pretrained("large")  # the shape of SmolLM2-1.7B, whose file has 3,422,777,952 bytes
    monkeypatch.setattr(hub, "is_downloaded", lambda _name: False)
    small, large = (
        estimate_cost("large", ["a b"], 9000, device="cpu", dtype=d) for d in (None, "float32")
    )
    assert small.download_bytes == pytest.approx(3_422_777_952, rel=1e-4)
    assert large.memory_bytes - small.memory_bytes == pytest.approx(3 * 1.81e9, rel=0.05)
    assert "in int8, needs a download of 3.4 GB, about" in str(small)
    assert str(small).endswith("to fit and label 9,000 rows.")
    longer = estimate_cost("large", ["a b " * 50], 9000, device="cpu", dtype="int8")
    assert longer.seconds > 3 * small.seconds


def said_by_a_job(tmp_path, fast=None, **settings):
    rows = "".join(f"{t}\t{label}\n" for t, label in zip(plain.TEXTS, plain.LABELS, strict=True))
    (tmp_path / "examples.tsv").write_text("text\tlabel\n" + rows)
    (tmp_path / "in.txt").write_text("\n".join(f"film {i}" for i in range(12)))
    listener, said = Listener(), []
    listener.say = said.append
    settings = SETTINGS | settings
    label_file(
        "in.txt",
        "out.csv",
        examples="examples.tsv",
        settings=settings,
        fast=fast,
        chunk_rows=2,
        listener=listener,
    )
    return said


def test_the_cost_is_stated_before_the_model_loads(tmp_path):
    said = said_by_a_job(tmp_path, model="accurate")
    [cost] = (i for i, line in enumerate(said) if "to fit and label 12 rows" in line)
    assert said[cost + 1].startswith("Model:")


def test_with_fast_the_cost_is_that_of_the_language_models_rows(tmp_path):
    said = said_by_a_job(tmp_path, Fast(sample=10, defer=0.5), model="accurate")
    assert any("to fit and label 11 rows. The other rows" in line for line in said)


@pytest.mark.parametrize(
    ("seconds_a_chunk", "dtype", "expected"),
    [(90, None, []), (120, None, [True]), (120, "int8", [False])],
)
def test_a_long_job_says_once_what_would_help(
    wide, tmp_path, monkeypatch, seconds_a_chunk, dtype, expected
):
    monkeypatch.setattr(advice, "monotonic", count(0, seconds_a_chunk).__next__)
    said = said_by_a_job(tmp_path, model=wide, dtype=dtype)
    assert [
        "--dtype int8" in line for line in said if "will take about 12 minutes" in line
    ] == expected
