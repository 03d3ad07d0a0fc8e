"""Reading rows from the lists, arrays and tables that callers pass."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from handful.core.errors import HandfulError, listing
from handful.core.rows import LABEL, Row, is_blank

_SURROGATE = re.compile("[\ud800-\udfff]")  # no tokenizer takes one


def as_items(X: Any, name: str = "X") -> list[Any]:
    """One text or one mapping a row."""
    if hasattr(X, "columns") and hasattr(X, "to_dicts"):  # a Polars frame
        return list(X.to_dicts())
    if hasattr(X, "columns") and hasattr(X, "iloc"):  # a pandas frame
        return list(X.to_dict("records"))
    if hasattr(X, "to_pylist"):  # an Arrow table, batch or array
        return list(X.to_pylist())
    if isinstance(X, Mapping) and all(map(_is_column, X.values())):
        columns = [as_items(column, name) for column in X.values()]
        if len(set(map(len, columns))) > 1:
            raise HandfulError(f"The columns of {name} differ in length.")
        return [dict(zip(X, values, strict=True)) for values in zip(*columns, strict=True)]
    if isinstance(X, str | bytes | Mapping):
        raise HandfulError(f"{name} must be a list of rows. Put a single one in a list: [row].")
    if hasattr(X, "columns") and hasattr(X, "__arrow_c_stream__"):  # any other table
        import pyarrow

        return list(pyarrow.table(X).to_pylist())
    if hasattr(X, "columns") or hasattr(X, "toarray") or not np.iterable(X):
        raise HandfulError(
            f"{name} is a {type(X).__name__}, which cannot be read by rows. Pass a list of texts, "
            "a list of dicts, or a pandas, Polars or Arrow table."
        )
    return [plain(_from_one_column(item)) for item in X]


def plain(value: Any) -> Any:
    """One value of NumPy, PyTorch, Arrow or the like as Python's own."""
    if hasattr(value, "as_py"):
        return value.as_py()
    return value.item() if getattr(value, "ndim", None) == 0 else value


def fields_of(items: Sequence[Any]) -> tuple[str, ...]:
    """The fields to show when no template names them. A label column is never one."""
    if not isinstance(items[0], Mapping):
        return ("text",)
    fields = tuple(str(key) for key in items[0] if str(key).strip().lower() != LABEL)
    if not fields or any(set("{}") & set(field) for field in fields):
        raise HandfulError(f"No template can be made from the columns {list(items[0])}.")
    return fields


def as_rows(
    items: Sequence[Any], fields: Sequence[str], what: str = "Row", allow_blank: bool = False
) -> list[Row]:
    rows = [_as_row(item, fields, f"{what} {index}") for index, item in enumerate(items)]
    if not allow_blank and (blank := [i for i, row in enumerate(rows) if is_blank(row)]):
        raise HandfulError(
            f"{what} {listing(blank)} (by index, from 0) has no text. Remove it or fill it in."
        )
    return rows


def as_unlabelled(X: Any, fields: Sequence[str]) -> list[Row]:
    """The rows that have text. Numbers are refused, as they are probably weights."""
    items = [] if X is None else as_items(X, "unlabelled")
    if items and all(isinstance(item, int | float) for item in items):
        raise HandfulError(
            "The third argument of fit is `unlabelled`, which takes texts, and these are numbers. "
            "To weigh the classes, use class_weight."
        )
    return [
        r for r in as_rows(items, fields, "Unlabelled row", allow_blank=True) if not is_blank(r)
    ]


def as_text(value: Any) -> str:
    nan = isinstance(value, float | np.floating) and math.isnan(value)
    if value is None or nan or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return _SURROGATE.sub("\ufffd", text)


def _is_column(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes | Mapping)


def _from_one_column(item: Any) -> Any:
    is_row = isinstance(item, list | tuple) or getattr(item, "ndim", None) == 1
    return item[0] if is_row and len(item) == 1 and not hasattr(item, "to_dict") else item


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
    return {field: as_text(plain(values[field])) for field in fields}
