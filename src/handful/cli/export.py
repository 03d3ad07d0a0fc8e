"""`handful export`: a student for a program that has no torch."""

from pathlib import Path

import click

from handful.cli.console import Console
from handful.export.folder import export
from handful.jobs.paths import check_folder


@click.command(short_help="Write a saved student as ONNX, to run without torch.")
@click.argument(
    "saved", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write it in.",
)
def command(saved: Path, output: Path) -> None:
    """Write the student in DIR, from `handful fit --fast`, as ONNX with its tokenizer.

    `python FOLDER/predict.py` then prints a label for each line of its input. It needs only
    onnxruntime, tokenizers and numpy.
    """
    check_folder(output)
    with Console() as console:
        export(saved, output, console)
