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
# Words that show a cell to be a column's name, though not that it holds the text.
HEADER_WORDS = TEXT_NAMES | LABEL_NAMES | {
    "answer", "response", "reply", "note", "detail", "title", "subject", "headline", "summary",
    "ticket", "complaint", "issue", "request", "reason", "remark", "verbatim", "email", "prompt",
    "transcript", "customer", "user", "product", "support", "survey", "raw", "full", "id",
    "texte", "texto", "testo", "tekst", "commentaire", "comentario", "kommentar", "antwort",
}  # fmt: skip

PREDICTED = "predicted_label"
CONFIDENCE = "confidence"
PARENT, PARENT_CONFIDENCE = "predicted_parent", "parent_confidence"  # with two levels
ANSWERED_BY = "answered_by"  # whether a student gave a row its label, or its teacher
SOURCE = "label_source"  # who gave a row its label
PERSON, MODEL = "person", "model"  # the values of that column
DISSENT = "model_prefers"  # the model's label, where it differs from a person's
RUNNER_UP, NEAREST = "runner_up", "nearest_example"  # the columns of --why
SUGGESTED = "suggested_label"  # marks a review file
ROW = "row"  # of a review or audit file: the line or row of the input

_ORDINAL = re.compile(r"\d+(st|nd|rd|th)|first|second|third|main|primary|secondary|tertiary")


def words(name: str) -> list[str]:
    """`Review Text`, ` review_text ` and `reviewText` all give the same words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def plain(name: str) -> str:
    return "".join(words(name))


def stem(name: str) -> tuple[str, ...]:
    """The words that `Topic`, `topic2`, `Topic.1` and `Second topic` have in common."""
    parts = (word.rstrip("0123456789") for word in words(name) if not _ORDINAL.fullmatch(word))
    return tuple(filter(None, parts))


def is_one_of(name: str, known: Container[str]) -> bool:
    key = plain(name)
    return key in known or key.removesuffix("s") in known


def is_header(name: str, alone: bool) -> bool:
    """Whether a cell is surely a column's name. Beside others, `question` may be a label."""
    parts = words(name)
    in_code = alone and name.isidentifier() and (len(parts) > 1 or name[-1].isdigit())  # Q1
    in_words = (alone or len(parts) > 1) and all(is_one_of(part, HEADER_WORDS) for part in parts)
    return in_code or in_words or plain(name) in ("id", "text", "label", "timestamp", "date")


def is_never_label(name: str) -> bool:
    """A column that handful wrote, or an ID such as `customer_id` or `Order No.`."""
    ours = {"predicted", "suggested", "confidence"} & set(words(name))
    is_id = {"id", "uuid", "no", "nr", "number"} & set(words(name)[-1:])
    return bool(ours or is_id) or name.startswith(("p_", SOURCE, DISSENT))


def unused(name: str, taken: Container[str]) -> str:
    """The name itself, or else the first of `name_2`, `name_3`... that is free."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
