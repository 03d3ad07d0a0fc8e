"""Reading the labels that callers pass: which classes there are, and which each example has."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from handful.core.classes import check_count, check_names, in_order, unknown_label
from handful.core.errors import HandfulError, listing
from handful.core.inputs import as_items, as_text, plain
from handful.core.labels import Kind, class_array

NO_LABEL = -1  # by the convention of Hugging Face and scikit-learn


@dataclass
class Targets:
    classes: list[Any]
    kind: Kind
    labels: np.ndarray  # each kept example's class, or [examples, classes] of 0 and 1
    kept: list[int]  # the examples that have a label
    names: dict[Any, Any] = field(default_factory=dict)  # of classes that are only codes
    notices: list[str] = field(default_factory=list)


def single_targets(
    y: Any, count: int, stated: Sequence[Any] = (), other: Any = None, ordered: bool = False
) -> Targets:
    """One label an example. Classes are sorted, unless they are ordered."""
    labels, notices = _values(y, count), []
    names = _schema_names(y)
    kept = [i for i, label in enumerate(labels) if not (names and label == NO_LABEL)]
    if len(kept) < count:
        notices.append(f"Skipped {count - len(kept):,} examples whose label is -1, meaning none.")
    found = in_order({labels[i] for i in kept})
    order = _categories(y) if not stated else []
    if stated and not names and _are_codes(found, every := [*stated, *_unlisted(other, stated)]):
        names = dict(enumerate(in_order(every)))
        notices += _check_codes(y, found, every)
    *stated, other = _as_codes([*stated, other], names)
    if ordered and not (stated or order) and any(isinstance(c, str) and c != other for c in found):
        raise HandfulError("ordered needs the order. List the classes from lowest to highest.")
    classes = [c for c in stated or order or found if c != other]
    check_count(classes, "The examples have", has_other=other is not None)
    classes += _unlisted(other, classes)
    kind: Kind = "ordered" if ordered or order else "single"
    classes = classes if kind == "ordered" else in_order(classes)
    index = _Index(classes)
    targets = np.array([index.of(labels[i], i) for i in kept], dtype=int)
    notices += [] if stated or names else _notices_on_numbers(found)
    return Targets(classes, kind, targets, kept, names, notices)


def multi_targets(y: Any, count: int, stated: Sequence[Any] = ()) -> Targets:
    """Any number of labels an example: a list each, or a table of 0 and 1. Classes keep their
    stated order, or that of the table's columns."""
    names = _schema_names(y)
    sets, stated = as_label_sets(y, count, _as_codes(stated, names))
    classes = list(stated) or in_order({label for labels in sets for label in labels})
    check_count(classes, "The examples have")
    index, targets = _Index(classes), np.zeros((count, len(classes)), dtype=int)
    for i, labels in enumerate(sets):
        targets[i, [index.of(label, i) for label in labels]] = 1
    return Targets(classes, "multi", targets, list(range(count)), names)


def as_label_sets(
    y: Any, count: int, stated: Sequence[Any] = (), what: str = "Example"
) -> tuple[list[list[Any]], Sequence[Any]]:
    """Each row's labels as a list, and the classes that are stated or that head the columns."""
    y = y.toarray() if hasattr(y, "toarray") else y  # a sparse matrix
    is_table = hasattr(y, "columns") or isinstance(y, Mapping)
    items = _per_example(y, count, lambda: as_items(y, "y") if is_table else map(plain, y))
    items = list(map(_only_cell, items)) if is_table else items
    if not _schema_names(y) and _is_indicator(items, stated):
        columns = list(stated or range(len(items[0])))
        rows = [r if isinstance(r, Mapping) else dict(zip(columns, r, strict=True)) for r in items]
        items = [_marked(row, f"{what} {i} (by index, from 0)") for i, row in enumerate(rows)]
        stated = stated or list(dict.fromkeys(column for row in rows for column in row))
    for i, item in enumerate(items):
        if isinstance(item, str | bytes | Mapping) or not np.iterable(item):
            raise HandfulError(
                f"{what} {i} (by index, from 0) has {item!r:.60} for its labels. Give a list, "
                "which is empty if it has none."
            )
    sets = [[plain(label) for label in item] for item in items]
    check_names(list({repr(label): label for labels in sets for label in labels}.values()))
    return sets, stated


def as_labels(y: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, each of its own type, and every example's index among them."""
    targets = single_targets(_values(y, count), count)
    return class_array(targets.classes), targets.labels


class _Index:
    """Finds a label among the classes: as it is, or else by its spelling, as 1 is "1"."""

    def __init__(self, classes: Sequence[Any]) -> None:
        self._classes = classes
        self._positions = {str(c): i for i, c in enumerate(classes)}
        self._positions |= {c: i for i, c in enumerate(classes)}

    def of(self, label: Any, example: int) -> int:
        position = self._positions.get(label, self._positions.get(str(label)))
        if position is None:
            raise unknown_label(f"Example {example} (by index, from 0)", label, self._classes)
        return position


def _per_example(y: Any, count: int, read: Callable[[], Iterable[Any]]) -> list[Any]:
    if y is None and not count:
        return []
    if y is None or isinstance(y, str) or not (np.iterable(y) or hasattr(y, "columns")):
        raise HandfulError("y must be a list of labels, one for each example.")
    if len(items := list(read())) != count:
        raise HandfulError(f"There are {count} examples but {len(items)} labels.")
    return items


def _values(y: Any, count: int) -> list[Any]:
    labels = list(map(_only_cell, _per_example(y, count, lambda: as_items(y, "y"))))
    if missing := [i for i, label in enumerate(labels) if not as_text(label).strip()]:
        raise HandfulError(f"Example {listing(missing)} (by index, from 0) has no label.")
    for label in labels:
        if not isinstance(label, str | int | float):
            raise HandfulError(
                f"A label must be one string, number or boolean, not {label!r:.60}. "
                "For several labels a row, use MultiLabelClassifier."
            )
    return labels


def _only_cell(item: Any) -> Any:
    """The value in a row of a table that has one column."""
    return plain(*item.values()) if isinstance(item, dict) and len(item) == 1 else item


def _schema_names(y: Any) -> dict[Any, Any]:
    """What the codes mean in a Hugging Face column of `ClassLabel`, or of lists of them."""
    features = getattr(y, "features", None)
    return dict(enumerate(getattr(getattr(features, "feature", features), "names", ())))


def _as_codes(classes: Sequence[Any], names: Mapping[Any, Any]) -> list[Any]:
    code_of = {name: code for code, name in names.items()}
    return [code_of.get(name, name) for name in classes]


def _unlisted(other: Any, classes: Sequence[Any]) -> list[Any]:
    """The class `other`, if there is one and `classes` lacks it."""
    return [] if other is None or other in classes else [other]


def _categories(y: Any) -> list[Any]:
    """The categories of an ordered pandas Categorical, lowest first."""
    dtype = getattr(y, "dtype", None)
    return list(dtype.categories.tolist()) if getattr(dtype, "ordered", False) and dtype else []


def _are_codes(found: Sequence[Any], classes: Sequence[Any]) -> bool:
    """Whether labels are positions among named classes, as scikit-learn's wrappers pass them."""
    named = all(isinstance(name, str) and not name.strip().isdigit() for name in classes)
    return named and bool(found) and all(type(c) is int and 0 <= c < len(classes) for c in found)


def _check_codes(y: Any, found: Sequence[int], classes: list[Any]) -> list[str]:
    """A person would count the classes as listed. The wrappers, which pass arrays, sort them."""
    ranked = in_order(classes)
    if classes != ranked and not isinstance(y, np.ndarray):
        raise HandfulError(
            "The labels are numbers and the classes are names, so it is unclear which is which. "
            "Pass the names as the labels, or map each number to its name with label_words."
        )
    if classes == ranked and len(found) == len(classes):
        return []
    return [
        "The labels are taken as positions among the sorted classes, as scikit-learn's wrappers "
        f"pass them: {listing([f'{code} is {ranked[code]!r}' for code in found])}. If that is "
        "wrong, pass the names as the labels."
    ]


def _is_indicator(items: list[Any], stated: Sequence[Any]) -> bool:
    """Whether these are rows of 0 and 1, a column a class, and not lists of labels."""
    if items and all(isinstance(item, Mapping) for item in items):
        return True
    if any(isinstance(row, str | Set | Mapping) or not hasattr(row, "__len__") for row in items):
        return False
    widths = set(map(len, items))
    if len(widths) != 1 or min(widths) < 2 or not all(_is_mark(v) for r in items for v in r):
        return False
    fits = not stated or widths == {len(stated)}
    if not fits and not {0, 1} <= set(stated):
        raise HandfulError(f"y has {min(widths)} columns, but there are {len(stated)} classes.")
    return fits


def _is_mark(value: Any) -> bool:
    return isinstance(value := plain(value), int | float) and value in (0, 1)


def _marked(row: Mapping[Any, Any], place: str) -> list[Any]:
    for column, value in row.items():
        if not _is_mark(value):
            raise HandfulError(f"{place} has {value!r:.60} for {column!r}. Give 0 or 1.")
    return [column for column, value in row.items() if plain(value)]


def _notices_on_numbers(classes: Sequence[Any]) -> list[str]:
    if len(classes) > 3 and list(classes) == list(range(NO_LABEL, len(classes) - 1)):
        return [
            "The label -1 is taken as a class. If it means no label, pass those rows as unlabelled."
        ]
    if len(classes) > 5 and any(isinstance(c, float) and not c.is_integer() for c in classes):
        return [
            f"The labels look continuous, and each of their {len(classes)} values is taken as a "
            "class. Round them to a few steps, and pass ordered=True."
        ]
    return []
