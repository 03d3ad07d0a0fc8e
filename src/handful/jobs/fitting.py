"""Getting a classifier for a job: fitted on files of examples, or loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from handful.core.classes import described
from handful.core.errors import HandfulError
from handful.core.listener import QUIET, Listener
from handful.core.rows import Row
from handful.jobs.advice import state_cost
from handful.jobs.old_output import OldOutput
from handful.jobs.options import Fast
from handful.jobs.sources import Columns
from handful.jobs.training_set import read_training_set
from handful.readers.store import FeatureStore
from handful.saving import require_manifest
from handful.tables import Examples, Layout, Table
from handful.tables.conflicts import Annotation, settle
from handful.tables.spellings import Label

if TYPE_CHECKING:
    from handful.classifier import FewShotClassifier
    from handful.estimator import Classifier
    from handful.saving.folder import Saved

UNLABELLED_ROWS = 500


def read_persons_examples(
    paths: Sequence[Path],
    layout: Layout,
    columns: Columns,
    settings: Mapping[str, Any],
    beside: Sequence[Table],
    listener: Listener,
    may_add: bool = False,
) -> tuple[Examples, Mapping[str, Any]]:
    """As `read_training_set`. From an output of handful it takes only a person's labels."""
    files_as_outputs = {path: OldOutput.for_examples(path, columns) for path in paths}
    outputs = {p: old for p, old in files_as_outputs.items() if old.offers_guesses(columns.label)}
    examples = Examples([], [], [])
    if (files := [path for path in paths if path not in outputs]) or not outputs:
        if any(old.names_guesses(columns.label) for old in outputs.values()):
            columns = replace(columns, label=None)  # the flag was meant for the output
        examples, settings = read_training_set(
            files, layout, columns, settings, beside=beside, listener=listener, may_add=may_add
        )
    for old in outputs.values():
        classes = classes_of(examples, settings)
        examples = joined(
            examples, old.examples(columns, classes, listener), columns.several_labels
        )
    return examples, settings


def classes_of(examples: Examples, settings: Mapping[str, Any]) -> list[Label]:
    """Those that a classifier with these examples and settings will have."""
    other = settings.get("other")
    sets = examples.labels if settings.get("multi_label") else [examples.labels]
    found = described(settings.get("classes"), other) or chain.from_iterable(sets)
    return list(dict.fromkeys([*found, *([] if other is None else [other])]))


def joined(earlier: Examples, later: Examples, several: bool) -> Examples:
    """Both sets of examples. Where they share a text, the later one corrects the earlier."""
    given = [
        Annotation(row, label if several else [label], place, file)
        for file, examples in enumerate((earlier, later))
        for row, label, place in zip(*examples[:3], strict=True)
    ]
    teaching, _ = settle(given, several)
    return Examples.of(teaching, several, [*earlier.set_aside, *later.set_aside])


def new_classifier(settings: Mapping[str, Any]) -> "FewShotClassifier":
    """From arguments of `FewShotClassifier`. With `multi_label`, it is a `MultiLabelClassifier`."""
    # This imports torch, so it waits until the files have been read.
    from handful.classifier import FewShotClassifier, MultiLabelClassifier

    arguments = dict(settings)
    several = arguments.pop("multi_label", False)
    return (MultiLabelClassifier if several else FewShotClassifier)(**arguments)


def fit_classifier(
    settings: Mapping[str, Any],
    examples: Examples,
    sample: list[Row],
    count: int,
    listener: Listener = QUIET,
    store: FeatureStore | None = None,
    fast: Fast | None = None,
) -> "FewShotClassifier":
    """Fit, and say what was chosen. `sample` is of the `count` rows that are to be labelled.

    `store` keeps the features of the rows that this reads. `fast` only changes the cost it states.
    """
    classifier = new_classifier(settings)
    classifier.feature_store, classifier.listener = store, listener
    rows = sample if sample and (classifier.wants_unlabelled() or not examples.rows) else None
    state_cost(settings, rows or examples.rows, count, listener, fast)
    classifier.fit(examples.rows, examples.labels, unlabelled=rows)
    classifier.listener = QUIET  # a job reports the progress of labelling itself
    listener.say(classifier.summary())
    return classifier


def load_classifier(
    folder: Path, settings: Mapping[str, Any], listener: Listener, with_student: bool = True
) -> "Classifier":
    """As `handful.load`, and say what it is."""
    saved = read_saved(folder, settings, with_student)
    from handful.student import from_saved

    classifier = from_saved(saved, **settings)
    listener.say(classifier.summary())
    return classifier


def read_saved(folder: Path, settings: Mapping[str, Any], with_student: bool = False) -> "Saved":
    """What the folder holds. No model is loaded."""
    require_manifest(folder)  # before torch is imported
    from handful.saving.folder import load

    saved = load(folder, with_student=with_student)
    if saved.model.name and "model" in settings and settings["model"] is None:
        raise HandfulError(
            f"{folder} was fitted with a language model. Leave --model none out, or fit it again."
        )
    return saved
