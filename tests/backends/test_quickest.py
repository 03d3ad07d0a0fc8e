"""The default's precision, and moving a classifier or a job between kinds of processor."""

import pickle
from contextlib import nullcontext
from functools import partial

import numpy as np
import plain
import pytest
import torch
from tiny import WIDE, save_tiny

from handful import Engine, FewShotClassifier, HandfulWarning, label_file
from handful.backends.local import int8, precisions
from handful.core.listener import Listener
from handful.core.tokens import Request
from handful.evaluation import evaluate
from handful.jobs.labeller import answer_here

pytestmark = [
    pytest.mark.skipif(int8.route() is None, reason="int8 does not run on this processor"),
    pytest.mark.filterwarnings("error::handful.HandfulWarning"),
]
SETTINGS = {"calibration": "guided:encoder=none", "device": "cpu"}
PROCESSORS = {"AVX2": int8.route()._replace(narrow=True) if int8.route() else None, "float32": None}
REQUESTS = [Request((*range(10, 90), *range(200 + i, 260, i))) for i in range(1, 9)]


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("wide"), **WIDE)


def fit(model, **settings):
    return FewShotClassifier(model, **SETTINGS | settings).fit(plain.TEXTS, plain.LABELS)


def test_the_default_takes_int8_and_the_papers_methods_do_not(wide):
    assert fit(wide).engine_.dtype == "int8"
    assert fit(wide, calibration="idaicl").engine_.dtype == "float32"
    assert fit(wide, calibration="auto", scoring="iccd").engine_.dtype == "float32"
    assert fit(wide, dtype="float32").engine_.dtype == "float32"
    assert fit(Engine(wide, device="cpu")).engine_.dtype == "float32"


def test_it_gives_way_to_float32_in_silence_and_is_saved_so(wide, tiny_model, tmp_path):
    assert fit(tiny_model).engine_.dtype == "float32"
    for name, *obstacle in (
        ("a", precisions, "MOST_NOISE", 1e-4),
        ("b", int8, "route", lambda: None),
    ):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(*obstacle)
            classifier = fit(wide)
            classifier.save(tmp_path / name)
        expected = classifier.predict_proba(plain.QUERIES)
        for copy in FewShotClassifier.load(tmp_path / name), pickle.loads(pickle.dumps(classifier)):
            assert copy.fingerprint() == classifier.fingerprint()
            np.testing.assert_allclose(copy.predict_proba(plain.QUERIES), expected, atol=1e-4)


def test_an_evaluation_keeps_the_papers_methods_exact(wide, monkeypatch):
    seen, usual = set(), FewShotClassifier.fit

    def watched(self, *arguments, **options):
        usual(self, *arguments, **options)
        seen.add((self.calibration, self.engine_.dtype))
        return self

    monkeypatch.setattr(FewShotClassifier, "fit", watched)
    examples = plain.TEXTS, plain.LABELS
    evaluate(FewShotClassifier(wide, **SETTINGS), examples, (["a film"], plain.LABELS[:1]))
    assert seen == {(SETTINGS["calibration"], "int8"), ("none", "float32"), ("idaicl", "float32")}


@pytest.mark.parametrize("processor", PROCESSORS)
def test_a_saved_classifier_answers_alike_on_another_processor(
    wide, processor, tmp_path, monkeypatch
):
    rows = [f"{a}, and {b}" for a in plain.TEXTS for b in plain.QUERIES]
    classifier = fit(wide)
    expected = classifier.predict_proba(rows)
    classifier.save(tmp_path / "saved")
    monkeypatch.setattr(int8, "route", lambda: PROCESSORS[processor])
    moved = FewShotClassifier.load(tmp_path / "saved", device="cpu")
    differences = np.abs(moved.predict_proba(rows) - expected).max(axis=1)
    assert moved.fingerprint() == classifier.fingerprint()
    assert differences.mean() < 0.02
    assert differences.max() < 0.15


@pytest.mark.parametrize("dtype", [None, "int8"])
@pytest.mark.parametrize("processor", PROCESSORS)
def test_a_job_goes_on_with_another_processor(wide, processor, dtype, tmp_path, monkeypatch):
    rows = "".join(f"{t}\t{label}\n" for t, label in zip(plain.TEXTS, plain.LABELS, strict=True))
    (tmp_path / "examples.tsv").write_text("text\tlabel\n" + rows)
    (tmp_path / "in.txt").write_text("\n".join(f"film {i}" for i in range(12)))
    settings = SETTINGS | {"model": wide, "dtype": dtype}
    files = tmp_path / "in.txt", tmp_path / "out.csv"
    run = partial(label_file, *files, examples=tmp_path / "examples.tsv", settings=settings)

    def stopping(labeller, chunks):
        yield next(answer_here(labeller, chunks))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(chunk_rows=4, runner=stopping)
    monkeypatch.setattr(int8, "route", lambda: PROCESSORS[processor])
    listener, said = Listener(), []
    listener.say = said.append
    is_refused = (processor, dtype) == ("float32", "int8")
    with pytest.warns(HandfulWarning, match="int8 is not used") if is_refused else nullcontext():
        run(listener=listener)
    assert "Resuming: 4 of 12 distinct texts are done." in said


@pytest.fixture
def arm(monkeypatch):
    """QNNPACK has kernels for x86 too, so all of ARM's route runs here but its instructions."""
    if "qnnpack" not in torch.backends.quantized.supported_engines:
        pytest.skip("this PyTorch has no QNNPACK")
    monkeypatch.setattr(int8, "on_arm", lambda: True)
    monkeypatch.setattr(int8, "route", int8.route.__wrapped__)


def test_arm_takes_int8_only_if_it_is_quicker(arm, wide, monkeypatch):
    monkeypatch.setattr(int8, "products_a_second", lambda kind: 1.0)
    assert fit(wide).engine_.dtype == "float32"
    monkeypatch.setattr(int8, "products_a_second", lambda kind: 1.0 if kind == "float32" else 2.0)
    engine = Engine(wide, device="cpu", dtype="quickest")
    together = engine.states(REQUESTS).answer
    exact = Engine(wide, device="cpu").states(REQUESTS).answer
    assert 1e-3 < precisions.noise(together, exact) < 0.1
    assert torch.equal(engine.states(REQUESTS[3:4]).answer[0], together[3])
