"""`handful teach`: teach, check and label in the browser."""

import os
import secrets
import sys
import threading
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from handful.cli.console import say, show
from handful.cli.headings import CommandWithHeadings, Heading
from handful.cli.options import FLAGS, classifier_options
from handful.cli.table_options import TABLE, column_options, layout_options
from handful.server.port import Port

if TYPE_CHECKING:
    from handful.teach import Session

# The prompt shows no examples, and the classes' own names are its words.
NOT_FOR_TEACHING = ("label_words", "shots", "select", "scoring")
ADDRESS = "address"  # a file in the project, for a second run of the command to find the first
STOP_SECONDS = 3


@click.command(cls=CommandWithHeadings, short_help="Teach, check and label in the browser.")
@click.argument("path", metavar="INPUT", type=TABLE)
@Heading.EVERYDAY.option(
    "--examples", multiple=True, type=TABLE, help="Labelled rows to start from. May be repeated."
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

    Only you can open the page, and INPUT is never changed. The same command carries on later.
    """
    from handful.teach.project import InUse
    from handful.teach.session import Session, folder_for

    address = folder_for(path, project) / ADDRESS
    try:
        session = Session(path, project, **flags)
    except InUse:
        if not address.exists():
            raise
        say("This project is already open. Here is its page.")
        _announce(address.read_text(), no_browser)
        return
    try:
        _serve(session, number, address, no_browser)
    finally:
        address.unlink(missing_ok=True)
        has_ended = session.close(STOP_SECONDS)
    say("Stopped. Run the same command to carry on.")
    if not has_ended:
        os._exit(0)  # a download cannot be interrupted, and torch aborts if it is shut down at work


def _serve(session: "Session", number: int, address: Path, no_browser: bool) -> None:
    import uvicorn

    from handful.teach.app import create_app

    with closing(Port("127.0.0.1", number)) as port:
        secret = secrets.token_urlsafe(24)
        app = create_app(session, secret, port.socket.getsockname()[1])
        port.listen()
        url = f"{port.url}/{secret}/"
        with suppress(OSError):  # on a full disk, the page must still open and say so
            address.touch(mode=0o600)
            address.write_text(url)
        if any(answer.purpose != "example" for _, answer in session.project.log):
            say("Carrying on, with the classes and labels as you left them on the page.")
        if session.problem:
            say(f"Warning: {session.problem}")
        say(f"Your work is kept in {session.project.folder}. Ctrl-C stops the page.")
        _announce(url, no_browser)
        sys.setswitchinterval(
            0.001
        )  # so that a key press does not wait long for the model's thread
        session.work_in_background()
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


def _announce(url: str, no_browser: bool) -> None:
    show(url)
    if not no_browser:
        # A browser that was not running yet may not return until it is closed.
        opener = threading.Thread(target=webbrowser.open, args=[url], daemon=True)
        opener.start()
        opener.join(1)
