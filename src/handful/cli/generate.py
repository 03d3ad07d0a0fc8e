"""`handful generate`: write free text for every row of a file."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from handful.cli.console import progress, say
from handful.cli.inputs import (
    TABLE,
    Columns,
    check_paths,
    column_options,
    layout_options,
    read_table,
    text_fields,
)
from handful.cli.options import classifier_options
from handful.errors import TruncationWarning, listing
from handful.jobs import open_workspace
from handful.prompt.template import with_label_field
from handful.tables import FORMATS, Column, Fields, Layout, Table, find_fields, find_label
from handful.tables import output_format as choose_format
from handful.tables.cells import as_text
from handful.tables.columns import Row, find_column, require_somewhere
from handful.tables.names import unused

if TYPE_CHECKING:
    from handful.generation import FewShotGenerator

SHARED_FLAGS = ("model", "template", "instruction", "separator", "chat", "shots", "select")


@click.command(short_help="Write free text for every row, by contrastive decoding.")
@click.argument("path", metavar="INPUT", type=TABLE)
@click.option("--examples", required=True, type=TABLE, help="Inputs with their outputs.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The file to write.  [default: standard output]",
)
@click.option("--alpha", type=click.FloatRange(min=0), default=1.0, show_default=True)
@click.option(
    "--temperature", type=click.FloatRange(min=0), default=0.0, help="[default: 0, greedy]"
)
@click.option("--max-new-tokens", type=click.IntRange(min=1), default=64, show_default=True)
@column_options
@classifier_options(*SHARED_FLAGS, "random_state", "device", "dtype")
@layout_options()
@layout_options("examples")
def command(
    path: Path,
    examples: Path,
    output: Path | None,
    columns: Columns,
    settings: dict[str, Any],
    layout: Layout,
    examples_layout: Layout,
    **decoding: Any,
) -> None:
    """Add a column `generated` to INPUT, in the manner of the examples' outputs.

    Those are in a column named `output`, or the one that --label-column names.
    """
    output = None if str(output) == "-" else output
    check_paths([path, examples], output)
    template = settings.get("template")
    columns = columns.for_template(template and with_label_field(template))
    shown, table = read_table(examples, examples_layout, columns), read_table(path, layout, columns)
    require_somewhere([shown, table], columns.text, "--text-column")
    pairs, fields = _pairs(shown, columns), text_fields(table, columns)
    target = FORMATS[choose_format(output, None, table.format)]
    target.check(table.columns, table.count)
    name = unused("generated", table.columns)

    from handful.generation import FewShotGenerator

    generator = FewShotGenerator(**settings, **decoding).fit(*pairs)
    with open_workspace(output) as workspace, workspace.drafting(output) as draft:
        rows = _generated(generator, table, fields, name)
        target.write(draft, table.columns | {name: Column({str})}, rows)


def _pairs(table: Table, columns: Columns) -> tuple[list[Row], list[str]]:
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
    say(f"{table.name}: {len(rows):,} examples, outputs in {column!r}.")
    if skipped:
        say(f"{table.name}: skipped {table.source.unit} {listing(skipped)}, with a blank cell.")
    return rows, outputs


def _generated(
    generator: "FewShotGenerator", table: Table, fields: Fields, name: str
) -> Iterator[dict[str, Any]]:
    with progress(table.count) as bar:
        for record in table:
            row = fields.row(record)
            with warnings.catch_warnings(record=True, action="always") as caught:
                text = generator.generate([row])[0] if row else None
            if any(warning.category is TruncationWarning for warning in caught):
                say(f"{table.name}, {table.source.unit} {record.number}: cut to fit the window.")
            yield record.cells | {name: text}
            bar.update()
