"""Which classifier a job labels with: a given one, a saved one, or one that it fits."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from handful.core.classes import unknown_label
from handful.core.errors import HandfulError, listing
from handful.core.inputs import as_text
from handful.core.labels import Labels
from handful.core.levels import split_name
from handful.core.listener import Listener
from handful.jobs.fitting import (
    classes_of,
    joined,
    load_classifier,
    read_persons_examples,
    read_saved,
)
from handful.jobs.job import InputRows
from handful.jobs.kept_classifier import LOADING, kept_or_fitted
from handful.jobs.options import Fast
from handful.jobs.sources import Columns
from handful.jobs.workspace import Workspace
from handful.tables import Examples, Layout, Table
from handful.tables.columns import require_somewhere
from handful.tables.spellings import Label, by_spelling, label_key

if TYPE_CHECKING:
    from handful.estimator import Classifier
    from handful.pipeline.fitted import Fitted
    from handful.saving.folder import Saved

TYPO = 0.82  # how like a class's name a new label may be, as difflib measures it


class Choice(NamedTuple):
    """All that is known before a model loads, so that the files can be checked against it."""

    columns: Columns
    classes: list[Label]
    settings: Mapping[str, Any]
    examples: Examples = Examples([], [], [])  # to fit on, if no classifier is given
    given: "Classifier | Path | None" = None
    earlier: "Fitted | None" = None  # what was saved, if that is used or fitted again

    def classifier(
        self, rows: InputRows, fast: Fast | None, workspace: Workspace, listener: Listener
    ) -> "Classifier":
        if self.given is None:
            return kept_or_fitted(self.settings, self.examples, rows, workspace, listener, fast)
        if not isinstance(self.given, Path):
            return self.given
        wants_new_student = fast not in (None, Fast())
        return load_classifier(self.given, self.settings, listener, not wants_new_student)


def check_choice(
    given: "Classifier | Path | None",
    paths: Sequence[Path],
    settings: Mapping[str, Any],
    stop_on_new: bool,
) -> None:
    if stop_on_new and not isinstance(given, Path):
        raise HandfulError("--stop-on-new needs --classifier, which the sheet is compared with.")
    if paths and not isinstance(given, Path | None):
        raise HandfulError("Only a saved classifier takes more examples. Pass its folder.")
    if not paths and given is None and not settings.get("classes"):
        raise HandfulError(
            "Name the classes with --class NAME or --classes FILE, or give either --examples FILE "
            "or --classifier DIR."
        )
    if given is None and "accept_changes" in settings:
        raise HandfulError("--accept-changes needs --classifier.")
    may_change = {*LOADING, *(["classes"] if isinstance(given, Path) else [])}
    if given is not None and (fixed := sorted(set(settings) - may_change)):
        raise HandfulError(
            f"A saved classifier has its own {', '.join(fixed)}. Leave that out, or fit it again."
        )


def choose(
    given: "Classifier | Path | None",
    paths: Sequence[Path],
    layout: Layout,
    columns: Columns,
    settings: Mapping[str, Any],
    table: Table,
    listener: Listener,
) -> Choice:
    """`paths` are files of examples, and `table` has the rows to label."""
    if given is None:
        columns = columns.for_settings(settings)
        examples, found = read_persons_examples(paths, layout, columns, settings, [table], listener)
        return Choice(columns, classes_of(examples, found), found, examples)
    require_somewhere([table], () if paths else columns.text, "--text-column")
    if not isinstance(given, Path):
        columns = _columns_for(given.labels_, given.fields_, columns)
        return Choice(columns, list(given.labels_.classes), settings, given=given)
    saved = read_saved(given, settings)
    earlier, labels = saved.fitted, saved.fitted.labels
    columns = _columns_for(labels, earlier.fields, columns)
    if not (paths or settings.get("classes")):
        return Choice(columns, list(labels.classes), settings, given=given, earlier=earlier)
    classes = _with_stated(labels, settings.get("classes") or {})
    reading = {"classes": classes, "multi_label": columns.several_labels}
    more, _ = read_persons_examples(paths, layout, columns, reading, [table], listener, True)
    classes |= dict.fromkeys(_new_labels(more, list(classes)), "")
    found = _settings_of(saved, settings)
    if added := [repr(name) for name in classes if name not in labels.classes]:
        if labels.kind == "ordered":
            raise HandfulError(
                f"{listing(added)} has no place in the order of the classes of {given}. Correct "
                "the label, or fit a new classifier."
            )
        listener.say(f"Adding to the classes: {listing(added)}.")
    if added or settings.get("classes"):
        found["classes"] = classes
    listener.say(f"Fitting {given} again, with what you have added. The folder stays as it is.")
    examples = joined(_examples_of(saved, given), more, columns.several_labels)
    return Choice(columns, list(classes), found, examples, earlier=earlier)


def _columns_for(labels: Labels, fields: Sequence[str], columns: Columns) -> Columns:
    return replace(columns, fields=tuple(fields), several_labels=labels.kind == "multi")


def _with_stated(labels: Labels, stated: Any) -> dict[Label, str]:
    """The saved classes, and those that the user names now. A new description replaces the old."""
    classes = dict(zip_longest(labels.classes, labels.descriptions, fillvalue=""))
    saved = by_spelling(labels.classes)
    for name, text in (stated if isinstance(stated, Mapping) else dict.fromkeys(stated)).items():
        name = saved.get(label_key(name), name)
        classes[name] = as_text(text) or classes.get(name, "")
    return classes


def _new_labels(examples: Examples, classes: Sequence[Label]) -> list[Label]:
    """Those that are no class yet. One that is nearly a class's name is refused, as a typo."""
    found: dict[Label, str] = {}
    for given, place in zip(examples.labels, examples.places, strict=True):
        for label in given if isinstance(given, list) else [given]:
            if label not in classes:
                found.setdefault(label, place)
    known = by_spelling(classes)
    for label, place in found.items():
        own = label_key(split_name(label)[1] or label)[:200]  # siblings share their parent's part
        if difflib.get_close_matches(own, known, cutoff=TYPO):
            error = unknown_label(place, label, classes)
            raise HandfulError(f"{str(error).removesuffix('.')} with --class.")
    return list(found)


def _examples_of(saved: "Saved", folder: Path) -> Examples:
    pool, labels = saved.fitted.pool, saved.fitted.labels
    sets = [list(compress(labels.classes, given)) for given in pool.targets]
    places = [f"{folder}, example {number}" for number in range(1, len(pool) + 1)]
    given = sets if labels.kind == "multi" else [label for [label] in sets]
    return Examples(list(pool.rows), given, places)


def _settings_of(saved: "Saved", loading: Mapping[str, Any]) -> dict[str, Any]:
    """Those that it was fitted with. A new fit may use models that have changed since."""
    return saved.fitted.arguments() | {
        "multi_label": saved.fitted.labels.kind == "multi",
        "model": loading.get("model") or saved.model.location(),
        "device": loading.get("device"),
        "dtype": loading.get("dtype") or saved.model.dtype,
    }
