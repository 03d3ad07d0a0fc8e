"""Writing free text for every row of a file."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handful.core.errors import listing
from handful.core.rows import Row
from handful.jobs.listener import QUIET, Listener
from handful.jobs.sources import Columns, check_paths, read_table, text_fields
from handful.jobs.workspace import open_workspace
from handful.prompt.template import with_label_field
from handful.tables import FORMATS, Column, Fields, Layout, Table, find_fields, find_label
from handful.tables import output_format as choose_format
from handful.tables.cells import as_text
from handful.tables.columns import find_column, require_somewhere
from handful.tables.names import unused

if TYPE_CHECKING:
    from handful.generation import FewShotGenerator


def generate_file(
    source: tuple[Path, Layout],
    examples: tuple[Path, Layout],
    output: Path | None,
    columns: Columns,
    settings: Mapping[str, Any],
    listener: Listener = QUIET,
) -> None:
    """Add a column `generated`. `settings` are arguments of `FewShotGenerator`."""
    check_paths([source[0], examples[0]], output)
    template = settings.get("template")
    columns = columns.for_template(template and with_label_field(template))
    shown, table = (read_table(*file, columns, listener) for file in (examples, source))
    require_somewhere([shown, table], columns.text, "--text-column")
    pairs, fields = _pairs(shown, columns, listener), text_fields(table, columns, listener)
    target = FORMATS[choose_format(output, None, table.format)]
    target.check(table.columns, table.count)
    name = unused("generated", table.columns)

    from handful.generation import FewShotGenerator

    generator = FewShotGenerator(**settings).fit(*pairs)
    with open_workspace(output) as workspace, workspace.drafting(output) as draft:
        rows = _generated(generator, table, fields, name, listener)
        target.write(draft, table.columns | {name: Column({str})}, rows)


def _pairs(table: Table, columns: Columns, listener: Listener) -> tuple[list[Row], list[str]]:
    """Outputs are read as they stand, not tidied into classes as labels are."""
    require_somewhere([table], filter(None, [columns.label]), "--label-column")
    usual = (find_column(table, name) for name in ("output", "answer", "response"))
    column = find_label(table, columns.label or next(filter(None, usual), None), columns.text)
    fields = find_fields(table, columns.fields, columns.text, column)
    rows, outputs, skipped = [], [], []
    for record in table:
        row, output = fields.row(record), as_text(record.cells.get(column)).replace("\r\n", "\n")
        if row and output.strip():
            rows.append(row)
            outputs.append(output)
        else:
            skipped.append(record.number)
    listener.say(f"{table.name}: {len(rows):,} examples, outputs in {column!r}.")
    if skipped:
        listener.say(
            f"{table.name}: skipped {table.source.unit} {listing(skipped)}, with a blank cell."
        )
    return rows, outputs


def _generated(
    generator: "FewShotGenerator", table: Table, fields: Fields, name: str, listener: Listener
) -> Iterator[dict[str, Any]]:
    for done, record in enumerate(table, 1):
        row = fields.row(record)
        text, truncated = generator.answer([row])[0] if row else (None, False)
        if truncated:
            place = f"{table.name}, {table.source.unit} {record.number}"
            listener.say(f"{place}: cut to fit the window.")
        yield record.cells | {name: text}
        listener.progress("Writing", done, table.count)
