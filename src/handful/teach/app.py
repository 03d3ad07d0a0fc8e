"""The page's routes. Each calls the session, and those that change it reply with its new state."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.types import ASGIApp

from handful.core.errors import HandfulError
from handful.server.telemetry import NO_TELEMETRY
from handful.tables.cells import well_formed
from handful.tables.class_list import split_class
from handful.teach import labelling, views
from handful.teach.guard import Guard
from handful.teach.scheme import Scheme
from handful.teach.session import Among, Session
from handful.teach.sheet import Order

PAGE_ROWS = 25


def _session(request: Request) -> Session:
    session: Session = request.app.state.session
    return session


def _scratch() -> Iterator[Path]:
    """Not in the project, whose disk may be full."""
    with tempfile.TemporaryDirectory(prefix="handful-") as folder:
        yield Path(folder)


api = APIRouter(prefix="/api")
This = Annotated[Session, Depends(_session)]
Scratch = Annotated[Path, Depends(_scratch)]
Flag = Annotated[bool, Body(embed=True)]


def create_app(session: Session, secret: str, port: int) -> ASGIApp:
    """The page at /SECRET/, for a server that listens on this port of 127.0.0.1."""
    handlers: dict[Any, Any] = {HandfulError: _refused, OSError: _refused}
    app = FastAPI(openapi_url=None, telemetry=NO_TELEMETRY, exception_handlers=handlers)
    app.state.session = session
    app.include_router(api)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return Guard(app, secret, port)


async def _refused(_request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": well_formed(str(error))}, 409)


@api.get("/state")
def state(session: This) -> Response:
    return JSONResponse(views.state(session))


@api.get("/about")
def about(session: This) -> Response:
    return JSONResponse(views.about(session))


@api.get("/results")
def results(session: This) -> Response:
    return JSONResponse(views.results(session))


@api.get("/rows")
def rows(
    session: This,
    words: str = "",
    name: str = "",
    among: Among = "all",
    order: Order = "unsure",
    page: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Response:
    wanted = range(page * PAGE_ROWS, (page + 1) * PAGE_ROWS)
    found = session.search(words, name or None, among, order, wanted)
    return JSONResponse(views.found(*found) | {"page": page, "page_rows": PAGE_ROWS})


class GivenAnswer(BaseModel):
    key: str
    names: list[str] | None
    check: bool = False


@api.post("/answer")
def answer(session: This, given: GivenAnswer) -> Response:
    session.answer(given.key, given.names, given.check)
    return state(session)


@api.post("/undo")
def undo(session: This, check: Flag) -> Response:
    session.undo(check)
    return state(session)


class Edit(BaseModel):
    """Of a class. `to` is its new name, or the class to merge it into."""

    name: str = ""
    to: str = ""
    description: str = ""
    on: bool = False


def _add_lines(scheme: Scheme, edit: Edit) -> Scheme:
    """A pasted list, with a name and perhaps a description on each line."""
    for line in filter(str.strip, edit.name.splitlines()):
        scheme = scheme.added(*split_class(line.replace("\t", "=", 1)))
    return scheme


EDITS: dict[str, Callable[[Scheme, Edit], Scheme]] = {
    "add": lambda scheme, edit: scheme.added(edit.name, edit.description, other=edit.on),
    "paste": _add_lines,
    "change": lambda scheme, edit: scheme.changed(edit.name, edit.to, edit.description),
    "merge": lambda scheme, edit: scheme.merged(edit.name, edit.to),
    "remove": lambda scheme, edit: scheme.without(edit.name),
    "restore": lambda scheme, edit: scheme.restored(edit.name),
    "raise": lambda scheme, edit: scheme.moved_up(edit.name),
    "several": lambda scheme, edit: scheme.with_several(edit.on),
}


@api.post("/classes/{action}")
def edit_classes(session: This, action: Literal[*EDITS], edit: Edit) -> Response:  # type: ignore[valid-type]
    with session.project.lock:
        session.scheme = EDITS[action](session.scheme, edit)
    return state(session)


@api.post("/columns")
def choose_columns(session: This, names: Annotated[list[str], Body(embed=True)]) -> Response:
    session.choose_columns(names)
    return state(session)


@api.post("/model")
def choose_model(session: This, accurate: Flag) -> Response:
    session.choose_model(accurate)
    return state(session)


@api.post("/start")
def start(session: This) -> Response:
    session.start()
    return state(session)


@api.post("/retry")
def retry(session: This) -> Response:
    session.retry()
    return state(session)


@api.post("/labelling")
def label_sheet(session: This, wanted: Flag) -> Response:
    session.label_sheet(wanted)
    return state(session)


@api.get("/download/sheet")
def download_sheet(session: This) -> Response:
    if session.output is None:
        raise HandfulError("The sheet has not been labelled yet.")
    return _download(session, session.output)


@api.get("/download/labels")
def download_labels(session: This, scratch: Scratch) -> Response:
    table = session.worker.table
    is_workbook = table and labelling.output_suffix(table).startswith(".xls")
    session.export_labels(path := scratch / ("labels.xlsx" if is_workbook else "labels.csv"))
    return _download(session, path)


@api.get("/download/classifier")
def download_classifier(session: This, scratch: Scratch) -> Response:
    session.save_classifier(folder := scratch / "classifier")
    return _download(session, Path(shutil.make_archive(str(folder), "zip", scratch, folder.name)))


def _download(session: Session, path: Path) -> Response:
    return FileResponse(path, filename=well_formed(f"{session.source.stem}.{path.name}"))
