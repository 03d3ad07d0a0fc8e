"""A row of text, as every layer sees it."""

from collections.abc import Callable, Mapping

Row = Mapping[str, str]  # the text of each field of the template

Progress = Callable[[int, int], None]  # rows done, and rows in all

LABEL = "label"  # the template's last field, which no row holds


def text_of(row: Row) -> str:
    return "\n".join(row.values())


def folded(text: str) -> str:
    """Without differences of case and spacing."""
    return " ".join(text.casefold().split())


def duplicate_key(row: Row) -> tuple[str, ...]:
    """Equal for rows that differ only in case and spacing."""
    return tuple(map(folded, row.values()))


def is_blank(row: Row) -> bool:
    return not any(text.strip() for text in row.values())
