"""`handful bench`: rerun the tables and figures of the ICCD and IDAICL papers."""

import os
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from handful.bench.tasks import TASKS, is_own
from handful.cli.console import Console, say, show
from handful.cli.options import FLAGS, check_server_flags, classifier_options
from handful.cli.table_options import column_options, layout_options
from handful.core.errors import HandfulError, require
from handful.jobs.sources import Columns
from handful.tables import Layout

if TYPE_CHECKING:
    from handful.bench.experiment import Experiment

COUNT = click.IntRange(min=1)
FOLDER = click.Path(file_okay=False, path_type=Path)


@click.group(short_help="Rerun the tables and figures of the ICCD and IDAICL papers.")
def command() -> None:
    """Rerun the tables and figures of the ICCD and IDAICL papers, or compare a new method."""


@command.command("list")
def list_experiments() -> None:
    """Name every experiment."""
    from handful.bench.experiments import EXPERIMENTS

    for name, experiment in EXPERIMENTS.items():
        click.echo(f"{name:<18}{experiment.title}")


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "handful")


@command.command(short_help="Run one experiment, and write its JSON, Markdown and plots.")
@click.argument("experiment")
@click.option("--model", "models", multiple=True, help="Hub name or folder. Repeat it for more.")
@FLAGS["server"]
@FLAGS["concurrency"]
@click.option(
    "--task",
    "tasks",
    multiple=True,
    help=f"Repeat it for more: {', '.join(TASKS)}. Or the path of your own table, or of a folder "
    "with a train and a test table.",
)
@click.option("--shots", type=click.IntRange(min=0), multiple=True, help="Repeat it for more.")
@click.option("--rows", type=COUNT, help="Use only the first test rows of each task.")
@click.option("--seeds", type=COUNT, help="How many seeds, counted from 0.")
@click.option("--pool", type=COUNT, help="Use only the first training rows of each task.")
@click.option(
    "--rows-per-context",
    type=COUNT,
    help="Let so many test rows share each random context, which is far faster.  [default: 1]",
)
@click.option(
    "--unlabelled",
    type=click.Choice(["train", "test"]),
    help="The rows that a calibration learns from, without their labels.  [default: train]",
)
@click.option("--method", "methods", multiple=True, help="Keep only the methods so named.")
@click.option("--condition", "conditions", multiple=True, help="Keep only these conditions.")
@click.option(
    "--add",
    multiple=True,
    metavar="'AXIS=METHOD ...'",
    help="Compare one more method, such as 'scoring=iccd calibration=batch', or a class of your "
    "own, such as my_methods:ByShare.",
)
@click.option(
    "--option",
    "options",
    multiple=True,
    metavar="NAME:OPTION=VALUE",
    help="Set a method's options wherever it appears, such as idaicl:sample=64.",
)
@click.option("--metaicl", metavar="MODEL", help="What `handful metaicl` made from --model.")
@click.option("--name", help="The stem of the files written.  [default: the experiment's name]")
@click.option(
    "--data",
    type=FOLDER,
    help="Holds TASK/train.jsonl and TASK/test.jsonl.  [default: the Hugging Face Hub]",
)
@click.option("-o", "--output", type=FOLDER, default="bench-results", show_default=True)
@click.option(
    "--cache",
    type=FOLDER,
    default=_default_cache,
    help="Where the model's outputs are kept.  [default: ~/.cache/handful]",
)
@classifier_options("device", "dtype", "template")
@column_options
@layout_options()
def run(
    experiment: str,
    name: str | None,
    data: Path | None,
    output: Path,
    cache: Path,
    server: str | None,
    concurrency: int | None,
    columns: Columns,
    layout: Layout,
    settings: dict[str, Any],
    **changes: Any,
) -> None:
    """Run EXPERIMENT, with the paper's settings wherever no flag says otherwise.

    `handful bench list` names the experiments. If a run is stopped, the same command continues it.
    """
    require("matplotlib", "bench")  # now, and not after hours of work
    check_server_flags(server, concurrency, settings)
    if "template" in settings and not any(map(is_own, changes["tasks"])):
        raise HandfulError("--template is for a --task of your own. The papers' have their own.")
    from handful.backends.remote import RemoteModel
    from handful.bench.output import run_to_folder
    from handful.bench.own_task import OwnTasks
    from handful.bench.runner import Runner

    if server is not None and not changes["models"]:
        changes["models"] = (RemoteModel(server).name,)
    chosen = _experiment(experiment, **changes)
    with Console() as console:
        own = OwnTasks(settings.pop("template", None), columns, layout, console)
        settings |= {"server": server, "concurrency": concurrency, "own": own}
        runner = Runner(data, cache / "states.sqlite", **settings)
        progress = partial(console.progress, "Running", unit="classifiers")
        written = run_to_folder(runner, chosen, output, name, _repeatable_command(), progress)
    show(written[1].read_text(encoding="utf-8"), end="")
    say(f"Ran {runner.tokens_run:,} new tokens. Wrote {', '.join(map(str, written))}.")


@command.command(short_help="Set a folder of results beside the papers' claims.")
@click.argument("results", type=FOLDER)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A Markdown file, with its plots in figures/ beside it.  [default: standard output]",
)
def report(results: Path, output: Path | None) -> None:
    """Judge each claim of the two papers by the runs in the folder RESULTS."""
    from handful.bench import reproduction

    if output is None:
        show(reproduction.page(results), end="")
    else:
        reproduction.write(results, output)
        say(f"Wrote {output}.")


def _experiment(
    name: str,
    methods: tuple[str, ...],
    conditions: tuple[str, ...],
    add: tuple[str, ...],
    options: tuple[str, ...],
    **changes: Any,
) -> "Experiment":
    from handful.bench.experiments import experiment
    from handful.bench.own_method import parse_added

    chosen = experiment(name).keeping(methods, conditions)
    for added in add:
        title, axes = parse_added(added)
        chosen = chosen.adding(title, **axes)
    for setting, value in changes.items():
        given: Any = tuple(dict.fromkeys(value)) if isinstance(value, tuple) else value
        chosen = replace(chosen, **{setting: given}) if given else chosen
    return replace(chosen, options=chosen.options + options)


def _repeatable_command() -> str:
    """The command as someone else would repeat it, without this machine's paths."""
    from handful.bench.provenance import public_name

    context = click.get_current_context()
    given: dict[str, Any] = context.params | {"output": None, "cache": None}
    given["data"] = given["data"] and "DIR"
    given["server"] = given["server"] and "URL"
    given["tasks"] = tuple(
        Path(task).resolve().name if is_own(task) else task for task in given["tasks"]
    )
    given["models"] = tuple(map(public_name, given["models"]))
    given["metaicl"] = given["metaicl"] and public_name(given["metaicl"])
    words = ["handful", "bench", "run", given.pop("experiment")]
    for flag in context.command.params:
        values = given.get(flag.name or "")
        for value in values if isinstance(values, tuple) else filter(None, [values]):
            words += [flag.opts[-1]] if value is True else [flag.opts[-1], str(value)]
    return shlex.join(words)
