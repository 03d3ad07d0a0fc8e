"""Labels that people spell in several ways, or misspell."""

import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from handful.core.classes import MAX_CLASSES
from handful.core.errors import HandfulWarning, listing
from handful.core.levels import join_name, split_name

Label = str | int | bool

_WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]00?")


def merge_spellings(labels: list[Label], classes: Sequence[Label]) -> list[Label]:
    """Make one class of labels that differ only in case, spacing, a full stop, ".0" or type."""
    spellings: dict[str, Counter[Label]] = defaultdict(Counter)
    for label in labels:
        spellings[label_key(label)][label] += 1
    chosen = {key: _best_spelling(counts) for key, counts in spellings.items()}
    if len(set(map(type, chosen.values()))) > 1:  # classes must be sortable
        chosen = {key: str(label) for key, label in chosen.items()}
    chosen |= by_spelling(classes)
    for key, counts in spellings.items():
        if len(written := dict.fromkeys(map(str, counts))) > 1:
            variants = listing([repr(spelling) for spelling in written])
            message = f"The labels {variants} are taken as one class, {chosen[key]!r}."
            warnings.warn(message, HandfulWarning, stacklevel=3)
    return [chosen[label_key(label)] for label in labels]


def by_spelling(classes: Sequence[Label]) -> dict[str, Label]:
    """Each class by its `label_key`, and by its child's alone if no other class has that child."""
    children = [(label_key(child), c) for c in classes if (child := split_name(c)[1])]
    uses = Counter(key for key, _ in children)
    return {key: c for key, c in children if uses[key] == 1} | {label_key(c): c for c in classes}


def _best_spelling(counts: Counter[Label]) -> Label:
    """Prefer the number 1 to the text "1", that to "1.0", and otherwise the commonest spelling."""

    def rank(label: Label) -> tuple[bool, bool, int]:
        return not isinstance(label, str), not _WHOLE_FLOAT.fullmatch(str(label)), counts[label]

    label = max(counts, key=rank)
    return " ".join(label.split()) if isinstance(label, str) else label


@lru_cache(maxsize=4 * MAX_CLASSES, typed=True)  # asked several times for every example
def label_key(label: Label) -> str:
    text = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    if whole := _WHOLE_FLOAT.fullmatch(text):
        return whole[1]
    return join_name(*split_name(text.removesuffix("."))) or text


def likely_typos(labels: Sequence[Label]) -> Iterator[tuple[Label, Label]]:
    """Pairs of a rare label and one that is at least twice as common and one letter away."""
    counts = Counter(labels)
    commonest: dict[str, Label] = {}  # keyed by each spelling of a label with one letter left out
    for label, count in counts.most_common(MAX_CLASSES):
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
