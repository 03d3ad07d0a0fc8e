"""`handful teach`: teach, check and label in the browser."""

import gc
import html
import os
import secrets
import sys
import threading
import time
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import click

from handful.cli.console import say, show
from handful.cli.headings import CommandWithHeadings, Heading
from handful.cli.options import FLAGS, classifier_options
from handful.cli.table_options import TABLE, column_options, layout_options
from handful.core.errors import HandfulError
from handful.server.port import Port
from handful.tables.cells import well_formed
from handful.tables.names import plain

if TYPE_CHECKING:
    from handful.teach import Session

# The prompt shows no examples, and the classes' own names are its words.
NOT_FOR_TEACHING = ("label_words", "shots", "select", "scoring", "accept_changes")
ADDRESS = "address"  # a file in the project, for a second run of the command to find the first
STOP_SECONDS = 3
JOIN_SECONDS = 10  # that a second run waits for the first to open its page


@click.command(cls=CommandWithHeadings, short_help="Teach, check and label in the browser.")
@click.argument("path", metavar="INPUT", type=TABLE)
@Heading.EVERYDAY.option(
    "--examples", multiple=True, type=TABLE, help="Labelled rows to start from. May be repeated."
)
@Heading.EVERYDAY.option(
    "--from",
    "earlier",
    type=click.Path(exists=True, path_type=Path),
    metavar="SHEET",
    help="Start with the classes and labels of an earlier sheet, or of its project's folder.",
)
@Heading.EVERYDAY.option(
    "--coder", default="", metavar="NAME", help="Your name, where several people label."
)
@Heading.EVERYDAY.option(
    "--project",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder that keeps your work.  [default: INPUT.handful]",
)
@Heading.EVERYDAY.option(
    "--port",
    "number",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="[default: any free port]",
)
@Heading.EVERYDAY.option("--no-browser", is_flag=True, help="Only print the page's address.")
@column_options
@classifier_options(*(name for name in FLAGS if name not in NOT_FOR_TEACHING))
@layout_options()
@layout_options("examples")
def command(path: Path, project: Path | None, number: int, no_browser: bool, **flags: Any) -> None:
    """Open a page on which you name the classes of INPUT, label the rows that teach most, check
    the result, and download the labelled sheet.

    Only you can open the page, and INPUT is never changed. The same command carries on later. With
    another --coder, it opens a page for that person, even while the first is open.
    """
    from handful.teach.project import InUse, folder_for
    from handful.teach.session import Session

    folder = folder_for(path, project)
    try:
        session = Session(path, project, **flags)
    except InUse:
        if not (url := _open_page(folder, path, flags)):
            raise
        say("The project is already open, with its own classes, examples and model. Its page:")
        _announce(url, flags["coder"], None if no_browser else folder)
        return
    try:
        _serve(session, number, flags["coder"], no_browser)
    finally:
        for file in [folder / ADDRESS, *folder.glob(f"{ADDRESS}-*.html")]:
            file.unlink(missing_ok=True)
        has_ended = session.close(STOP_SECONDS)
    say("Stopped. Run the same command to carry on.")
    if not has_ended:
        os._exit(0)  # a download cannot be interrupted, and torch aborts if it is shut down at work


def _serve(session: "Session", number: int, coder: str, no_browser: bool) -> None:
    import uvicorn

    from handful.teach.app import create_app
    from handful.teach.project import private_file

    folder = session.project.folder
    with closing(Port("127.0.0.1", number)) as port:
        secret = secrets.token_urlsafe(24)
        app = create_app(session, secret, port.socket.getsockname()[1])
        port.listen()
        url = f"{port.url}/{secret}/"
        with suppress(OSError):  # on a full disk, the page must still open and say so
            private_file(folder / ADDRESS).write_text(url)
        if session.project.consensus.codings:
            say("Carrying on, with the classes and labels as you left them on the page.")
        if session.problem:
            say(f"Warning: {session.problem}")
        say(f"Your work is kept in {folder}. Ctrl-C stops the page.")
        sys.setswitchinterval(0.001)  # so that a key press waits little for the model's thread
        gc.set_threshold(200_000)  # a full collection stalls the page, and slows torch's import
        session.work_in_background()
        _announce(url, coder, None if no_browser else folder)
        config = uvicorn.Config(
            app,
            log_level="warning",
            ws="none",
            lifespan="off",
            proxy_headers=False,
            timeout_graceful_shutdown=STOP_SECONDS,
        )
        with suppress(KeyboardInterrupt):  # uvicorn raises it again once all is answered
            uvicorn.Server(config).run([port.socket])


def _open_page(folder: Path, path: Path, flags: dict[str, Any]) -> str | None:
    """The address of the page that has the project open, which must be for the same texts."""
    import httpx

    until = time.monotonic() + JOIN_SECONDS
    while True:
        with suppress(OSError, ValueError, httpx.HTTPError):
            url = (folder / ADDRESS).read_text()
            reply = httpx.get(f"{url}api/input", trust_env=False, timeout=JOIN_SECONDS)
            found = reply.raise_for_status().json()
            break
        if time.monotonic() > until:
            return None
        time.sleep(0.1)
    sheet, columns = flags["layout"].sheet, flags["columns"].text
    if found["path"] != well_formed(str(path.resolve())):
        other = found["path"]
    elif sheet and plain(sheet) != plain(found["sheet"] or sheet):
        other = f"the sheet {found['sheet']!r}"
    elif columns and {*map(plain, columns)} != {*map(plain, found["columns"] or columns)}:
        other = f"the column {' and '.join(map(repr, found['columns']))}"
    else:
        return url
    raise HandfulError(f"{folder} is open for {other}. Give this one its own --project FOLDER.")


def _announce(url: str, coder: str, folder: Path | None) -> None:
    """Print the address and, given the project's folder, open it in a browser.

    The browser gets a private file that leads there, as all users can see its command line.
    """
    from handful.teach.project import private_file

    show(url := f"{url}?{urlencode({'coder': well_formed(coder)})}" if coder else url)
    if folder is None:
        return
    with suppress(OSError):
        lead = private_file(folder / f"{ADDRESS}-{secrets.token_hex(4)}.html")
        lead.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">')
        # A browser that was not running yet may not return until it is closed.
        opener = threading.Thread(
            target=webbrowser.open, args=[lead.resolve().as_uri()], daemon=True
        )
        opener.start()
        opener.join(1)
