"""`label --fast` and `fit --fast`, with tiny models under the Hub's names."""

import json
import pickle
import random
import shutil
from pathlib import Path

import pytest
import safetensors.numpy
from click.testing import CliRunner
from fastapi.testclient import TestClient
from released.hub import FIXTURES, tiny_hub

import handful
from handful import Engine, FewShotClassifier, HandfulError, StudentClassifier
from handful.backends import language
from handful.cli import main
from handful.heads.promise import Promise
from handful.jobs import fast
from handful.jobs.labeller import STUDENT, TEACHER, Labeller
from handful.saving import STUDENT as STUDENT_FILE
from handful.server import create_app
from handful.student import ENGLISH_ENCODER

SAVED = FIXTURES.parent / "student-v1"
KINDS = {
    "names": ["--class=late", "--class=broken", "--other=none"],
    "ordered": ["--class=low", "--class=mid", "--class=high", "--ordered"],
    "multi": ["--examples=sets.csv", "--multi-label"],
}
WORDS = [
    "parcel",
    "refund",
    "card",
    "late",
    "broken",
    "thanks",
    "invoice",
    "driver",
    "password",
    "price",
]


@pytest.fixture(scope="module", autouse=True)
def _tiny_hub(tmp_path_factory):
    with tiny_hub(tmp_path_factory.mktemp("hub")):
        yield


@pytest.fixture
def run(tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    Path("in.txt").write_text("".join(" ".join(rng.sample(WORDS, 4)) + "\n" for _ in range(400)))
    Path("examples.csv").write_text("text,label\nlate parcel,a\nrefund,b\n")
    Path("sets.csv").write_text("text,label\nlate parcel,a\nlate refund,a; b\nthanks,(none)\n")
    return lambda *words: CliRunner().invoke(main, [*words, f"--model={tiny_model}"])


def read(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


@pytest.fixture
def label(run):
    def label(output, *flags, classes=("--examples=examples.csv", "--calibration=contextual")):
        result = run("label", "in.txt", *classes, "-o", output, *flags)
        return read(output) if result.exit_code == 0 else [], result.stderr

    return label


def stop_at_second_chunk(monkeypatch, stage=StudentClassifier):
    answer, calls = Labeller.answer, []

    def stops_once(self, rows):
        if isinstance(self.classifier, stage):
            calls.append(rows)
            if len(calls) == 2:
                raise KeyboardInterrupt
        return answer(pickle.loads(pickle.dumps(self)), rows)  # as on a Ray worker

    monkeypatch.setattr(Labeller, "answer", stops_once)
    return calls


def test_each_row_says_who_answered(label):
    plain, _ = label("plain.jsonl")
    fast, said = label("fast.jsonl", "--fast", "--agreement=0.8")
    assert "at least 80% of labels" in said
    assert "Agreement is not accuracy" in said
    assert "changed" not in said
    by = [row["answered_by"] for row in fast]
    assert f"answered {by.count(STUDENT)} rows, and its teacher {by.count(TEACHER)} (" in said
    assert by.count(STUDENT) > 100
    same = [a["predicted_label"] == b["predicted_label"] for a, b in zip(plain, fast, strict=True)]
    assert 0.8 <= sum(same) / len(same) < 1
    for one, other in zip(plain, fast, strict=True):
        if other["answered_by"] == TEACHER:
            assert other["confidence"] == pytest.approx(one["confidence"], abs=1e-4)


def test_a_small_job_goes_to_the_language_model(label):
    rows, said = label("out.jsonl", "--fast")
    assert {row["answered_by"] for row in rows} == {TEACHER}
    assert "too few texts" in said


@pytest.mark.parametrize("stage", [FewShotClassifier, StudentClassifier])
@pytest.mark.parametrize("choice", ["--fast-defer=0.02", "--agreement=0.8"])
def test_it_resumes_in_either_stage(label, stage, choice, monkeypatch):
    flags = ("--fast", choice, "--fast-sample", "200", "--chunk-rows", "16")
    unbroken, _ = label("unbroken.jsonl", *flags)
    calls = stop_at_second_chunk(monkeypatch, stage)
    assert "Run the same command" in label("out.jsonl", *flags)[1]
    assert label("out.jsonl", *flags)[0] == unbroken
    assert calls[2] == calls[1]  # it went on from the chunk that was cut short


@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        (["--fast-sample=60", "--agreement=0.2"], [1024]),
        (["--fast-sample=60", "--fast-defer=0"], [1024]),
        (["--fast-sample=60", "--fast-defer=0.25"], [512, 512]),
        (["--fast-sample=60", "--fast-defer=0", "--chunk-rows=50"], [400, 400]),
        (["--fast-sample=60", "--chunk-rows=1027"], [1027]),
        ([], [128] * 8),  # there is no student
    ],
)
def test_a_chunk_grows_while_the_teachers_part_of_it_stays_small(label, flags, sizes, monkeypatch):
    Path("in.txt").write_text("".join(f"{WORDS[i % 10]} {i}\n" for i in range(1030)))
    answer, seen = Labeller.answer, []

    def counted(self, rows):
        seen.extend([len(rows)] * self.says_who)  # not the teacher's sample
        return answer(self, rows)

    monkeypatch.setattr(Labeller, "answer", counted)
    label("out.jsonl", "--fast", *flags)
    assert seen == [*sizes, 1030 - sum(sizes)]


def test_the_keys_of_stored_answers_never_change():
    found = fast._sample_digest(fast.FIRST_ENCODERS[0], 0.1, [b"b", b"a"])
    assert found == "872a87151867e1965e1c28101fcb565b858615b37da70f51e508c91c96147e98"


def test_a_job_of_format_2_resumes_with_its_students_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES.parent / "format-2" / "fast-job", tmp_path / "job"))
    command = "label in.csv --examples examples.csv --fast --fast-sample 50 -o out.csv"
    assert "Resuming: 64 of" in CliRunner().invoke(main, command.split()).stderr
    found, unbroken = (Path(name).read_text().splitlines() for name in ("out.csv", "unbroken.csv"))
    assert found[:65] == unbroken[:65]


def test_a_wrong_encoder_is_refused_before_the_sample_is_labelled(label, tmp_path):
    missing = str(tmp_path / "no-encoder")
    rows, said = label("out.jsonl", "--fast", "--fast-sample", "60", "--fast-encoder", missing)
    assert not rows
    assert missing in said
    assert "labels a sample" not in said


def test_editing_the_input_keeps_the_sample_and_the_answers(label, monkeypatch):
    flags = ("--fast", "--fast-sample", "60", "--fast-defer=0.02", "--chunk-rows", "16")
    unbroken, _ = label("unbroken.jsonl", *flags)
    stop_at_second_chunk(monkeypatch)
    label("out.jsonl", *flags)
    Path("in.txt").write_text("a new row\n" + Path("in.txt").read_text())
    rows, said = label("out.jsonl", *flags)
    assert "Resuming: 128 of" in said
    assert [row["answered_by"] for row in rows[1:]] == [row["answered_by"] for row in unbroken]


def test_after_an_edit_the_same_student_is_checked_again_and_its_answers_mended(label, monkeypatch):
    flags = ("--fast", "--agreement=0.8", "--chunk-rows=16")
    unbroken, _ = label("unbroken.jsonl", *flags)
    stop_at_second_chunk(monkeypatch)
    label("out.jsonl", *flags)
    Path("in.txt").write_text(Path("in.txt").read_text() + "a new row\n")
    monkeypatch.setattr(StudentClassifier, "take_lessons", pytest.fail)
    monkeypatch.setattr(Promise, "allowed", lambda *_: -1)  # the new check fails
    rows, said = label("out.jsonl", *flags)
    assert "Resuming:" in said
    assert STUDENT in {row["answered_by"] for row in unbroken[:16]}
    assert {row["answered_by"] for row in rows} == {TEACHER}


def test_a_text_that_fills_the_sheet_counts_for_all_its_rows(label):
    Path("in.txt").write_text(Path("in.txt").read_text() + "driver price\n" * 400)
    rows, _ = label("out.jsonl", "--fast", "--agreement=0.8")
    assert rows[-1]["answered_by"] == TEACHER


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_promise_holds_for_every_kind_of_classifier(run, label, kind):
    classes = [flag.removeprefix("--examples=") for flag in KINDS[kind]]
    run("fit", *classes, "--fast", "--agreement=0.7", "--unlabelled=in.txt", "-o", "saved")
    rows, said = label("out.jsonl", classes=["--classifier=saved"])
    assert "at least 70% of labels" in said
    assert STUDENT in {row["answered_by"] for row in rows}
    texts = [row["text"] for row in rows]
    student, teacher = handful.load("saved"), FewShotClassifier.load("saved")
    same = student.predict(texts) == teacher.predict(texts)
    assert same.reshape(len(texts), -1).all(axis=1).mean() >= 0.7


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_classifier_teaches_a_student(label, kind):
    flags = ("--fast", "--fast-sample=60", "--fast-defer=0.1", "--probabilities")
    rows, said = label("out.jsonl", *flags, classes=KINDS[kind])
    by_student = [row for row in rows if row["answered_by"] == STUDENT]
    assert 200 < len(by_student) < 335, said
    given, withheld = [1], [0]
    for row in by_student:
        p = {name[2:]: value for name, value in row.items() if name.startswith("p_")}
        if kind == "multi":
            for name, value in p.items():
                (given if name in row["predicted_label"] else withheld).append(value)
        else:
            assert row["predicted_label"] == max(p, key=p.get)
            assert sum(p.values()) == pytest.approx(1, abs=1e-4)
    assert max(withheld) <= min(given)  # one threshold parts them


def test_the_encoder_suits_the_language():
    def chosen(text):
        return StudentClassifier(None).encoder_for([{"text": text}]).name

    assert chosen("The parcel has not arrived, and I would like my money back.") == ENGLISH_ENCODER
    assert chosen("El paquete no ha llegado y quiero mi dinero.") == language.MULTILINGUAL


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_student_labels_and_serves_without_the_language_model(
    run, label, kind, monkeypatch
):
    classes = [flag.removeprefix("--examples=") for flag in KINDS[kind]]
    flags = ("--fast", "--fast-sample=60")
    assert run("fit", *classes, *flags, "--unlabelled=in.txt", "-o", "saved").exit_code == 0
    in_one_job, _ = label("job.jsonl", *flags, "--fast-defer=0", classes=KINDS[kind])
    monkeypatch.setattr(Engine, "__init__", pytest.fail)
    rows, said = label("out.jsonl", "--review=3", classes=["--classifier=saved"])
    assert {row["answered_by"] for row in rows} == {STUDENT}, said
    assert len(read("out.review.jsonl")) == 3
    for row, other in zip(rows, in_one_job, strict=True):
        if other["answered_by"] == STUDENT:
            assert row["confidence"] == pytest.approx(other["confidence"], abs=1e-3)

    served = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, _: served.append(server.config.app))
    assert run("serve", "--classifier=saved", "--port=0").exit_code == 0
    reply = TestClient(served[0]).post("/predict", json={"inputs": [rows[5]["text"]]})
    [answer] = reply.json()["predictions"]
    assert answer["label"] == rows[5]["predicted_label"]
    assert answer["confidence"] == pytest.approx(rows[5]["confidence"], abs=1e-4)


def test_a_saved_student_keeps_the_users_labels_resumes_and_goes_with_its_teacher(
    run, label, monkeypatch
):
    fit, saved = ("fit", "examples.csv", "--scoring=direct", "-o", "saved"), ["--classifier=saved"]
    run(*fit, "--fast", "--fast-sample=60", "--unlabelled=in.txt")
    Path("in.txt").write_text("Refund\n" + Path("in.txt").read_text())
    stop_at_second_chunk(monkeypatch)
    label("out.jsonl", classes=saved)
    rows, said = label("out.jsonl", "--fast", classes=saved)
    assert "Resuming: 128 of" in said
    assert (rows[0]["predicted_label"], rows[0]["label_source"]) == ("b", "person")
    rows, _ = label("new.jsonl", "--fast", "--fast-sample=50", classes=saved)
    assert {row["answered_by"] for row in rows} == {STUDENT, TEACHER}
    student = Path("saved", STUDENT_FILE).read_bytes()
    run(*fit, "--seed=1")
    assert not Path("saved", STUDENT_FILE).exists()
    Path("saved", STUDENT_FILE).write_bytes(student)  # as if it was stopped before the removal
    assert isinstance(handful.load("saved"), FewShotClassifier)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--fast"], "--unlabelled FILE"),
        (["--fast-sample=60"], "need --fast"),
        (["--fast", "--unlabelled=examples.csv"], "at least 10 different texts"),
        (["--fast", "--unlabelled=in.txt", "--fast-encoder=./missing"], "missing"),
    ],
)
def test_fit_refuses_mistakes_before_the_language_model_loads(run, flags, message, monkeypatch):
    monkeypatch.setattr(Engine, "__init__", pytest.fail)
    result = run("fit", "examples.csv", "-o", "saved", *flags)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not Path("saved").exists()


@pytest.fixture
def saved(tmp_path):
    folder = shutil.copytree(FIXTURES / "classifiers" / "direct", tmp_path / "saved")
    shutil.copy(SAVED / STUDENT_FILE, folder)
    return folder


@pytest.mark.filterwarnings("error::handful.HandfulWarning")
def test_a_student_saved_in_format_1_gives_the_same_answers(saved):
    expected = json.loads((SAVED / "expected.json").read_text(encoding="utf-8"))
    client = TestClient(create_app(handful.load(saved)))
    found = client.post("/predict", json={"inputs": list(expected)}).json()["predictions"]
    for answer, probabilities in zip(found, expected.values(), strict=True):
        assert list(answer["probabilities"].values()) == pytest.approx(probabilities, abs=1e-4)
    assert FewShotClassifier.load(saved).classes_.tolist() == list(found[0]["probabilities"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content[:-50], "Cannot read the student"),
        (lambda content: content[:-1] + b"\x01", "arrays have been changed"),
        (lambda content: content.replace(b"single", b"singlE"), "description has been changed"),
        (lambda content: content.replace(b'version\\": 1', b'version\\": 9'), "Upgrade handful"),
        (lambda _: safetensors.numpy.save({}), "Cannot read the student"),
    ],
)
def test_a_damaged_or_newer_student_is_refused(saved, change, message):
    path = saved / STUDENT_FILE
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(HandfulError, match=message):
        handful.load(saved)
