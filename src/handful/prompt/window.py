"""Fitting prompts into the model's window."""

from collections.abc import Callable, Iterable

from handful.core.errors import HandfulError
from handful.core.rows import Row
from handful.core.tokens import Request

MAX_CHARACTERS_A_TOKEN = 64  # so that a huge cell is cut before anyone tokenises it
GAP = " ... "


def longest(requests: Iterable[Request]) -> int:
    return max(len(r.prompt) + max(map(len, r.continuations), default=0) for r in requests)


def largest_that_fits(most: int, fits: Callable[[int], bool]) -> int:
    """The largest count up to `most` that fits, by bisection, or 0 if none does."""
    if fits(most):
        return most
    low, high = 0, most - 1
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return low


def capped(row: Row, characters: int) -> Row:
    """Each field with at most so many characters: its start and its end, without the middle."""
    return {field: _both_ends(text, characters) for field, text in row.items()}


def bounded(row: Row, window: int) -> Row:
    """The row without text that could not fit, however it were tokenised."""
    return capped(row, window * MAX_CHARACTERS_A_TOKEN)


def shortened(row: Row, window: int, length: Callable[[Row], int]) -> Row:
    """The row with the middle of its longest fields cut out, so that its prompt fits."""
    most = max(map(len, row.values()))
    kept = largest_that_fits(most, lambda n: length(capped(row, n)) <= window)
    if kept == 0 and most > 0:
        raise HandfulError(
            f"The instruction, template and labels leave no room for text in the model's window "
            f"of {window} tokens. Shorten them, or use a model with a longer window."
        )
    return capped(row, kept)


def _both_ends(text: str, characters: int) -> str:
    if len(text) <= characters or characters < 2 * len(GAP):
        return text[:characters]
    end = (characters - len(GAP)) // 2
    return text[: characters - len(GAP) - end] + GAP + text[-end:]
