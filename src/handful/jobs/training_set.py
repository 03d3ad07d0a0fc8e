"""Reading a job's examples, and checking them against its classes before a model loads."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from handful.core.classes import described, in_order, unknown_label
from handful.core.errors import HandfulError
from handful.core.listener import QUIET, Listener
from handful.jobs.own_labels import is_in
from handful.jobs.sources import Columns, labelled_tables
from handful.prompt.template import label_words
from handful.tables import Examples, Layout, Table, label_sets
from handful.tables.conflicts import Annotation, keep_all, settle
from handful.tables.examples import NoExamples, class_names, read_annotations
from handful.tables.spellings import Label, label_key


def read_training_set(
    paths: Sequence[Path],
    layout: Layout,
    columns: Columns,
    settings: Mapping[str, Any],
    *,
    beside: Sequence[Table] = (),
    listener: Listener = QUIET,
    keep_conflicts: bool = False,
    may_add: bool = False,
) -> tuple[Examples, Mapping[str, Any]]:
    """The examples, and `settings` with whatever the files say about the classes.

    Args:
        beside: The command's other tables, such as the rows to label.
        keep_conflicts: For a test set, which would be easier without the rows in dispute.
        may_add: Let a label through that is not among the stated classes.
    """
    columns, other = columns.for_settings(settings), settings.get("other")
    stated = list(described(settings.get("classes"), other))
    allowed = [*stated, *([] if other is None else [other])]
    parts = labelled_tables(paths, layout, columns, beside, listener, allowed)
    codes, several = _codes(allowed), columns.several_labels
    given = read_annotations(parts, [*allowed, *codes], several)
    names = class_names(parts, _labels_of(given))
    if stated:
        allowed += _labels_of(given) if may_add else []
        given = [_as_classes(annotation, codes | names, allowed) for annotation in given]
    elif all(annotation.is_open for annotation in given):
        raise NoExamples(parts)
    teaching, set_aside = (keep_all(given), []) if keep_conflicts else settle(given, several)
    if not (teaching or stated):
        raise HandfulError("Every example's labels are in conflict. Settle some, or add others.")
    # A row of the input keeps its own label, so that must be a class even if no example has it.
    own = [a for a in set_aside if any(is_in(a.place, table) for table in beside)]
    found = _labels_of([*teaching, *own])
    marks = [name for part in parts for name in part.labels.classes.values()]
    # With `ordered`, names that nobody listed have no order, and the classifier says so.
    lacks_order = settings.get("ordered") and any(isinstance(label, str) for label in found)
    if not stated and marks:
        settings = {**settings, "classes": list(dict.fromkeys([*marks, *found]))}
    elif not (stated or lacks_order) and len(found) > len(_labels_of(teaching)):
        settings = {**settings, "classes": in_order(found)}
    if not stated and (names := {label: names[label] for label in found if label in names}):
        settings = {**settings, "label_words": _words(names, settings.get("label_words") or {})}
    if several:
        label_sets.format([*stated, *found])  # refuses a name that a cell could not hold
    return Examples.of(teaching, several, own), settings


def _codes(classes: Sequence[Label]) -> dict[Label, Label]:
    """Each class by its code in the list, also without the zeros that a spreadsheet drops."""
    coded = {str(code): c for c in classes if (code := getattr(c, "code", None)) is not None}
    short = {str(int(code)): name for code, name in coded.items() if code.isdecimal()}
    names = set(map(label_key, classes))
    return {code: name for code, name in (short | coded).items() if label_key(code) not in names}


def _labels_of(annotations: Sequence[Annotation]) -> list[Label]:
    return list(dict.fromkeys(label for annotation in annotations for label in annotation.labels))


def _as_classes(
    given: Annotation, names: Mapping[Label, Label], classes: list[Label]
) -> Annotation:
    labels = list(dict.fromkeys(names.get(label, label) for label in given.labels))
    if unknown := [label for label in labels if label not in classes]:
        raise unknown_label(given.place, unknown[0], classes)
    return given._replace(labels=labels)


def _words(names: Mapping[Label, str], chosen: Mapping[Any, str]) -> dict[str, str]:
    """The user's own word comes first, whether it was given for the number or for the name."""
    given = {str(label): word for label, word in chosen.items()}
    return {str(label): given.get(n, *label_words([n], None)) for label, n in names.items()} | given
