"""`handful teach` as a real process. Its model will not load, as these tests need none."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
from click.testing import CliRunner

from handful.cli import main


@contextmanager
def running(*arguments):
    command = [sys.executable, "-m", "handful", "teach", "--no-browser", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def first_state(address):
    for _ in range(600):
        if (state := httpx.get(f"{address}api/state").json())["teach"]["row"]:
            return state
        time.sleep(0.05)
    raise AssertionError(state)


def test_the_same_command_carries_on_after_a_kill(sheet, tmp_path):
    arguments = [str(sheet.path), "--class", "a=first", "--other", "b", "--model", str(tmp_path)]
    with running(*arguments) as (_, address):
        assert address.startswith("http://127.0.0.1:")
        again = CliRunner().invoke(main, ["teach", "--no-browser", *arguments])
        assert (again.exit_code, again.stdout.strip()) == (0, address)
        state = first_state(address)
        for name in "aab":
            answer = {"key": state["teach"]["row"]["key"], "names": [name]}
            state = httpx.post(f"{address}api/answer", json=answer).json()
    with running(*arguments) as (process, new_address):
        assert new_address.split("/")[3] != address.split("/")[3]
        resumed = first_state(new_address)
        assert [c["count"] for c in resumed["classes"]["used"]] == [2, 1]
        assert resumed["teach"]["row"] == state["teach"]["row"]
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_a_mistake_in_the_command_starts_nothing(sheet):
    result = CliRunner().invoke(main, ["teach", str(sheet.path), "--text-column", "body"])
    assert result.exit_code == 2 and "'body' names no column" in result.stderr
