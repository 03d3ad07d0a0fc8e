"""Kill `handful label` at random moments, and compare what it ends with to an unbroken run."""

import argparse
import random
import subprocess
import tempfile
import time
from pathlib import Path

from tiny_job import compare, prepare, write_rows


def run(command: list[str], output: Path, kill_after: float | None = None) -> float:
    """Seconds from the end of the fit, before which a run has written nothing, to its own end."""
    with subprocess.Popen([*command, "-o", output], stderr=subprocess.PIPE, text=True) as job:
        assert job.stderr is not None
        lines = []
        for line in job.stderr:
            lines.append(line)
            if line.startswith("Method:"):
                break
        start = time.perf_counter()
        try:
            lines += job.communicate(timeout=kill_after)[1]
        except subprocess.TimeoutExpired:
            job.kill()
        if job.wait() > 0:
            raise SystemExit("".join(lines))
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--kills", type=int, default=20)
    arguments = parser.parse_args()
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        command = [*prepare(folder), str(write_rows(folder / "rows.csv", arguments.rows))]
        seconds = run(command, unbroken := folder / "unbroken.jsonl")
        output, kills = folder / "killed.jsonl", 0
        while kills < arguments.kills and not output.exists():
            run(command, output, kill_after=chance.uniform(0, 2 * seconds / arguments.kills))
            kills += not output.exists()
        if not output.exists():
            run(command, output)
        print({"kills": kills} | compare(unbroken, output))


if __name__ == "__main__":
    main()
