"""Labels that people spell in several ways."""

import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence

from handful.core.errors import HandfulWarning, listing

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
    chosen |= {label_key(label): label for label in classes}
    for key, counts in spellings.items():
        if len(written := dict.fromkeys(map(str, counts))) > 1:
            variants = listing([repr(spelling) for spelling in written])
            message = f"The labels {variants} are taken as one class, {chosen[key]!r}."
            warnings.warn(message, HandfulWarning, stacklevel=3)
    return [chosen[label_key(label)] for label in labels]


def _best_spelling(counts: Counter[Label]) -> Label:
    """Prefer the number 1 to the text "1", that to "1.0", and otherwise the commonest spelling."""

    def rank(label: Label) -> tuple[bool, bool, int]:
        return not isinstance(label, str), not _WHOLE_FLOAT.fullmatch(str(label)), counts[label]

    label = max(counts, key=rank)
    return " ".join(label.split()) if isinstance(label, str) else label


def label_key(label: Label) -> str:
    text = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    if whole := _WHOLE_FLOAT.fullmatch(text):
        return whole[1]
    return text.removesuffix(".") or text
