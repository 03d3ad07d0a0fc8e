"""`handful discover`: propose the classes of a file."""

import shlex
from pathlib import Path
from typing import Any

import click

from handful.backends import DEFAULT_MODEL
from handful.cli.console import Console, say
from handful.cli.headings import CommandWithHeadings, Heading
from handful.cli.options import FLAGS
from handful.cli.table_options import TABLE, layout_options, output_options
from handful.core.classes import check_names
from handful.core.errors import HandfulError
from handful.jobs.discover_file import discover_file
from handful.jobs.options import FileStyle
from handful.jobs.sources import Columns
from handful.tables import Layout
from handful.tables.class_list import read_class_list


@click.command(cls=CommandWithHeadings, short_help="Propose classes for the rows of a file.")
@click.argument("path", metavar="INPUT", type=TABLE)
@output_options
@Heading.EVERYDAY.option(
    "--count",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many classes to propose.  [default: as many as suit the rows]",
)
@Heading.EVERYDAY.option(
    "--text-column", multiple=True, metavar="NAME", help="The column that holds the text."
)
@FLAGS["classes"]
@FLAGS["class_file"]
@Heading.METHOD.option(
    "--model",
    help=f"Suggests the names: a Hub name, a folder, or 'none'.  [default: {DEFAULT_MODEL}]",
)
@Heading.METHOD.option(
    "--server",
    metavar="URL",
    help="Have this server's model write the names. It is sent ten texts of each class.",
)
@Heading.METHOD.option(
    "--encoder",
    metavar="MODEL",
    default="auto",
    help="The sentence encoder, which groups the rows.  [default: one for the language]",
)
@FLAGS["device"]
@FLAGS["dtype"]
@layout_options()
@layout_options("classes")
def command(
    path: Path,
    output: str | None,
    style: FileStyle,
    count: int | None,
    text_column: tuple[str, ...],
    layout: Layout,
    **flags: Any,
) -> None:
    """Group the rows of INPUT by topic, and write a name and a description for each group.

    Edit the file, and pass it to `handful label --classes`. With --class or --classes, your own
    classes stay, and only what they miss is added.
    """
    if flags["encoder"].lower() == "none":
        raise HandfulError("The sentence encoder groups the rows. Leave --encoder none out.")
    listed = _listed(*map(flags.pop, ("class_file", "classes_layout", "classes")))
    model = _model(flags.pop("model"), flags.pop("server"))
    text = tuple(dict.fromkeys(text_column))
    columns = Columns(text, fields=text if len(text) > 1 else ("text",))
    options = flags | {"classes": listed, "model": model}
    with Console() as console:
        discover_file((path, layout), output, count, columns, options, style, console)
    if output not in (None, "-"):
        named = [word for name in text for word in ("--text-column", name)]
        step = shlex.join(["handful", "label", str(path), *named, "--classes", str(output)])
        say(f"Edit the names and descriptions in {output}, then run: {step} -o labelled.csv")


def _listed(path: Path | None, layout: Layout, named: list[tuple[str, str]]) -> dict[str, str]:
    """Unlike for labelling, one class is enough."""
    classes, notes = read_class_list(path, layout) if path else ([], [])
    for note in notes:
        say(f"{path}: {note}.")
    check_names([name for name, _ in (*classes, *named)])
    return dict([*classes, *named])


def _model(name: str | None, server: str | None) -> Any:
    is_none = name is not None and name.lower() == "none"
    if server is None:
        return None if is_none else name or DEFAULT_MODEL
    if is_none:
        raise HandfulError("--server needs a language model. Leave --model none out.")
    from handful.backends.remote import RemoteModel  # this imports torch

    return RemoteModel(server, name)
