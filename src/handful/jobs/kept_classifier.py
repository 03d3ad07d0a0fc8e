"""A job's fitted classifier, kept in its workspace.

A resumed job then need not fit again. Nor could it, once its input has been edited: the sample of
unlabelled rows would differ, and so would the classifier, whose answers so far would be void.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from handful.core.errors import HandfulError
from handful.core.hashing import digest, row_key
from handful.core.listener import Listener
from handful.core.rows import Row
from handful.jobs.checkpoint import Checkpoint
from handful.jobs.fitting import UNLABELLED_ROWS, fit_classifier
from handful.jobs.job import UNCHANGED, InputRows
from handful.jobs.options import Fast
from handful.jobs.workspace import Workspace
from handful.tables import Examples

if TYPE_CHECKING:
    from handful.classifier import FewShotClassifier

LOADING = ("model", "device", "dtype", "accept_changes")  # what a saved classifier takes
ABOUT_CLASSES = {"classes", "other", "ordered", "multi_label"}


def kept_or_fitted(
    settings: Mapping[str, Any],
    examples: Examples,
    rows: InputRows,
    workspace: Workspace,
    listener: Listener,
    fast: Fast | None = None,
) -> "FewShotClassifier":
    """The unfinished run's classifier, if it had these settings, examples and rows, or another."""
    from handful.classifier import FewShotClassifier

    checkpoint = workspace.checkpoint
    if checkpoint.version == 1 and _is_default(settings):
        settings = {**settings, "calibration": "blend"}  # the default of the release that began it
    # An earlier release's --fast added int8 to the settings that it recorded.
    asked, earlier = (
        digest([sorted(some.items()), examples.rows, examples.labels])
        for some in (settings, {"dtype": "int8", **settings} if fast else settings)
    )
    if checkpoint.fact("fitted for") in (asked, earlier) and _has_same_rows(checkpoint, rows):
        with suppress(HandfulError):  # whatever is wrong, fitting mends it or reports it
            given = {name: settings[name] for name in LOADING if name in settings}
            kept = FewShotClassifier.load(workspace.classifier, **given)
            if kept.fingerprint() == checkpoint.fact("fitted"):
                kept.feature_store = workspace.features
                listener.say(f"Using the unfinished run's classifier.\n{kept.summary()}")
                return kept
    sample = rows.sample(UNLABELLED_ROWS)
    classifier = fit_classifier(
        settings, examples, sample, rows.count, listener, workspace.features, fast
    )
    with suppress(HandfulError):  # a method of the user's own cannot be saved
        classifier.save(workspace.classifier)
        workspace.make_private()
        checkpoint.swap("fitted for", "")  # so that a kill cannot leave two runs' facts mixed
        checkpoint.swap("fitted", classifier.fingerprint())
        fact = [rows.fields.columns, rows.fields.keeps_all, rows.count, [*map(_key, sample)]]
        checkpoint.swap("fitted on", json.dumps(fact))
        checkpoint.swap("fitted for", asked)
    return classifier


def _has_same_rows(checkpoint: Checkpoint, rows: InputRows) -> bool:
    """Whether these are the columns and, but for small edits, the rows that it was fitted on."""
    if (fact := checkpoint.fact("fitted on")) is None:
        return _has_answered_rows(checkpoint, rows)
    columns, keeps_all, count_then, sample = json.loads(fact)
    if (columns, keeps_all) != (rows.fields.columns, rows.fields.keeps_all):
        return False
    count, gone = 0, set(sample)
    for row in rows:
        count += 1
        gone.discard(_key(row))
    rows.count = count  # so that nobody reads the file again to count
    is_as_long = min(count, count_then) >= UNCHANGED * max(count, count_then)
    return is_as_long and len(gone) <= (1 - UNCHANGED) * len(set(sample))


def _has_answered_rows(checkpoint: Checkpoint, rows: InputRows) -> bool:
    """A checkpoint that does not name its rows shows them by the texts that it has answered."""
    labellers = {checkpoint.fact(name) or "" for name in ("fitted", "labeller")}
    keys = (row_key(labeller, row) for row in rows for labeller in labellers)
    return 2 * len({key for key in keys if checkpoint.get(key)}) > checkpoint.count()


def _key(row: Row) -> str:
    return row_key("sample", row).hex()


def _is_default(settings: Mapping[str, Any]) -> bool:
    methods = (settings.get(axis, "auto") for axis in ("scoring", "calibration"))
    return all(method == "auto" for method in methods) and not ABOUT_CLASSES & set(settings)
