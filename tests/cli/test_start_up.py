"""A command that runs no model imports none of the libraries that take seconds."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys
from handful.cli import main
try:
    main(sys.argv[1:])
except SystemExit as stop:
    print(stop.code, *{"torch", "transformers", "sklearn", "numba", "ray"} & set(sys.modules))
"""


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("--help", 0),
        ("bench list", 0),
        ("shares out.csv", 0),
        ("label out.csv --text-column text --classifier .", 2),
        ("fit out.csv -o saved --label-column missing", 2),
        ("check --random --model accurate", 2),
    ],
)
def test_no_slow_import(command, code, tmp_path):
    (tmp_path / "out.csv").write_text("text,predicted_label,confidence\na,x,0.9\nb,y,0.8\n")
    arguments = [sys.executable, "-c", SCRIPT, *command.split()]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.splitlines()[-1] == str(code)
