"""Proposing classes for a table, as a file to edit and pass to `--classes`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handful.core import atomic
from handful.core.errors import counted
from handful.core.listener import QUIET, Listener
from handful.jobs.job import AnswerFields, InputRows
from handful.jobs.options import FileStyle
from handful.jobs.paths import PathLike, output_path
from handful.jobs.side_files import write_guarded
from handful.jobs.sources import Columns, read_table, text_fields
from handful.jobs.workspace import free_path, is_stream, most_private, open_workspace
from handful.tables import Column, Layout, output_format
from handful.tables.columns import require_somewhere
from handful.tables.formats import writer_for
from handful.tables.formulas import DELIMITED

if TYPE_CHECKING:
    from handful.discovery.codebook import Discovery

COLUMNS = {"name": str, "description": str, "rows": int, "key words": str, "quotes": str}


def discover_file(
    source: tuple[Path, Layout],
    output: PathLike | None,
    count: int | None,
    columns: Columns,
    options: Mapping[str, Any],
    style: FileStyle = FileStyle(),
    listener: Listener = QUIET,
) -> "Discovery":
    """`options` are those of `discover`. A file that `output` replaces is kept under a new name."""
    target = output_path(output, [source[0]], keeps_copy=True)
    table = read_table(*source, columns, listener)
    require_somewhere([table], columns.text, "--text-column")
    rows = InputRows(table, AnswerFields.of(text_fields(table, columns, listener)))
    format = output_format(target, style.format, "csv")
    form = {"delimiter": style.delimiter, "bom": style.bom, "to_stdout": is_stream(target)}
    writer = writer_for(table, format, **form)  # type: ignore[arg-type]
    with open_workspace(target, source[0]) as workspace:
        from handful.discovery.codebook import discover_in  # this imports torch

        found = discover_in(rows, count, listener=listener, **options)
        lines = [
            dict(zip(COLUMNS, (*c[:3], ", ".join(c.key_words), " | ".join(c.quotes)), strict=True))
            for c in found.details
        ]
        header = {name: Column({kind}) for name, kind in COLUMNS.items()}
        with workspace.drafting(target) as draft:
            if format in DELIMITED:
                write_guarded(writer, draft, header, lines)
            else:
                writer(draft, header, lines)
            if target and target.is_file() and target.read_bytes() not in (b"", draft.read_bytes()):
                copy = free_path(target.with_stem(f"{target.stem}.previous"))
                atomic.write(copy, target.read_bytes(), most_private([target.stat()]))
                listener.say(f"The old {target} is kept as {copy}.")
    _report(found, table.count - len(table.extra_rows), listener)
    return found


def _report(found: "Discovery", rows: int, listener: Listener) -> None:
    proposed = [c for c in found.details if not c.is_given]
    width = len(f"{max(c.rows for c in found.details):,}")
    if not proposed:
        listener.say("Your classes cover every topic that was found, so none is proposed.")
    else:
        more = " more" if len(proposed) < len(found.details) else ""
        lines = (f"\n  {c.rows:>{width},}  {c.name}" for c in proposed)
        listener.say(
            f"Found {len(proposed)}{more} class{'es' * (len(proposed) > 1)}:{''.join(lines)}"
        )
    if found.is_estimate:
        listener.say("The counts of rows are estimates, from a random sample of the sheet.")
    if found.unplaced:
        listener.say(f"No class fits {counted(found.unplaced)}.")
    if silent := rows - found.answers:
        listener.say(f"Left out for saying nothing, such as 'n/a', or no text: {counted(silent)}.")
