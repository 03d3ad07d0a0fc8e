"""The flags that describe a classifier, shared by every command that fits one."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from handful.backends import DEFAULT_MODEL
from handful.cli.console import say
from handful.cli.headings import Heading
from handful.cli.table_options import Command, layout_options
from handful.cli.values import Number
from handful.core.classes import check_names, described
from handful.core.errors import HandfulError, listing
from handful.heads import AGREEMENT, SAMPLE
from handful.jobs.options import Fast
from handful.papers.registry import METHODS
from handful.tables import Layout
from handful.tables.class_list import read_class_list, split_class


def _unescape(_ctx: click.Context, _param: click.Parameter, text: str | None) -> str | None:
    """A shell makes a real newline hard to type, so take `\\n` for one."""
    return text and text.replace("\\n", "\n").replace("\\t", "\t")


def _none(_ctx: click.Context, _param: click.Parameter, name: str | None) -> str | None:
    return None if name and name.lower() == "none" else name


def _pairs(_ctx: click.Context, _param: click.Parameter, pairs: tuple[str, ...]) -> Any:
    if any("=" not in pair for pair in pairs):
        raise click.BadParameter("write it as LABEL=WORD, such as neg=negative")
    words: dict[str, str] = {}
    for label, word in (pair.split("=", 1) for pair in pairs):
        if words.setdefault(label, word) != word:
            raise click.BadParameter(f"{label!r} is given two words. Keep one.")
    return words or None


def _axis(name: str, question: str) -> Callable[..., Any]:
    names = ", ".join(METHODS[name])
    return Heading.METHOD.option(
        f"--{name}",
        metavar="NAME[:OPTION=VALUE,...]",
        help=f"{question}: auto (default), {names}.",
    )


# Keyed by the setting that each flag gives, which is mostly an argument of FewShotClassifier.
FLAGS: dict[str, Callable[..., Any]] = {
    "classes": Heading.EVERYDAY.option(
        "--class",
        "classes",
        multiple=True,
        metavar="NAME[=DESCRIPTION]",
        callback=lambda _ctx, _param, given: list(map(split_class, given)),
        help="A class. Repeat it for each. With classes named, examples are optional.",
    ),
    "class_file": Heading.EVERYDAY.option(
        "--classes",
        "class_file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A table of the classes' names and descriptions.",
    ),
    "other": Heading.CLASSES.option(
        "--other", metavar="NAME", help="One more class, for rows that fit none of the others."
    ),
    "ordered": Heading.CLASSES.option(
        "--ordered", is_flag=True, help="The classes run from lowest to highest, as they are named."
    ),
    "multi_label": Heading.CLASSES.option(
        "--multi-label", is_flag=True, help="A row may have several labels, or none."
    ),
    "model": Heading.EVERYDAY.option(
        "--model",
        callback=_none,
        help="Hub name or folder, 'accurate' for a larger model, or 'none' to do without.  "
        f"[default: {DEFAULT_MODEL}]",
    ),
    "encoder": Heading.METHOD.option(
        "--encoder",
        metavar="MODEL",
        callback=_none,
        help="The sentence encoder, or 'none' to do without.  [default: one for the language]",
    ),
    "entailment": Heading.METHOD.option(
        "--entailment",
        metavar="MODEL",
        callback=_none,
        help="The entailment model, or 'none' to do without.  [default: one for the language]",
    ),
    "clean": Heading.METHOD.option(
        "--clean/--no-clean",
        default=None,
        help="Read texts without markup, quoted mail and signatures.  "
        "[default: on, unless you name a paper's method]",
    ),
    "server": Heading.EVERYDAY.option(
        "--server",
        metavar="URL",
        help="Use the model on this llama.cpp, Ollama, vLLM, SGLang or OpenAI-style server. "
        "If it has several, name one with --model.",
    ),
    "concurrency": Heading.SPEED.option(
        "--server-concurrency",
        "concurrency",
        type=click.IntRange(1, 256),
        metavar="N",
        help="The most requests to it at once.  [default: 1 to 8, by its kind]",
    ),
    "template": Heading.PROMPT.option(
        "--template",
        callback=_unescape,
        help=r"One example, with column names as fields: 'Review: {text}\nSentiment: {label}'.",
    ),
    "label_words": Heading.PROMPT.option(
        "--label-word",
        "label_words",
        multiple=True,
        metavar="LABEL=WORD",
        callback=_pairs,
        help="What the prompt calls a label. Repeat it for each.",
    ),
    "instruction": Heading.PROMPT.option(
        "--instruction", callback=_unescape, help="Text that opens the prompt."
    ),
    "separator": Heading.PROMPT.option(
        "--separator", callback=_unescape, help=r"Text between demonstrations.  [default: \n]"
    ),
    "chat": Heading.PROMPT.option("--chat", is_flag=True, help="Use the model's chat template."),
    "shots": Heading.PROMPT.option(
        "--shots", type=click.IntRange(min=0), help="Demonstrations a prompt.  [default: 16]"
    ),
    "select": _axis("select", "Which examples go into the prompt"),
    "scoring": _axis("scoring", "What is asked of the model"),
    "calibration": _axis("calibration", "How scores become a decision"),
    "random_state": Heading.METHOD.option(
        "--seed",
        "random_state",
        type=click.IntRange(min=0),
        help="Of every random choice.  [default: 0]",
    ),
    "device": Heading.SPEED.option(
        "--device", help="cpu, cuda, cuda:1, mps...  [default: the best one]"
    ),
    "dtype": Heading.SPEED.option(
        "--dtype",
        type=click.Choice(["float32", "bfloat16", "float16", "int8", "quickest"]),
        help="quickest is int8 where that suits the model and the CPU, and else float32.  "
        "[default: quickest for the default method, and float32 for the others]",
    ),
    "accept_changes": Heading.METHOD.option(
        "--accept-changes",
        is_flag=True,
        help="Use a saved classifier although its models are not those that it was fitted with.",
    ),
}


def classifier_options(*names: str) -> Callable[[Command], Command]:
    """Add the named flags to a command, or else all that describe a new classifier.

    The command gets one argument for them, `settings`: the keyword arguments for
    `FewShotClassifier` that the user gave. So the defaults stand in the constructor alone.
    """
    chosen = names or tuple(name for name in FLAGS if name != "accept_changes")

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_settings(**arguments: Any) -> Any:
            source = click.get_current_context().get_parameter_source
            values = {name: arguments.pop(name) for name in chosen}
            given = {k: v for k, v in values.items() if source(k) is not ParameterSource.DEFAULT}
            given = _with_classes(given, arguments.pop("classes_layout", Layout()))
            return command(settings=_with_server(given), **arguments)

        for name in reversed(chosen):
            with_settings = FLAGS[name](with_settings)
        return layout_options("classes")(with_settings) if "class_file" in chosen else with_settings

    return decorate


def fast_options(help: str, can_defer: bool) -> Callable[[Command], Command]:
    """Add --fast and the flags that tune it. The command gets them as `fast`."""
    flags = [
        Heading.SPEED.option("--fast", is_flag=True, help=help),
        Heading.SPEED.option(
            "--agreement",
            type=Number(0, 1, min_open=True),
            metavar="SHARE",
            help="With --fast: at least this share of labels are the full classifier's, with 95% "
            f"confidence.{f'  [default: {AGREEMENT}]' if can_defer else ''}",
        ),
        Heading.SPEED.option(
            "--fast-sample",
            type=click.IntRange(min=50),
            metavar="N",
            help=f"The most rows that it learns from.  [default: {SAMPLE}]",
        ),
        Heading.SPEED.option(
            "--fast-encoder",
            metavar="MODEL",
            help="Its sentence-transformers model.  [default: one for the rows' language]",
        ),
    ]
    defer = Heading.SPEED.option(
        "--fast-defer",
        type=Number(0, 1),
        metavar="SHARE",
        help="In place of --agreement: pass on about this share of rows, and promise nothing.",
    )

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_fast(fast: bool, agreement: float | None, **rest: Any) -> Any:
            values = {n: rest.pop(f"fast_{n}", None) for n in ("sample", "encoder", "defer")}
            given = {name: value for name, value in values.items() if value is not None}
            if given and not fast:
                raise HandfulError("The flags that start with --fast- need --fast.")
            if agreement and not fast:
                raise HandfulError("--agreement is a promise that --fast makes. Add --fast.")
            if not (can_defer or agreement):
                given["defer"] = 0
            return command(fast=Fast(agreement=agreement, **given) if fast else None, **rest)

        for flag in reversed([*flags, defer] if can_defer else flags):
            with_fast = flag(with_fast)
        return with_fast

    return decorate


def check_server_flags(server: str | None, concurrency: int | None, given: dict[str, Any]) -> None:
    if server is None and concurrency:
        raise HandfulError("--server-concurrency needs --server.")
    if server is not None and "dtype" in given:
        raise HandfulError("A server chooses its own precision. Leave --dtype out.")


def require_model(settings: dict[str, Any], what: str) -> None:
    if settings.get("model", DEFAULT_MODEL) is None:
        raise HandfulError(f"{what} needs a language model. Leave --model none out.")


def _with_server(given: dict[str, Any]) -> dict[str, Any]:
    """Join --server, its flags and --model into the one setting."""
    concurrency = given.pop("concurrency", None)
    check_server_flags(given.get("server"), concurrency, given)
    if "server" not in given:
        return given
    require_model(given, "--server")
    from handful.backends.remote import RemoteModel  # this imports torch

    url, name, device = given.pop("server"), given.get("model"), given.get("device")
    model = RemoteModel(url, name, concurrency=concurrency, device=device)
    return given | {"model": model.connect()}


def _with_classes(given: dict[str, Any], layout: Layout) -> dict[str, Any]:
    """Join --classes and --class into the one setting, and check it."""
    if "class_file" not in given and "classes" not in given:
        return given
    listed = _class_file(given.pop("class_file"), layout) if "class_file" in given else []
    listed += given.get("classes", [])
    check_names([name for name, _ in listed])
    if click.get_current_context().params.get("classifier"):  # they join its own, so one is enough
        return given | {"classes": dict(listed)}
    return given | {"classes": described(dict(listed), given.get("other"))}


def _class_file(path: Path, layout: Layout) -> list[tuple[str, str]]:
    classes, notes = read_class_list(path, layout)
    for note in [*notes, f"the classes are {listing([repr(name) for name, _ in classes])}"]:
        say(f"{path}: {note}.")
    return classes
