"""The project's own store."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from handful import HandfulError
from handful.teach.project import STORE, Project

FIXTURE = Path(__file__).parents[1] / "fixtures" / "teach-v1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "project")


def test_format_1_stays_readable(folder):
    with closing(Project(folder)) as project:
        found = [(*x.texts, x.names, x.is_check) for x in project.labels.by_key.values()]
        assert found == [
            ("late parcel", ["delivery"], False),  # from a file of examples
            ("paid twice", ["money"], False),  # corrected, and its class renamed
            ("a refund, 谢谢", ["money"], False),  # its class was merged
            ("hm", None, False),
            ("hello", ["none"], True),
        ]
        assert project.setup.is_ready and project.setup.columns == ["comment"]
        assert project.setup.scheme.arguments["other"] == "none"
        assert "billing" in project.setup.prompt_classes
        project.change(scheme=project.setup.scheme.restored("praise"))
        assert project.labels.taught[-1].texts == ("well done",)


def test_a_newer_format_is_refused(folder):
    with closing(sqlite3.connect(folder / STORE)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(HandfulError, match="Upgrade handful"):
        Project(folder)


def test_a_damaged_store_is_reported_and_left_alone(folder):
    (folder / STORE).write_bytes(b"not a database" * 100)
    with pytest.raises(HandfulError, match="damaged"):
        Project(folder)
    assert (folder / STORE).read_bytes() == b"not a database" * 100
