"""`handful export`, and the `predict.py` that it writes."""

import json
import os
import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from plain import LABELS, TEXTS
from sklearn.utils import murmurhash3_32

from handful import FewShotClassifier, MultiLabelClassifier, StudentClassifier
from handful.cli import main
from handful.export.predict import Predictor, murmur3, printed

_rng, _words = random.Random(0), [*" ".join(TEXTS).split(), "Größe", "好坏", "ΟΔΟΣ", "a_b", "?!"]
ROWS, NEW = ([" ".join(_rng.sample(_words, 5)) for _ in range(n)] for n in (120, 40))
WITHOUT_HANDFUL = """import runpy, sys
sys.modules.update(dict.fromkeys(["handful", "torch", "scipy", "sklearn", "transformers", "onnx"]))
runpy.run_path(sys.argv.pop(1), run_name="__main__")"""


def export(*words):
    return CliRunner().invoke(main, ["export", *map(str, words)])


def exported(student, folder):
    student.save(folder / "saved")
    result = export(folder / "saved", "-o", folder / "out")
    assert result.exit_code == 0, (result.output, result.exception)
    return student, folder / "out", result.stderr


@pytest.fixture(scope="module")
def plain(engine, tiny_encoder, tmp_path_factory):
    teacher = FewShotClassifier(engine, scoring="direct", calibration="batch")
    student = StudentClassifier(teacher.fit(TEXTS, LABELS, ROWS), defer=0, encoder=tiny_encoder)
    return exported(student.fit(ROWS), tmp_path_factory.mktemp("export"))


def predict(folder, content, *flags):
    command = [sys.executable, "-c", WITHOUT_HANDFUL, folder / "predict.py", *flags]
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    return subprocess.run(command, input=content, capture_output=True, env=environment)


def test_it_gives_the_students_probabilities_and_states_its_agreement(plain):
    student, folder, said = plain
    texts = [*NEW, "a", "bad film " * 3000 + "great " * 3000]
    found = [*map(Predictor(folder).probabilities, texts)]
    np.testing.assert_allclose(found, student.predict_proba(texts), atol=0.01)
    for stated in said, (folder / "README.md").read_text():
        assert f"agreement with its teacher is {student.agreement_:.1%}" in stated
    for file in folder.glob("*.*"):
        assert sys.prefix.encode() not in file.read_bytes()
        assert str(folder.parents[1]).encode() not in file.read_bytes()


def test_the_script_needs_no_torch_and_gives_a_line_for_each_line(plain):
    student, folder, _ = plain
    lines = "\r\n".join(NEW[:20]) + "\n \n" + "\r".join(NEW[20:])
    expected = student.predict(NEW).tolist()
    assert len(set(expected)) > 1
    done = predict(folder, lines.encode("utf-8-sig"))
    assert done.stdout.decode().splitlines() == [*expected[:20], "", *expected[20:]]
    refused = predict(folder, lines.encode("utf-16"))
    assert (refused.returncode, b"not UTF-8" in refused.stderr) == (2, True)


def test_pairs_several_labels_and_rows_that_it_would_pass_on(engine, tiny_encoder, tmp_path):
    def pairs(texts):
        return [{"title": text[:9], "body": text} for text in texts]

    sets = [[label, "short"] if i % 2 else [label] for i, label in enumerate(LABELS)]
    teacher = MultiLabelClassifier(engine, encoder=tiny_encoder).fit(pairs(TEXTS), sets)
    student = StudentClassifier(teacher, defer=0.3, encoder=tiny_encoder).fit(pairs(ROWS))
    _, folder, said = exported(student, tmp_path)
    assert "makes no promise" in said
    predictor, lines = Predictor(folder), [f"{text[:9]}\t{text}\n" for text in NEW]
    answers = [json.loads(printed(predictor, line, as_json=True)) for line in lines]
    chosen = map(student.labels_.chosen, student.guess(pairs(NEW)))
    assert np.mean([a["label"] == c for a, c in zip(answers, chosen, strict=True)]) >= 0.95
    assert np.mean(student.passes_on(pairs(NEW)) == [a["unsure"] for a in answers]) >= 0.95
    assert printed(predictor, lines[0], False) == ("; ".join(answers[0]["label"]) or "(none)")


def test_words_are_hashed_as_scikit_learn_hashes_them():
    rng = random.Random(0)
    for length in [*range(12)] * 20:
        term = "".join(rng.choices("ab zé好😀", k=length))
        assert murmur3(term) == murmurhash3_32(term)


def test_mistakes_are_named_and_nothing_is_overwritten(plain, tmp_path, monkeypatch):
    saved = plain[1].with_name("saved")

    def refusal(source, target=tmp_path / "out"):
        result = export(source, "-o", target)
        assert result.exit_code == 2
        return result.stderr

    alone = shutil.copytree(saved, tmp_path / "alone", ignore=shutil.ignore_patterns("student.*"))
    assert "--unlabelled SHEET --fast" in refusal(alone)
    assert "not a saved classifier" in refusal(tmp_path)
    (tmp_path / "README.md").write_text("mine")
    assert "README.md is not handful's" in refusal(saved, tmp_path)
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    assert "pip install '.[export]'" in refusal(saved)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["README.md", "alone"]
