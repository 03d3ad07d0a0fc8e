"""The names that people give to their text and label columns."""

import re
import unicodedata
from collections.abc import Container

TEXT_NAMES = frozenset({
    "text", "sentence", "message", "review", "comment", "body", "content", "description", "tweet",
    "utterance", "query", "question", "feedback", "document", "input", "post", "abstract",
})  # fmt: skip
LABEL_NAMES = frozenset(
    {"label", "category", "class", "intent", "sentiment", "topic", "target", "tag"}
)

PREDICTED = "predicted_label"
CONFIDENCE = "confidence"
SUGGESTED = "suggested_label"  # marks a review file


def words(name: str) -> list[str]:
    """`Review Text`, ` review_text ` and `reviewText` all give the same words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def plain(name: str) -> str:
    return "".join(words(name))


def is_one_of(name: str, known: Container[str]) -> bool:
    key = plain(name)
    return key in known or key.removesuffix("s") in known


def unused(name: str, taken: Container[str]) -> str:
    """The name itself, or else the first of `name_2`, `name_3`... that is free."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
