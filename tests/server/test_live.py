"""Over real connections, all on loopback."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
import uvicorn
from click.testing import CliRunner
from plain import LABELS, TEXTS

from handful import FewShotClassifier
from handful.cli import main
from handful.server import Limits, create_app
from handful.server.batcher import BATCH_ROWS
from handful.server.port import Port

PATIENCE = 120  # seconds, only so that a fault cannot hang the tests


def connect(url, **headers):
    """One for each thread: a shared pool can close a connection in use (httpcore issue 1110)."""
    return httpx.Client(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False)


@pytest.fixture
def classifier(engine):
    return FewShotClassifier(engine, shots=4, scoring="direct").fit(TEXTS, LABELS)


@pytest.fixture
def gate(classifier, monkeypatch):
    """The model works only while `open` is set, and `rows` is all that it was given."""
    gate, real = SimpleNamespace(open=threading.Event(), rows=[]), classifier.answer
    gate.open.set()

    def held(rows):
        gate.open.wait(PATIENCE)
        gate.rows += [row["text"] for row in rows]
        return real(rows)

    monkeypatch.setattr(classifier, "answer", held)
    return gate


@pytest.fixture
def client(classifier, gate):
    app = create_app(classifier, limits=Limits(queue_rows=200, stall_seconds=1))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with closing(Port("127.0.0.1", 0)) as port, ThreadPoolExecutor(1) as pool:
        port.listen()
        pool.submit(server.run, [port.socket])
        with connect(port.url) as client:
            yield client
        gate.open.set()
        server.should_exit = True


def await_queue(client, rows):
    polls = (client.get("/health").json()["queued_rows"] for _ in range(10_000))
    assert rows in polls


def test_a_full_queue_gets_429_while_health_still_answers(client, gate):
    gate.open.clear()
    with connect(client.base_url) as other, ThreadPoolExecutor(1) as pool:
        first = pool.submit(other.post, "/predict", json={"inputs": ["a"] * 200})
        await_queue(client, 200)
        refusal = client.post("/predict", json={"inputs": ["b"]})
        gate.open.set()
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
    assert len(first.result().json()["predictions"]) == 200
    assert client.post("/predict", json={"inputs": ["b"]}).status_code == 200


def test_a_client_that_leaves_takes_its_rows_with_it(client, gate):
    gate.open.clear()
    body = json.dumps({"inputs": ["unwanted"] * 200})
    head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        connection.sendall(f"POST /predict HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        await_queue(client, 200)
    await_queue(client, 0)
    gate.open.set()
    assert client.post("/predict", json={"inputs": ["wanted"]}).status_code == 200
    assert gate.rows.count("unwanted") <= BATCH_ROWS


def half_sent(url):
    """A connection on which the server has asked for a body, and has got a part of it."""
    head = "Host: localhost\r\nContent-Type: application/json\r\nContent-Length: 99"
    connection = socket.create_connection((url.host, url.port), PATIENCE)
    connection.sendall(f"POST /predict HTTP/1.1\r\n{head}\r\nExpect: 100-continue\r\n\r\n".encode())
    assert b"100 Continue" in connection.recv(1000)
    connection.sendall(b'{"inputs": ')
    return connection


def test_a_stalled_body_gets_408_and_its_connection_is_closed(client):
    with half_sent(client.base_url) as connection, connection.makefile("rb") as reply:
        assert reply.read().startswith(b"HTTP/1.1 408")


def test_shutdown_has_a_deadline(classifier, tmp_path, monkeypatch):
    real_run, replies = uvicorn.Server.run, []

    def run(server, sockets):
        url = httpx.URL(f"http://127.0.0.1:{sockets[0].getsockname()[1]}")
        with ThreadPoolExecutor(1) as pool:
            pool.submit(real_run, server, sockets)
            with half_sent(url) as connection:
                server.should_exit = True  # as SIGTERM does
                replies.append(connection.recv(1000))

    classifier.save(tmp_path)
    monkeypatch.setattr(uvicorn.Server, "run", run)
    arguments = ["serve", "--classifier", str(tmp_path), "--port=0", "--stop-timeout=0"]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert replies[0].startswith(b"HTTP/1.1 503")
    assert "Traceback" not in result.stderr


def post_from_32_clients(url, bodies, token):
    """The replies, in order. The clients start together, each with its share of the bodies."""
    start = threading.Barrier(32, timeout=PATIENCE)

    def post(share):
        with connect(url, authorization=f"Bearer {token}") as client:
            start.wait()
            return [client.post("/predict", json=body) for body in share]

    with ThreadPoolExecutor(32) as pool:
        return list(chain.from_iterable(pool.map(post, np.array_split(bodies, 32))))


def test_the_command_serves_32_clients_and_stops_cleanly(classifier, tmp_path):
    classifier.save(tmp_path)
    texts = [f"{text}, {number}" for number in range(8) for text in TEXTS]
    command = [sys.executable, "-m", "handful", "serve", "--classifier", tmp_path, "--port=0"]
    environment = os.environ | {"HANDFUL_TOKEN": "sesame"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(filter(None, (re.search(r"http://[\d.:]+", x) for x in server.stderr)))[0]
            with connect(url) as client:
                assert client.post("/predict", json={"inputs": ["a"]}).status_code == 401
            bodies = [{"inputs": [text]} for good in texts for text in (good, "")]
            replies = post_from_32_clients(url, bodies, "sesame")
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.stderr.read(), server.wait()) == ("", 0)
    assert url.startswith("http://127.0.0.1:")
    assert [reply.status_code for reply in replies] == [200, 422] * len(texts)
    served = [list(r.json()["predictions"][0]["probabilities"].values()) for r in replies[::2]]
    assert served == pytest.approx(classifier.predict_proba(texts), abs=1e-4)


def refusal(folder, *flags, **environment):
    arguments = ["serve", "--classifier", str(folder), *flags]
    result = CliRunner(env=environment).invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 2
    return result.stderr


def test_a_port_in_use_is_found_before_the_classifier_is_read(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert "already in use" in refusal(tmp_path, f"--port={other.getsockname()[1]}")
    assert "not a saved classifier" in refusal(tmp_path, "--port=0")


def test_an_empty_token_does_not_open_the_server(tmp_path):
    assert "token is empty" in refusal(tmp_path, "--port=0", HANDFUL_TOKEN="")


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "'serve' extra" in refusal(tmp_path, "--port=0")


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from handful.cli import main\n"
        "main(['serve', '--help'], standalone_mode=False)\n"
        "assert not {'torch', 'fastapi', 'uvicorn', 'sklearn'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
