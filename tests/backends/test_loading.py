"""Why a model did not load. The Hub here is a small server of our own, on loopback."""

import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from tiny import make_tokenizer
from transformers import AutoConfig

from handful import Engine, HandfulError
from handful.backends.local import devices


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(401)
        self.send_header("X-Error-Code", "GatedRepo" if "gated" in self.path else "RepoNotFound")
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


def messages(port, names, home):
    """The Hub's address is read on import, so this takes a process of its own."""
    script = (
        "import sys, time, handful\n"
        "time.sleep = lambda seconds: None  # between retries\n"
        "for name in sys.argv[1:]:\n"
        "    try: handful.Engine(name)\n"
        "    except handful.HandfulError as error: print(error)"
    )
    env = {
        k: v for k, v in os.environ.items() if not k.startswith("HF_") and "proxy" not in k.lower()
    }
    env |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(home)}
    env |= {"HF_HUB_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, "-c", script, *names]
    return subprocess.run(command, env=env, capture_output=True, text=True).stdout.splitlines()


def test_misspelt_and_gated(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        found = messages(
            server.server_port, ["org/mispelt", "./no/such/folder", "org/gated"], tmp_path
        )
        server.shutdown()
    assert "'org/mispelt' was not found" in found[0]
    assert "was not found" in found[1]
    assert "is gated" in found[2]


def test_unreachable(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        [found] = messages(closed.getsockname()[1], ["org/model"], tmp_path)
    assert "unreachable" in found


@pytest.mark.parametrize(
    ("kind", "saved_as"),
    [
        ("bert", "BertModel"),
        ("t5", "T5Model"),
        ("bart", None),
        ("gpt2", "GPT2ForSequenceClassification"),
    ],
)
def test_not_a_causal_model(kind, saved_as, tmp_path):
    AutoConfig.for_model(kind, architectures=saved_as and [saved_as]).save_pretrained(tmp_path)
    with pytest.raises(HandfulError, match="not a causal language model"):
        Engine(tmp_path)


def test_incomplete_folders(tmp_path):
    with pytest.raises(HandfulError, match=r"no config\.json"):
        Engine(tmp_path)
    AutoConfig.for_model("gpt2").save_pretrained(tmp_path)
    make_tokenizer().save_pretrained(tmp_path)
    with pytest.raises(HandfulError, match="could not be loaded"):
        Engine(tmp_path)


@pytest.mark.parametrize(
    "options", [{"device": "abacus"}, {"device": "cuda:99"}, {"dtype": "int3"}]
)
def test_bad_device_or_dtype(options, tiny_model):
    with pytest.raises(HandfulError, match=next(iter(options.values()))):
        Engine(tiny_model, **options)


def test_several_gpus_are_filled_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _card: (1000, 2000))
    spread = devices.placement(torch.device("cuda"))
    assert spread == {"device_map": "sequential", "max_memory": {0: 800, 1: 800}}
    assert devices.placement(torch.device("cuda:1")) == {"device_map": torch.device("cuda:1")}


def test_bfloat16_takes_the_fast_path(tiny_model):
    engine = Engine(tiny_model, dtype="bfloat16")
    assert engine.packs
    assert engine.checksum == Engine(tiny_model).checksum
