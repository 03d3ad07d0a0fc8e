"""`handful label --ray` on two nodes, against one process, with a worker or a node killed midway.

It restarts itself in a network namespace that has only loopback, so it needs Linux.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from tiny_job import compare, prepare, write_rows

# isort: split
from jobs import offline  # on the path once tiny_job is imported

ROWS = 12_000


def kill_a_worker() -> None:
    """The namespace shows only the processes that this script has started."""
    processes = psutil.Process().children(recursive=True)
    titles = {p: " ".join(p.cmdline()) for p in processes if p.status() != psutil.STATUS_ZOMBIE}
    next(p for p, title in titles.items() if title.startswith("ray::MapWorker")).kill()


def stored_bytes(output: Path) -> int:
    """The size of the checkpoint's log, which grows with each chunk of answers."""
    log = Path(f"{output}.unfinished", "answers.sqlite-wal")
    return log.stat().st_size if log.exists() else 0


def run(command: list[str], output: Path, midway: Callable[[], object]) -> None:
    with subprocess.Popen([*command, "-o", output]) as job:
        while job.poll() is None and stored_bytes(output) < 500_000:
            time.sleep(0.05)
        if job.poll() is not None:
            raise SystemExit("The job ended before anything could be killed.")
        midway()
    if job.returncode:
        raise SystemExit(job.returncode)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, offline.two_nodes() as cluster:
        folder = Path(scratch)
        command = [*prepare(folder), str(write_rows(folder / "rows.csv", ROWS))]
        subprocess.run([*command, "-o", alone := folder / "alone.jsonl"], check=True)
        faults = {
            "worker": kill_a_worker,
            "node": lambda: cluster.remove_node(next(iter(cluster.worker_nodes)), False),
        }
        for name, fault in faults.items():
            run([*command, "--ray", cluster.address], output := folder / f"{name}.jsonl", fault)
            print({"killed": name} | compare(alone, output), flush=True)
        attempts = offline.packets_for_other_hosts()
        print({"listening on": offline.listening_hosts(), "attempts at other hosts": attempts})


if __name__ == "__main__":
    if sys.argv[1:] == ["--inside"]:
        main()
    else:
        sys.exit(offline.run_isolated(sys.executable, __file__, "--inside").returncode)
