"""The plan of an evaluation: the examples to fit on, the rows to judge, and the caveats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from handful.core import inputs
from handful.core.classes import MAX_CLASSES
from handful.core.errors import HandfulError, listing
from handful.core.examples import Pool
from handful.core.rows import Row
from handful.core.targets import as_labels
from handful.evaluation.splits import Split, stratified_folds
from handful.prompt.template import Template

FEW_ROWS = 100  # under this, an accuracy is known to no better than about 10 points


class Labelled(NamedTuple):
    """`rows` and `labels` are an `X` and a `y`. `places` say where a person finds each row."""

    rows: Any
    labels: Any
    places: Sequence[str] | None = None


@dataclass(frozen=True)
class Study:
    description: str
    classes: list[Any]  # the examples' own, then any that only the test rows have
    examples: Pool
    splits: list[Split]
    rows: Pool  # those that are judged, each in exactly one split
    places: list[str]
    notes: list[str]

    @property
    def size(self) -> float:
        """Kish's effective sample size. Copies of a text are not independent evidence."""
        copies = np.bincount(self.rows.first_copies)
        return float(copies.sum() ** 2 / (copies**2).sum())

    @property
    def caveats(self) -> list[str]:
        notes = list(self.notes)
        if (size := round(self.size)) < len(self.rows):
            notes.append(
                f"Some texts repeat, so the intervals count {len(self.rows):,} rows as {size:,}."
            )
        if size < FEW_ROWS:
            notes.append(
                "The figures are rough, since the rows are few. Label more to narrow them."
            )
        return notes


def cross_validation(examples: Labelled, template: str | None, folds: int, seed: int) -> Study:
    if folds < 2:
        raise HandfulError(f"Cross-validation needs 2 folds or more, not {folds}.")
    classes, pool = _pool(examples, template)
    places = _places(examples, len(pool))
    if not (splits := stratified_folds(pool, folds, seed)):
        raise HandfulError(
            "No class has two different examples, so none can be held out. "
            "Add examples, or give a test set (--test FILE)."
        )
    judged = np.sort(np.concatenate([split.held_out for split in splits]))
    notes = []
    if unjudged := [repr(c) for i, c in enumerate(classes) if i not in pool.labels[judged]]:
        notes.append(
            f"Nothing here says how well {listing(unjudged)} is recognised, because a class needs "
            "two distinct examples for one to be held out. A lone example is always fitted on and "
            "never judged, though other rows can be mistaken for its class. Add a second."
        )
    return Study(
        f"{len(judged):,} of {len(pool):,} examples, cross-validated in {len(splits)} folds",
        classes,
        pool,
        [Split(train, np.searchsorted(judged, held_out)) for train, held_out in splits],
        Pool([pool.rows[i] for i in judged], pool.labels[judged]),
        [places[i] for i in judged],
        notes,
    )


def hold_out(examples: Labelled, template: str | None, test: Labelled) -> Study:
    known, pool = _pool(examples, template)
    rows = inputs.as_rows(inputs.as_items(test.rows, "test"), list(pool.rows[0]), "Test row")
    labels = [x.item() if isinstance(x, np.generic) else x for x in inputs.as_items(test.labels)]
    if not rows or len(labels) != len(rows):
        raise HandfulError(f"The test set has {len(rows)} rows and {len(labels)} labels.")
    if missing := [i for i, label in enumerate(labels) if not inputs.as_text(label).strip()]:
        raise HandfulError(f"Test row {listing(missing)} (by index, from 0) has no label.")
    index = {label: i for i, label in enumerate(dict.fromkeys([*known, *labels]))}
    places = _places(test, len(rows))
    return Study(
        f"{len(rows):,} test rows, after fitting on {len(pool):,} examples",
        list(index),
        pool,
        [Split(np.arange(len(pool)), np.arange(len(rows)))],
        Pool(rows, [index[label] for label in labels]),
        places,
        [*_check_labels(labels, known), *_check_overlap(rows, places, pool)],
    )


def _check_labels(labels: list[Any], known: list[Any]) -> list[str]:
    unknown = [label for label in labels if label not in known]
    names = listing([repr(label)[:60] for label in dict.fromkeys(unknown)])
    if len(unknown) == len(labels) or len(set(unknown)) > MAX_CLASSES:
        raise HandfulError(
            f"The test set's labels ({names}) are not the examples' "
            f"({listing([repr(label) for label in known])}). Check the label column of each."
        )
    note = (
        f"No example has the label {names}, so it can never be predicted. "
        f"That makes {len(unknown):,} of {len(labels):,} test rows wrong for every method."
    )
    return [note] if unknown else []


def _check_overlap(rows: list[Row], places: list[str], examples: Pool) -> list[str]:
    seen = [f"({place})" for row, place in zip(rows, places, strict=True) if examples.copies(row)]
    note = (
        f"{len(seen):,} of {len(rows):,} test rows are also examples, which flatters every figure. "
        f"Remove them: {listing(seen, most=5)}."
    )
    return [note] if seen else []


def _pool(examples: Labelled, template: str | None) -> tuple[list[Any], Pool]:
    if not (items := inputs.as_items(examples.rows)):
        raise HandfulError("There are no examples. Give at least two of each class.")
    fields = Template(template).fields if template else inputs.fields_of(items)
    classes, labels = as_labels(examples.labels, len(items))
    return classes.tolist(), Pool(inputs.as_rows(items, fields, "Example"), labels)


def _places(labelled: Labelled, count: int) -> list[str]:
    return list(labelled.places or (f"index {i}" for i in range(count)))
