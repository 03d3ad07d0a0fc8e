"""The project's own store."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from handful import HandfulError
from handful.teach import measuring
from handful.teach.project import FORMAT, STORE, Project

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "teach-v1", tmp_path / "project")


def labels(project):
    rows = project.consensus.rows.values()
    return [(*x.texts, x.names, x.is_check) for x in rows if not x.set_aside]


def test_format_1_opens_whole(folder):
    for _ in range(2):  # the first time migrates it
        with closing(Project(folder)) as project:
            assert labels(project) == [
                ("late parcel", ["delivery"], False),  # from a file of examples
                ("paid twice", ["money"], False),  # corrected, and its class renamed
                ("a refund, 谢谢", ["money"], False),  # its class was merged
                ("hm", None, False),
                ("hello", ["none"], True),
            ]
            assert project.setup.is_ready and project.setup.columns == ["comment"]
            assert project.setup.scheme.arguments["other"] == "none"
            assert "billing" in project.setup.prompt_classes
    with closing(Project(folder)) as project:
        project.change(scheme=project.setup.scheme.restored("praise"))
        assert project.consensus.taught[-1].texts == ("well done",)


def test_the_check_of_format_1_stays_in_the_sample(open_bare, sheet):
    shutil.copytree(FIXTURES / "teach-v1", f"{sheet.path}.handful")
    sheet.write([*sheet.truth, "hello"])
    session = open_bare(classes=None)
    assert [session.desk.locate(key).texts for key in session.desk.drawn().keys] == [("hello",)]


def test_the_sample_of_format_1_is_kept_copy_for_copy(open_bare, sheet):
    """`sample.txt` has the sample as the release that wrote the project saw it."""
    old = shutil.copytree(FIXTURES / "teach-v1-sample", Path(f"{sheet.path}.handful"))
    expected = Counter((old / "sample.txt").read_text().splitlines())
    texts = (old / "comments.csv").read_text().splitlines()[1:]

    def sample_of(texts):
        sheet.write(texts)
        desk = open_bare().desk
        return Counter(desk.locate(key).texts[0] for key in desk.drawn().keys)

    found = sample_of(texts)
    assert found == sample_of(sorted(texts)) >= expected
    assert found - expected == {"where is my parcel": 1}  # the next draw, which needs no answer
    grown = sample_of([*texts, *(f"new row {i}" for i in range(60))])
    assert 8 <= (grown - expected).total() <= 24  # new rows are drawn at the old rate, about 30%


def test_the_labelled_sheet_of_format_1_is_kept_and_can_be_updated(open_session, sheet):
    old = shutil.copytree(FIXTURES / "teach-v1-sample", Path(f"{sheet.path}.handful"))
    shutil.copy(old / "comments.csv", sheet.path)
    (old / "labelled.csv").write_text("as it was")
    with closing(sqlite3.connect(old / STORE)) as db, db:
        labelled = '{"inputs": "3fcf9e01", "counts": [["billing", 2]], "own": 1}'
        db.execute("UPDATE setup SET json = json_set(json, '$.labelled', json(?))", [labelled])
    session = open_session(classes=None)
    session.work()
    assert session.output.read_text() == "as it was" and session.worker.output_is_current() is False
    session.label_sheet()
    session.work()
    assert "predicted_label" in session.output.read_text() and session.worker.output_is_current()


def test_format_2_stays_readable(tmp_path):
    with closing(Project(shutil.copytree(FIXTURES / "teach-v2", tmp_path / "project"))) as project:
        assert labels(project) == [
            ("late parcel", ["delivery"], False),  # from a file of examples
            ("paid twice", ["billing"], False),  # both agree, and a later answer was undone
            ("refund the postage", ["delivery"], False),  # settled
            ("box and bill, 谢谢", None, True),  # in conflict
            ("hm", None, False),  # its label was removed
        ]
        [conflict] = project.consensus.conflicts
        assert conflict.votes == {"a": ["billing"], "b": ["delivery"]}
        agreement = measuring.agreement(project.consensus, project.setup.scheme)
        assert (agreement.rows, agreement.agreement.value) == (3, pytest.approx(1 / 3))
        setup = project.setup
        assert (setup.overlap, setup.keep_non_answers, setup.layout) == (
            0.5,
            True,
            {"sheet": "May"},
        )


def test_format_2_becomes_format_3_with_its_first_change(tmp_path):
    with closing(Project(shutil.copytree(FIXTURES / "teach-v2", tmp_path / "project"))) as project:
        before = labels(project)
        project.change(agreement=0.9)
    with closing(Project(tmp_path / "project")) as project:
        assert project._db.execute("PRAGMA user_version").fetchone() == (3,)
        assert labels(project) == before and project.setup.agreement == 0.9


def test_format_3_stays_readable(tmp_path):
    with closing(Project(shutil.copytree(FIXTURES / "teach-v3", tmp_path / "project"))) as project:
        assert labels(project) == [
            ("late parcel", ["delivery"], False),  # from the earlier project
            ("paid twice", ["billing > refunds"], False),  # labelled again after a split
        ]
        assert [row.texts for row in project.consensus.undivided] == [("too dear",)]
        assert project.setup.agreement == 0.95 and project.setup.earlier["labels"] == 1
        project.change(scheme=project.setup.scheme.restored("billing"))
        assert [row.names for row in project.consensus.checked] == [["billing"]]


def test_a_newer_format_is_refused(folder):
    with closing(sqlite3.connect(folder / STORE)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(HandfulError, match="Upgrade handful"):
        Project(folder)


def test_a_damaged_store_is_reported_and_left_alone(folder):
    (folder / STORE).write_bytes(b"not a database" * 100)
    with pytest.raises(HandfulError, match="damaged"):
        Project(folder)
    assert (folder / STORE).read_bytes() == b"not a database" * 100


def test_only_its_owner_can_read_a_project(open_session, sheet):
    (folder := Path(f"{sheet.path}.handful")).mkdir(0o755)
    session = open_session()
    session.label_sheet()
    session.work()
    assert session.project._db.execute("PRAGMA fullfsync").fetchone() == (1,)
    assert not list(folder.glob("*-shm"))  # which a network drive could not serve
    paths = [folder, *folder.glob("*.sqlite*"), session.output]
    assert len(paths) > 5 and not any(path.stat().st_mode & 0o077 for path in paths)


def test_a_folder_with_other_files_keeps_its_mode(tmp_path):
    (tmp_path / "notes.txt").touch()
    tmp_path.chmod(0o755)
    Project(tmp_path).close()
    assert [path.stat().st_mode & 0o777 for path in (tmp_path, tmp_path / STORE)] == [0o755, 0o600]
