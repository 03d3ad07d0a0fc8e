from pathlib import Path

import pytest
from click.testing import CliRunner

from handful.cli import main

EXAMPLES = "text,label\nlate parcel,ship\nlost box,ship\npaid twice,pay\nwrong price,pay\n"


@pytest.fixture
def run(tmp_path, monkeypatch, tiny_model):
    """Run a command beside in.csv and examples.csv. One that must fail gets no model to load."""
    monkeypatch.chdir(tmp_path)
    Path("examples.csv").write_text(EXAMPLES)
    Path("in.csv").write_text("id,text\n1,where is my box\n2,a refund please\n")

    def run(command, *arguments, code=0, model=None, input=None, charset="utf-8"):
        flags = ["--model", str(model or (tmp_path if code else tiny_model))]
        if command == "generate":
            flags += ["--max-new-tokens", "2"]
        elif "--classifier" not in arguments:
            flags += ["--scoring", "direct"]
        if command in ("label", "generate") and not {"--examples", "--classifier"} & {*arguments}:
            flags += ["--examples", "examples.csv"]
        words = [command, *flags, *arguments]
        result = CliRunner(charset).invoke(main, words, input=input, catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return result

    return run
