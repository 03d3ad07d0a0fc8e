"""Reading the lists, arrays and data frames that callers pass."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from handful.core.errors import HandfulError, listing
from handful.core.labels import class_array
from handful.core.rows import LABEL, Row

MAX_CLASSES = 1000
_SURROGATE = re.compile("[\ud800-\udfff]")  # no tokenizer takes one


def as_items(X: Any, name: str = "X") -> list[Any]:
    """One text or one mapping a row."""
    if hasattr(X, "columns") and hasattr(X, "to_dict"):  # a pandas or Polars frame
        return list(X.to_dicts() if hasattr(X, "to_dicts") else X.to_dict("records"))
    if isinstance(X, Mapping) and all(np.ndim(column) == 1 for column in X.values()):
        if len({len(column) for column in X.values()}) > 1:
            raise HandfulError(f"The columns of {name} differ in length.")
        return [dict(zip(X, values, strict=True)) for values in zip(*X.values(), strict=True)]
    if isinstance(X, str | bytes | Mapping) or not np.iterable(X):
        raise HandfulError(f"{name} must be a list of rows. Put a single one in a list: [row].")
    return [_from_one_column(item) for item in X]


def fields_of(items: Sequence[Any]) -> tuple[str, ...]:
    """The fields to show when no template names them. A label column is never one."""
    if not isinstance(items[0], Mapping):
        return ("text",)
    fields = tuple(str(key) for key in items[0] if str(key).strip().lower() != LABEL)
    if not fields or any(set("{}") & set(field) for field in fields):
        raise HandfulError(f"No template can be made from the columns {list(items[0])}.")
    return fields


def as_rows(items: Sequence[Any], fields: Sequence[str], what: str = "Row") -> list[Row]:
    rows = [_as_row(item, fields, f"{what} {index}") for index, item in enumerate(items)]
    blank = [i for i, row in enumerate(rows) if not any(text.strip() for text in row.values())]
    if blank:
        raise HandfulError(
            f"{what} {listing(blank)} (by index, from 0) has no text. Remove it or fill it in."
        )
    return rows


def as_labels(y: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, each of its own type, and every example's index among them."""
    if y is None or isinstance(y, str) or not np.iterable(y):
        raise HandfulError("y must be a list of labels, one for each example.")
    items = map(_from_one_column, np.asarray(y) if hasattr(y, "columns") else y)
    labels = [label.item() if isinstance(label, np.generic) else label for label in items]
    if len(labels) != count:
        raise HandfulError(f"There are {count} examples but {len(labels)} labels.")
    missing = [i for i, label in enumerate(labels) if not as_text(label).strip()]
    if missing:
        raise HandfulError(f"Example {listing(missing)} (by index, from 0) has no label.")
    odd = next((x for x in labels if not isinstance(x, str | int | float)), None)
    if odd is not None:
        raise HandfulError(f"A label must be one string, number or boolean, not {odd!r}.")
    classes = sorted(set(labels), key=lambda label: (isinstance(label, str), label))
    _check_class_count(classes)
    index = {label: i for i, label in enumerate(classes)}
    return class_array(classes), np.array([index[label] for label in labels])


def as_text(value: Any) -> str:
    nan = isinstance(value, float | np.floating) and math.isnan(value)
    if value is None or nan or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return _SURROGATE.sub("\ufffd", text)


def _check_class_count(classes: Sequence[Any]) -> None:
    if len(classes) < 2:
        raise HandfulError(
            f"The examples have only one class, {listing(classes)}. Add examples of another."
        )
    if len(classes) > MAX_CLASSES:
        raise HandfulError(
            f"The examples have {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that the labels come from the right column."
        )


def _from_one_column(item: Any) -> Any:
    return item[0] if isinstance(item, list | tuple | np.ndarray) and len(item) == 1 else item


def _as_row(item: Any, fields: Sequence[str], where: str) -> Row:
    if hasattr(item, "to_dict"):  # one row of a data frame
        item = item.to_dict()
    if not isinstance(item, Mapping):
        if len(fields) > 1 or isinstance(item, list | tuple | np.ndarray):
            raise HandfulError(
                f"{where} is a {type(item).__name__}, but the fields are: {listing(fields)}. "
                "For several fields, pass dicts or a DataFrame."
            )
        return {fields[0]: as_text(item)}
    values = {str(key): value for key, value in item.items()}
    if absent := [field for field in fields if field not in values]:
        raise HandfulError(
            f"{where} lacks the field {listing(absent)}. It has: {listing(list(values))}."
        )
    return {field: as_text(values[field]) for field in fields}
