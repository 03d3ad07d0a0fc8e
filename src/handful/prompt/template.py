"""Templates and label words. Everything here is text; nothing needs a model."""

import re
from collections.abc import Hashable, Mapping, Sequence
from string import Formatter

from handful.core.errors import HandfulError, listing
from handful.core.rows import LABEL, Row


class Template:
    """One example as text, such as `Review: {text}\\nSentiment: {label}`.

    A field is any name between braces, spaces and dots included. `{{` and `}}` are literal braces.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        parts = _parse(text)
        names = [name for _, name in parts if name is not None]
        if names.count(LABEL) != 1:
            raise HandfulError(
                f"The template must hold {{label}} exactly once, as in "
                f"'Review: {{text}}\\nSentiment: {{label}}'. It is {text!r}."
            )
        if names[-1] != LABEL or len(names) == 1:
            raise HandfulError(
                f"The template needs a field such as {{text}}, and {{label}} must be its last "
                f"field. It is {text!r}. (scoring='channel' moves the label first by itself.)"
            )
        at = [name for _, name in parts].index(LABEL)
        self.fields = tuple(dict.fromkeys(names[:-1]))
        self._parts = [(literal, name) for literal, name in parts[:at] if name is not None]
        self.cue = parts[at][0]  # between the last field and the label
        self.suffix = parts[-1][0] if at + 1 < len(parts) else ""  # after the label

    @classmethod
    def default(cls, fields: Sequence[str], text: str = "Text", label: str = "Label") -> "Template":
        """One line a field, and one for the label."""
        names = [text] if len(fields) == 1 else [_words(f).capitalize() for f in fields]
        lines = [f"{name}: {{{field}}}" for name, field in zip(names, fields, strict=True)]
        return cls("\n".join([*lines, label + ": {label}"]))

    def direct(self, row: Row, word: str) -> tuple[str, str]:
        """The example as a question and its answer: the input, then the label."""
        return self._body(row) + self.cue, word + self.suffix

    def channel(self, row: Row, word: str) -> tuple[str, str]:
        """The same with the label's line moved first, so that the input is the answer."""
        closing, newline, opening = self.cue.rpartition("\n")
        if not newline:  # all on one line, where punctuation before the first space ends the input
            closing = re.split(r"[\s\w]", opening)[0]
            opening = opening.removeprefix(closing)
        elif not opening.strip():  # the label stands on a line of its own, under its name
            closing, _, name = closing.rpartition("\n")
            opening = f"{name}\n{opening}"
        lead = self._parts[0][0]
        question = f"{opening.lstrip()}{word}{self.suffix}\n{lead}"
        return question, self._body(row).removeprefix(lead) + closing

    def _body(self, row: Row) -> str:
        return "".join(literal + row[name] for literal, name in self._parts)


def with_label_field(text: str) -> str:
    """A template for generation may say `{output}` for `{label}`."""
    return text if "{label}" in text else text.replace("{output}", "{label}")


def label_words(
    classes: Sequence[Hashable],
    given: Mapping[Hashable, str] | None,
    names: Sequence[Hashable] = (),
) -> list[str]:
    """Each class's word: the given one, or else its name or the label itself, made readable."""
    by_text = {str(label): word for label, word in (given or {}).items()}
    named = zip(classes, names or classes, strict=True)
    words = [str(by_text.get(str(label), _words(str(name)))).strip() for label, name in named]
    seen: dict[str, Hashable] = {}
    for label, word in zip(classes, words, strict=True):
        if not word:
            raise HandfulError(f"The label {label!r} has an empty label word. Give it one.")
        if seen.setdefault(word, label) != label:
            raise HandfulError(
                f"The labels {seen[word]!r} and {label!r} share the label word {word!r}, so the "
                "model cannot tell them apart. Give each its own with label_words (--label-word)."
            )
    unknown = sorted(set(by_text) - set(map(str, classes)))
    # A fold of a cross-validation may lack a class, so spare words are fine when none is missing.
    if unknown and not set(map(str, classes)) <= set(by_text):
        raise HandfulError(
            f"label_words names {listing(unknown)}, which no example has. "
            f"The labels are: {listing(classes)}."
        )
    return words


def _words(name: str) -> str:
    return re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", name)


def _parse(text: str) -> list[tuple[str, str | None]]:
    """Pairs of literal text and the field after it; only the last pair may lack a field."""
    try:
        parsed = list(Formatter().parse(text))
    except ValueError as error:
        raise HandfulError(
            f"The template {text!r} has a stray brace ({error}). Write {{{{ or }}}} for a real one."
        ) from error
    parts: list[tuple[str, str | None]] = []
    literal = ""
    for more, name, spec, conversion in parsed:
        literal += more
        if name is not None:
            name += (f"!{conversion}" if conversion else "") + (f":{spec}" if spec else "")
            if not name:
                raise HandfulError(f"The template {text!r} has a field with no name: {{}}.")
            parts.append((literal, name))
            literal = ""
    return [*parts, (literal, None)] if literal else parts
