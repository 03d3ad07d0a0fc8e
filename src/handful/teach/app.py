"""The page's routes. Each names its tab, and those that change anything reply with its state."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field
from starlette.types import ASGIApp

from handful.core.errors import HandfulError
from handful.server.telemetry import NO_TELEMETRY
from handful.tables.cells import well_formed
from handful.tables.class_list import parse_classes
from handful.teach import browsing, labelling, views
from handful.teach.asking import Step, Tab
from handful.teach.codebook import Codebook
from handful.teach.earlier import projects_beside, sheet_of
from handful.teach.guard import Guard
from handful.teach.index import Order
from handful.teach.session import Session

PAGE_ROWS = 25
STATIC = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
# Not from `mimetypes`, which on Windows may call a script plain text. Browsers then refuse it.
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


async def _session(request: Request) -> Session:
    session: Session = request.app.state.session
    return session


This = Annotated[Session, Depends(_session)]


def _tab(session: This, tab: Annotated[str, Query(min_length=1)] = "any", coder: str = "") -> Tab:
    return session.desk.tab(tab, coder)


def _scratch() -> Iterator[Path]:
    """Not in the project, whose disk may be full."""
    with tempfile.TemporaryDirectory(prefix="handful-") as folder:
        yield Path(folder)


api = APIRouter(prefix="/api")
ThisTab = Annotated[Tab, Depends(_tab)]
Scratch = Annotated[Path, Depends(_scratch)]


def create_app(session: Session, secret: str, port: int) -> ASGIApp:
    """The page at /SECRET/, for a server that listens on this port of 127.0.0.1."""
    handlers: dict[Any, Any] = dict.fromkeys([HandfulError, OSError, sqlite3.Error], _refused)
    app = FastAPI(openapi_url=None, telemetry=NO_TELEMETRY, exception_handlers=handlers)
    app.state.session = session
    app.include_router(api)
    app.get("/")(app.get("/{name}")(_static))
    return Guard(app, secret, port)


def _static(name: str = "index.html") -> Response:
    if not (path := STATIC.get(name)):
        return Response(status_code=404)
    return FileResponse(path, media_type=MEDIA_TYPES.get(path.suffix))


async def _refused(_request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": well_formed(str(error))}, 409)


@api.get("/state")
def state(session: This, tab: ThisTab) -> Response:
    return JSONResponse(views.state(session, tab))


@api.get("/about")
def about(session: This) -> Response:
    return JSONResponse(views.about(session))


@api.get("/results")
def results(session: This) -> Response:
    return JSONResponse(views.results(session))


@api.get("/team")
def team(session: This) -> Response:
    return JSONResponse(views.team(session))


@api.get("/input")
def describe_input(session: This) -> Response:
    """For a second run of the command, to tell whether this is the sheet that it was given."""
    path, layout = well_formed(str(session.file.path.resolve())), session.file.layout
    return JSONResponse(
        {"path": path, "sheet": layout.sheet, "columns": session.project.setup.columns}
    )


@api.get("/rows")
def rows(
    session: This,
    tab: ThisTab,
    words: str = "",
    name: str = "",
    among: browsing.Among = "all",
    order: Order = "unsure",
    page: Annotated[int, Query(ge=0, le=10**9)] = 0,
    afresh: bool = False,
) -> Response:
    """A tab's pages come from one search, so that a correction moves no row to another page."""
    query = browsing.Query(words, name or None, among, order)
    hidden, source = session.desk.hidden_from(tab.coder), (query, session.worker.index)
    if afresh or not (search := tab.search) or search[0] != source:
        tab.search = search = source, session.listing(query, hidden)
    count, items, unread = search[1]
    found = session.found(items(range(page * PAGE_ROWS, (page + 1) * PAGE_ROWS)))
    place = {"count": count, "unread": unread, "page": page, "page_rows": PAGE_ROWS}
    return JSONResponse(place | {"rows": views.listed(found, tab.coder, hidden)})


@api.post("/step")
def go_to(
    session: This, tab: ThisTab, step: Annotated[Step | None, Body(embed=True)] = None
) -> Response:
    session.desk.go_to(tab, step)
    return state(session, tab)


class GivenAnswer(BaseModel):
    key: str
    version: int
    classes: list[int] | None  # their ids
    step: Step | None = None


@api.post("/answer")
def answer(session: This, tab: ThisTab, given: GivenAnswer) -> Response:
    with session.project.lock:
        ids = given.classes
        names = None if ids is None else [session.scheme.name_of(i) for i in ids]
        session.desk.answer(tab, given.key, names, given.step, given.version)
    return state(session, tab)


@api.post("/undo")
def undo(session: This, tab: ThisTab) -> Response:
    session.desk.undo(tab)
    return state(session, tab)


@api.post("/redo")
def redo(session: This, tab: ThisTab) -> Response:
    session.desk.redo(tab)
    return state(session, tab)


class Edit(BaseModel):
    """Of a class. `to` is its new name, its parent, or the class to merge it into."""

    name: str = ""
    to: str = ""
    description: str = ""
    on: bool = False


EDITS: dict[str, Callable[[Codebook, Edit], Codebook]] = {
    "add": lambda book, edit: book.added(edit.name, edit.description, other=edit.on),
    "list": lambda book, edit: book.with_list(parse_classes(edit.name)),
    "change": lambda book, edit: book.changed(edit.name, edit.to, edit.description),
    "merge": lambda book, edit: book.merged(edit.name, edit.to),
    "nest": lambda book, edit: book.nested(edit.name, edit.to),
    "remove": lambda book, edit: book.without(edit.name),
    "restore": lambda book, edit: book.restored(edit.name),
    "raise": lambda book, edit: book.moved_up(edit.name),
    "several": lambda book, edit: book.with_several(edit.on),
}


@api.post("/classes/{action}")
def edit_classes(session: This, tab: ThisTab, action: Literal[*EDITS], edit: Edit) -> Response:  # type: ignore[valid-type]
    with session.project.lock:
        session.scheme = EDITS[action](session.scheme, edit)
    return state(session, tab)


class Wanted(BaseModel):
    split: str | None = None
    size: int | None = None


@api.post("/proposals")
def propose(session: This, tab: ThisTab, wanted: Wanted) -> Response:
    session.propose(wanted.split, wanted.size)
    return state(session, tab)


class Accepted(BaseModel):
    split: str | None = None
    nest: bool = False
    classes: list[tuple[str, str]]


@api.post("/proposals/accept")
def accept(session: This, tab: ThisTab, accepted: Accepted) -> Response:
    session.accept(accepted.classes, accepted.split, accepted.nest)
    return state(session, tab)


@api.post("/proposals/dismiss")
def dismiss(session: This, tab: ThisTab) -> Response:
    session.dismiss()
    return state(session, tab)


@api.post("/earlier")
def start_from(session: This, tab: ThisTab, name: Annotated[str, Body(embed=True)]) -> Response:
    """The page can name only a project that it was offered."""
    offered = projects_beside(session.file.path, session.project.folder)
    if not (folder := next((f for f in offered if sheet_of(f) == name), None)):
        raise HandfulError("There is no such project beside this sheet.")
    session.start_from(folder)
    return state(session, tab)


class Choices(BaseModel):
    """Only those that are sent are changed."""

    accurate: bool = False
    keep_non_answers: bool = False
    overlap: float = Field(0, ge=0, le=1)


@api.post("/choices")
def choose(session: This, tab: ThisTab, choices: Choices) -> Response:
    session.change(**choices.model_dump(exclude_unset=True))
    return state(session, tab)


class LayoutChoices(BaseModel):
    """Only those that are sent are changed."""

    sheet: str | None = None
    header_row: int | None = Field(None, ge=0)
    delimiter: Literal[",", ";", "\t", "|"] | None = None
    encoding: str | None = None


@api.post("/layout")
def choose_layout(session: This, tab: ThisTab, choices: LayoutChoices) -> Response:
    session.choose_layout(**choices.model_dump(exclude_unset=True))
    return state(session, tab)


@api.post("/columns")
def choose_columns(
    session: This, tab: ThisTab, names: Annotated[list[str], Body(embed=True)]
) -> Response:
    session.choose_columns(names)
    return state(session, tab)


@api.post("/start")
def start(session: This, tab: ThisTab) -> Response:
    if session.file.may_lack_header and not session.project.setup.is_ready:
        raise HandfulError("Say first whether the line in bold is the header or a row of data.")
    session.start()
    return state(session, tab)


@api.post("/retry")
def retry(session: This, tab: ThisTab) -> Response:
    session.retry()
    return state(session, tab)


@api.get("/offers")
def offers(session: This) -> Response:
    return JSONResponse(views.offers(session))


class JobChoice(BaseModel):
    wanted: bool
    agreement: float | None = None


@api.post("/labelling")
def label_sheet(session: This, tab: ThisTab, job: JobChoice) -> Response:
    session.label_sheet(job.wanted, job.agreement)
    return state(session, tab)


@api.get("/download/sheet")
def download_sheet(session: This) -> Response:
    if session.output is None:
        raise HandfulError("The sheet has not been labelled yet.")
    return _download(session, session.output)


@api.get("/download/report.{format}")
def download_report(
    session: This,
    scratch: Scratch,
    format: Literal["xlsx", "html"],
    by: Annotated[list[str], Query(default_factory=list)],
    precision: Annotated[float | None, Query(gt=0, lt=1)] = None,
) -> Response:
    session.report(path := scratch / f"report.{format}", by, precision)
    return _download(session, path)


@api.get("/download/labels")
def download_labels(session: This, scratch: Scratch, of: str | None = None) -> Response:
    table = session.file.table
    suffix = ".xlsx" if table and labelling.output_suffix(table).startswith(".xls") else ".csv"
    session.export_labels(path := scratch / f"labels{suffix}", of)
    return _download(session, path, f"{of}.{path.name}" if of else None)


@api.get("/download/classifier")
def download_classifier(session: This, scratch: Scratch) -> Response:
    session.save_classifier(folder := scratch / "classifier")
    return _download(session, Path(shutil.make_archive(str(folder), "zip", scratch, folder.name)))


def _download(session: Session, path: Path, name: str | None = None) -> Response:
    return FileResponse(path, filename=well_formed(f"{session.file.path.stem}.{name or path.name}"))
