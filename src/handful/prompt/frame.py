"""The text around questions and answers: separators, or a chat template's turns."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from handful.core.errors import HandfulError
from handful.prompt.tokens import Tokeniser

# Some chat templates print today's date, which would change the answers from day to day.
FROZEN_DATE = datetime(2025, 1, 1)
_DATE_STAND_IN = "{% macro strftime_now(format) %}\x01{{ format }}\x01{% endmacro %}"
_SYSTEM, _USER, _ASSISTANT = (f"\x00{role}\x00" for role in ("system", "user", "assistant"))


@dataclass(frozen=True)
class Frame:
    """A prompt is `opening`, each `question + turn + answer + gap`, then `question + ask`."""

    opening: str
    turn: str
    gap: str
    ask: str
    stop: str  # the text that ends an answer
    chat: bool

    @classmethod
    def plain(cls, tokeniser: Tokeniser, instruction: str | None, separator: str) -> "Frame":
        gap = tokeniser.trust(separator)
        opening = instruction + (gap or "\n") if instruction else ""
        return cls(opening, "", gap, "", gap if gap.strip(" ") else "\n", chat=False)

    @classmethod
    def of_chat(cls, tokeniser: Tokeniser, tokenizer: Any, instruction: str | None) -> "Frame":
        """Render a conversation of placeholders once, and keep what stands between them."""
        if not tokenizer.chat_template:
            raise HandfulError(
                "This model has no chat template. Leave chat off, or use an instruction-tuned one."
            )
        turns = [("user", _USER), ("assistant", _ASSISTANT), ("user", _USER)]
        text = _render(tokenizer, [("system", _SYSTEM), *turns]) if instruction else ""
        # Some templates have no system role, and some move its text to a later turn, where every
        # example would repeat it. With those, the instruction opens the first turn.
        if _SYSTEM not in text or _SYSTEM in text.partition(_USER)[2]:
            first = f"{_SYSTEM}\n\n{_USER}" if instruction else _USER
            text = _render(tokenizer, [("user", first), *turns[1:]])
        parts = re.split(f"{_USER}|{_ASSISTANT}", tokeniser.trust(text))
        if len(parts) != 4:
            raise HandfulError("This model's chat template cannot hold examples. Leave chat off.")
        opening, turn, gap, ask = (part.replace(_SYSTEM, instruction or "") for part in parts)
        ask = _up_to_answer(tokeniser, turn, ask)
        return cls(opening, turn, gap, ask, tokeniser.first_control(gap), chat=True)

    def shown(self, question: str, answer: str) -> str:
        return self._trimmed(question) + self.turn + answer

    def asked(self, question: str) -> str:
        return self._trimmed(question) + self.ask

    def _trimmed(self, question: str) -> str:
        return question.rstrip() if self.chat else question


def _up_to_answer(tokeniser: Tokeniser, turn: str, ask: str) -> str:
    """Extend the generation prompt, if need be, so that the answer comes straight after it."""
    if turn.startswith(ask):  # shown answers have more before them, such as gpt-oss's channel
        return turn
    if ask.rstrip().endswith("<think>"):  # the template always starts a reasoning block
        return ask + tokeniser.trust("\n</think>\n\n")
    return ask


def _render(tokenizer: Any, turns: list[tuple[str, str]]) -> str:
    try:
        text: str = tokenizer.apply_chat_template(
            [{"role": role, "content": content} for role, content in turns],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            thinking=False,
            chat_template=_DATE_STAND_IN + tokenizer.get_chat_template(),
        )
    except TemplateError:  # how a template refuses a role
        return ""
    return re.sub("\x01(.*?)\x01", lambda found: FROZEN_DATE.strftime(found[1]), text)
