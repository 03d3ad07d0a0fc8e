import csv
import random
import threading
from contextlib import ExitStack, closing

import pytest
import uvicorn

from handful.server.port import Port
from handful.teach import Session
from handful.teach.app import create_app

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
            asked.append(entry := session.to_check() if check else session.to_teach())
            session.answer(entry.key, [self.truth[entry.texts[0]]], check=check)
        return asked


@pytest.fixture
def sheet(tmp_path):
    return MadeUpSheet(tmp_path / "comments.csv", 120)


@pytest.fixture
def settings(engine, tiny_encoder):
    return {"model": engine, "calibration": f"guided:encoder={tiny_encoder}"}


@pytest.fixture
def open_session(sheet, settings):
    """Opens the sheet's project, after closing the session that had it."""
    opened = []

    def open_session(path=sheet.path, examples=(), **more):
        for session in opened:
            session.close()
        given = settings | {"classes": list(WORDS)} | more
        given = {name: value for name, value in given.items() if value is not None}
        opened[:] = [Session(path, examples=examples, settings=given)]
        return opened[0]

    yield open_session
    for session in opened:
        session.close()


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
    """Serves a session on loopback, as the command does, and returns the page's address."""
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

        yield serve
