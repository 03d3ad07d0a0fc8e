import csv
import random
import shutil
import threading
from contextlib import ExitStack, closing
from functools import partial

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from handful.server.port import Port
from handful.tables import Layout
from handful.teach import Session
from handful.teach.app import create_app
from handful.teach.worker import Worker

PATIENCE = 120_000  # milliseconds. Only a failure waits so long, and a busy machine can take 30 s.
expect.set_options(timeout=PATIENCE)

WORDS = {
    "billing": ["invoice", "refund", "charged", "price", "payment"],
    "delivery": ["parcel", "late", "courier", "box", "shipping"],
    "account": ["password", "login", "profile", "locked", "email"],
}


class MadeUpSheet:
    """A file whose rows each use the words of one class. `truth` has each text's class."""

    def __init__(self, path, rows):
        rng, self.path, self.truth = random.Random(0), path, {}
        for number in range(rows):
            name = rng.choices(list(WORDS), [5, 3, 2])[0]
            self.truth[f"{' '.join(rng.choices(WORDS[name], k=4))} no {number}"] = name
        self.write(self.truth)

    def write(self, texts):
        with self.path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "comment"), *enumerate(texts)])

    def answer(self, session, rows, check=False):
        """Give the right label to so many of the rows that are asked, and return them."""
        asked = []
        for _ in range(rows):
            asked.append(item := session.to_check() if check else session.to_teach())
            session.answer(item.key, [self.truth[item.texts[0]]], check=check)
        return asked


@pytest.fixture
def sheet(tmp_path):
    return MadeUpSheet(tmp_path / "comments.csv", 120)


@pytest.fixture
def settings(engine, tiny_encoder):
    return {"model": engine, "calibration": f"guided:encoder={tiny_encoder}"}


@pytest.fixture
def open_project(sheet, monkeypatch):
    """Opens the sheet's project, after closing the session that had it.

    It asks for `monkeypatch` so that patches outlast the session's thread.
    """
    opened = []

    def open_project(path=sheet.path, examples=(), coder="", layout=Layout(), without=(), **more):
        for session in opened:
            session.close()
        given = {"classes": list(WORDS)} | more
        given = {name: value for name, value in given.items() if value is not None}
        given |= dict.fromkeys(without)
        opened[:] = [Session(path, examples=examples, coder=coder, layout=layout, settings=given)]
        return opened[0]

    yield open_project
    for session in opened:
        session.close()


@pytest.fixture
def open_session(open_project, settings):
    """With tiny models."""
    return partial(open_project, **settings)


@pytest.fixture
def open_quick(open_project, tiny_encoder):
    """With a tiny encoder alone."""
    models = {"encoder": tiny_encoder, "dtype": "float32", "without": ["model", "entailment"]}
    return partial(open_project, **models)


@pytest.fixture
def open_bare(open_project, monkeypatch):
    """With the sheet indexed, and no model, for tests of what people do."""
    monkeypatch.setattr(Worker, "_teach", lambda *_: False)
    monkeypatch.setattr(Worker, "_estimate", lambda *_: False)

    def open_bare(*arguments, **more):
        (session := open_project(*arguments, **more)).worker.step()
        return session

    return open_bare


@pytest.fixture
def prompts_read(engine, monkeypatch):
    """Every prompt that the language model is given, as text."""
    prompts, states = [], engine.states

    def noting(requests, *more):
        prompts.extend(engine.tokenizer.decode(request.prompt) for request in requests)
        return states(requests, *more)

    monkeypatch.setattr(engine, "states", noting)
    return prompts


@pytest.fixture
def serve():
    """Serves a session on loopback, as the command does, and returns the page's address.

    `serve.stop()` ends the servers.
    """
    with ExitStack() as stack:

        def serve(session):
            port = stack.enter_context(closing(Port("127.0.0.1", 0)))
            port.listen()
            app = create_app(session, "secret", port.socket.getsockname()[1])
            server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off"))
            thread = threading.Thread(target=server.run, args=[[port.socket]])
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return f"{port.url}/secret/"

        serve.stop = stack.close
        yield serve


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        quiet = ["--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def visit(browser, open_project, serve):
    """Opens a tab on a session. No tab may have an error, or ask another site for anything."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 660}), []
    context.set_default_timeout(PATIENCE)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    context.on("request", lambda r: "http://127.0.0.1:" in r.url or faults.append(r.url))
    addresses = {}

    def visit(session, step=""):
        if session not in addresses:
            addresses[session] = serve(session)
            session.work_in_background()
        page = context.new_page()
        page.goto(addresses[session] + step)
        return page

    yield visit
    context.close()
    assert not faults
