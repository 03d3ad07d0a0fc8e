import pytest
from released.hub import FIXTURES, tiny_hub

from handful import Engine


@pytest.fixture(scope="module", autouse=True)
def _tiny_hub(tmp_path_factory):
    with tiny_hub(tmp_path_factory.mktemp("hub")):
        yield


@pytest.fixture(autouse=True)
def _empty_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def pinned_engine():
    return Engine(FIXTURES / "model", device="cpu")
