"""Ray runs only in a network namespace that has nothing but loopback."""

import importlib.util
import json
import sys

import pytest
from click.testing import CliRunner
from jobs import offline
from jobs.hashing import HashLabeller, label, write_rows

from handful import HandfulError
from handful.cli import main
from handful.jobs.cluster import room, worker_size
from handful.tables import open_table

needs_ray = pytest.mark.skipif(
    not (importlib.util.find_spec("ray") and offline.can_isolate()),
    reason="needs the ray extra, unshare, ip, and the right to make namespaces",
)


def scenario(*arguments):
    command = [sys.executable, "-m", "jobs.ray_scenarios", *arguments]
    run = offline.run_isolated(*command, capture_output=True, timeout=600)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@needs_ray
def test_two_nodes_resume_a_job_and_survive_a_killed_worker(tmp_path):
    source = write_rows(tmp_path / "in.csv", 2_000, distinct=1_500)
    label(source, alone := tmp_path / "alone.csv", HashLabeller())
    seen = scenario("two-nodes", source, target := tmp_path / "out.csv")
    assert target.read_bytes() == alone.read_bytes()
    assert seen["resumed"] == 40
    assert "There is no model on this node." in seen["error"]
    assert (tmp_path / "killed").exists()
    loads = [line.split() for line in (tmp_path / "loads").read_text().splitlines()]
    processes, nodes = zip(*loads, strict=True)
    assert len(set(processes)) == len(processes) <= 3
    assert len(set(nodes)) == 2


@needs_ray
def test_a_local_ray_gives_the_same_labels_and_keeps_to_loopback(tmp_path, tiny_model):
    (examples := tmp_path / "examples.csv").write_text("text,label\nup,a\nhigh,a\ndown,b\nlow,b\n")
    source = write_rows(tmp_path / "in.csv", 300, distinct=300)
    arguments = [source, "--examples", examples, "--model", tiny_model, "--calibration", "none"]
    alone, spread = tmp_path / "alone.jsonl", tmp_path / "spread.jsonl"
    assert (
        CliRunner().invoke(main, list(map(str, ["label", *arguments, "-o", alone]))).exit_code == 0
    )
    assert scenario("local", *arguments, "-o", spread) == {
        "listening": ["127.0.0.1"],
        "attempts": 0,
    }
    for here, there in zip(open_table(alone), open_table(spread), strict=True):
        assert there.cells == pytest.approx(here.cells, abs=1e-4)


@pytest.mark.parametrize(
    ("nodes", "workers", "gpus", "size", "fitting"),
    [
        ([{"CPU": 2}], None, None, (2, 0), 1),
        ([{"CPU": 2}], 2, None, (1, 0), 2),
        ([{}, {"CPU": 16}, {"CPU": 16}], None, None, (4, 0), 8),
        ([{"CPU": 4}, {"CPU": 16, "GPU": 2}], None, None, (1, 1), 2),
        ([{"CPU": 16, "GPU": 2}], None, 0.5, (1, 0.5), 4),
        ([{"CPU": 16, "GPU": 2}], None, 0, (4, 0), 4),
    ],
)
def test_workers_are_sized_to_the_cluster(nodes, workers, gpus, size, fitting):
    assert worker_size(nodes, workers, gpus) == size
    assert room(nodes, *size) == fitting


def test_more_workers_than_fit_are_refused_rather_than_awaited():
    with pytest.raises(HandfulError, match=r"room for 2 workers .* not 3"):
        worker_size([{"CPU": 2}], 3, None)
    with pytest.raises(HandfulError, match="room for 0 workers"):
        worker_size([{"CPU": 2}], None, 1)
