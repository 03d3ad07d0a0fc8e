"""Labels that look like a misspelling of another label."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)

MOST_LABELS = 1_000  # more than this is refused later, as too many classes


def likely_typos(labels: Sequence[T]) -> Iterator[tuple[T, T]]:
    """Pairs of a rare label and one that is at least twice as common and one letter away."""
    counts = Counter(labels)
    commonest: dict[str, T] = {}  # keyed by each spelling of a label with one letter left out
    for label, count in counts.most_common(MOST_LABELS):
        variants = _without_one_letter(str(label).casefold())
        alike = (commonest[variant] for variant in variants if variant in commonest)
        if (common := max(alike, key=counts.__getitem__, default=None)) is not None:
            if counts[common] >= 2 * count:
                yield label, common
        else:
            commonest |= dict.fromkeys(variants, label)


def _without_one_letter(text: str) -> list[str]:
    """Two words share one of these if a letter was added, dropped, changed or moved."""
    if not 4 <= len(text) <= 100 or min(map(len, text.split()), default=0) < 2:
        return []  # "cat" and "car", or "plan A" and "plan B", differ on purpose
    return [text, *(text[:i] + text[i + 1 :] for i, c in enumerate(text) if not c.isdigit())]
