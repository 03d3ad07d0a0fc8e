"""`handful label`: label every row of a file."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from handful.cli.console import Console, say
from handful.cli.headings import CommandWithHeadings, Heading
from handful.cli.options import FLAGS, classifier_options, fast_options
from handful.cli.table_options import TABLE, column_options, layout_options, output_options
from handful.cli.values import NEW_FILE, Number
from handful.core.errors import HandfulError
from handful.jobs.cluster import Cluster
from handful.jobs.job import CHUNK_ROWS, Dispatch
from handful.jobs.label_file import label_file
from handful.jobs.labeller import answer_here
from handful.jobs.options import OutputOptions
from handful.jobs.ray_session import LOCAL, import_ray
from handful.jobs.workspace import is_stream


@click.command(cls=CommandWithHeadings, short_help="Label every row of a file.")
@click.argument("path", metavar="INPUT", type=TABLE)
@Heading.EVERYDAY.option(
    "--examples", multiple=True, type=TABLE, help="Labelled rows. May be repeated."
)
@Heading.EVERYDAY.option(
    "--classifier",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder from `handful fit`. With --examples or --class, it is fitted again with those.",
)
@output_options
@Heading.OUTPUT.option(
    "--name",
    metavar="QUESTION",
    help="Name the new columns QUESTION and QUESTION_confidence, to ask several of one sheet.",
)
@Heading.OUTPUT.option(
    "--probabilities", is_flag=True, help="Add a column p_<label> for each class."
)
@Heading.OUTPUT.option(
    "--why", is_flag=True, help="Add the runner-up, and the nearest row that you labelled."
)
@Heading.OUTPUT.option(
    "--min-confidence",
    type=Number(0, 1),
    default=0.0,
    metavar="P",
    help="Leave rows under this confidence, from 0 to 1, unlabelled.",
)
@Heading.OUTPUT.option(
    "--label-non-answers", is_flag=True, help="Also label texts that say nothing, such as n/a or -."
)
@Heading.OUTPUT.option(
    "--review",
    type=click.IntRange(min=1),
    metavar="N",
    help="Also write the N texts that would teach most, to label and pass back as --examples.",
)
@Heading.OUTPUT.option("--review-file", type=NEW_FILE, help="[default: out.review.csv for out.csv]")
@Heading.OUTPUT.option(
    "--audit",
    type=click.IntRange(min=1),
    metavar="N",
    help="Also write N random rows, to label and pass to `handful shares`.",
)
@Heading.OUTPUT.option("--audit-file", type=NEW_FILE, help="[default: out.audit.csv for out.csv]")
@Heading.OUTPUT.option(
    "--stop-on-new",
    is_flag=True,
    help="Exit with 3 if INPUT has a topic that --classifier has not met. See out.new.csv.",
)
@fast_options(
    "For very many rows: a small model learns from a sample and answers where it is sure.",
    can_defer=True,
)
@column_options
@classifier_options(*FLAGS)
@Heading.SPEED.option(
    "--chunk-rows",
    type=click.IntRange(1, 2**31 - 1),  # the most that SQLite fetches at once
    default=CHUNK_ROWS,
    show_default=True,
    metavar="N",
    help="Texts to answer between checkpoints. The small model of --fast takes more.",
)
@Heading.SPEED.option(
    "--ray",
    is_flag=False,
    flag_value=LOCAL,
    metavar="[ADDRESS]",
    help="Run on this Ray cluster, or on a new local one.",
)
@Heading.SPEED.option(
    "--ray-workers", type=click.IntRange(min=1), metavar="N", help="[default: as many as fit]"
)
@Heading.SPEED.option(
    "--ray-gpus",
    type=Number(min=0),
    metavar="N",
    help="GPUs a worker, such as 0.5.  [default: 1 if the cluster has any]",
)
@layout_options()
@layout_options("examples")
def command(path: Path, output: str | None, **flags: Any) -> None:
    """Label every row of INPUT: CSV, TSV, JSON Lines, JSON, Parquet, a workbook, plain text, or -
    for standard input.

    The output has every row and column of INPUT, and also predicted_label and confidence.
    If a run is stopped, the same command continues it.
    """
    options = OutputOptions(**_take(flags, *(option.name for option in fields(OutputOptions))))
    if options.review_file is not None and not options.review:
        raise HandfulError("--review-file needs --review N, the number of rows to put in it.")
    if options.audit_file is not None and not options.audit:
        raise HandfulError("--audit-file needs --audit N, the number of rows to put in it.")
    runner = _runner(**_take(flags, "ray", "ray_workers", "ray_gpus"))
    try:
        with Console() as console:
            tally = label_file(
                path, output, options=options, runner=runner, listener=console, **flags
            )
    except KeyboardInterrupt:
        resumable = output and output != "-" and not is_stream(Path(output))
        say("Stopped. Run the same command to continue." if resumable else "Stopped.")
        raise SystemExit(130) from None
    if options.stop_on_new and tally.new_topics:
        raise SystemExit(3)


def _take(flags: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: flags.pop(name) for name in names}


def _runner(ray: str | None, ray_workers: int | None, ray_gpus: float | None) -> Dispatch:
    if not ray:
        if ray_workers or ray_gpus is not None:
            raise HandfulError("--ray-workers and --ray-gpus need --ray.")
        return answer_here
    import_ray(ray)  # now, so that a missing extra is reported before the classifier is fitted
    return Cluster(ray, ray_workers, ray_gpus).answer
