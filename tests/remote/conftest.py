import shutil
from pathlib import Path

import pytest
import real_servers
from click.testing import CliRunner
from plain import TEXTS
from stand_ins import LABELS

from handful.backends.remote import client
from handful.cli import main


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that retries would have waited."""
    waited = []
    monkeypatch.setattr(client, "sleep", waited.append)
    monkeypatch.delenv("HANDFUL_API_KEY", raising=False)
    return waited


@pytest.fixture(scope="session")
def tiny_gguf(tiny_model, tmp_path_factory):
    if not shutil.which("llama-server"):
        pytest.skip("needs llama.cpp's llama-server")
    return real_servers.write_gguf(tiny_model, tmp_path_factory.mktemp("gguf") / "tiny.gguf")


@pytest.fixture(scope="session")
def llama(tiny_gguf):
    with real_servers.llama_server(tiny_gguf, *real_servers.EXACT, *real_servers.WITH_STATE) as s:
        yield s.url


@pytest.fixture
def handful(tmp_path, monkeypatch):
    """Run a command beside examples.csv and in.csv, which has 60 rows."""
    monkeypatch.chdir(tmp_path)
    examples = (f'"{text}",{label}\n' for text, label in zip(TEXTS, LABELS, strict=True))
    Path("examples.csv").write_text("text,label\n" + "".join(examples))
    Path("in.csv").write_text(
        "id,text\n" + "".join(f'{i},"{TEXTS[i % 12]} {i}"\n' for i in range(60))
    )

    def run(*words, code=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return result

    return run
