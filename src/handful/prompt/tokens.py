"""Text to tokens. Token boundaries and control tokens are handled here and nowhere else."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import tokenizers

from handful.core.tokens import Tokens, shared_length

# Stands before each control token that the template's author wrote. It is a lone surrogate, which
# users' text cannot hold once it has been read, so that text cannot forge a control token.
MARK = "\udfff"

OVERLAP = 48  # characters of known text that are tokenised again with what follows them
ANCHOR = 3  # tokens of that overlap which must come out as before


def visible(text: str) -> str:
    return text.replace(MARK, "")


@lru_cache(maxsize=2)  # building one would be the slowest part of fitting again
def _plain_backend(saved: str) -> tokenizers.Tokenizer:
    """A copy of a tokenizer, free of saved truncation and padding."""
    backend = tokenizers.Tokenizer.from_str(saved)
    backend.no_truncation()
    backend.no_padding()
    return backend


class Tokeniser:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        backend = getattr(tokenizer, "backend_tokenizer", None)
        self._backend = None if backend is None else _plain_backend(backend.to_str())
        self._is_remote = getattr(tokenizer, "is_remote", False)
        self._last_split: tuple[object, int, tuple[Tokens, ...]] = (None, 0, ())
        chat = str(tokenizer.chat_template or "")
        self._controls = {
            token.content: index
            for index, token in tokenizer.added_tokens_decoder.items()
            if token.special or (token.content.strip() and token.content in chat)
        }
        longest_first = sorted(self._controls, key=len, reverse=True)
        names = "|".join(map(re.escape, longest_first)) or "(?!)"
        self._any = re.compile(f"({names})")
        self._marked = re.compile(f"{MARK}({names})")
        plain, special = (tokenizer.encode("a", add_special_tokens=s) for s in (False, True))
        self._opening = tuple(special[: special.index(plain[0])])  # BOS, if this tokenizer adds it
        candidates = (tokenizer.bos_token_id, tokenizer.eos_token_id, 0)
        self.start: int = next(token for token in candidates if token is not None)

    def trust(self, text: str) -> str:
        """Let the control tokens in this text act as control tokens."""
        return self._any.sub(rf"{MARK}\1", text)

    def first_control(self, text: str) -> str:
        """Trusted text up to the end of its first control token, or all of it."""
        found = self._marked.search(text)
        return text[: found.end()] if found else text

    def encode(self, text: str) -> Tokens:
        """A whole prompt as the model would see it, with exactly one BOS if it takes one."""
        tokens = self._encode(text)
        return tokens if tokens[: len(self._opening)] == self._opening else self._opening + tokens

    def decode(self, tokens: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
        return text

    def extend(self, text: str, tokens: Tokens, tails: Sequence[str]) -> list[tuple[int, Tokens]]:
        """For each tail, `(n, more)` such that `encode(text + tail) == tokens[:n] + more`.

        Tokens can merge across the join, so the end of `text` is tokenised again with the tail.
        If those tokens do not match `tokens` just before the join, the whole text is tokenised.
        """
        cut = max(0, len(text) - OVERLAP)
        overlap = text[cut - (text[cut - 1 : cut] == MARK) :] if cut else ""
        alone = self._encode(overlap)
        results = []
        for tail in tails:
            joined = self._encode(overlap + tail) if overlap else ()
            same = shared_length(alone, joined)
            if same > ANCHOR and tokens[same - ANCHOR - len(alone) :] == alone[same - ANCHOR :]:
                results.append((len(tokens) - len(alone) + same, joined[same:]))
            else:
                whole = self.encode(text + tail)
                same = shared_length(tokens, whole)
                results.append((same, whole[same:]))
        return results

    def split(
        self, text: str, tokens: Tokens, answers: Sequence[str]
    ) -> tuple[Tokens, tuple[Tokens, ...]]:
        """The prompt's tokens and each answer's, as if each whole string were tokenised at once.

        The prompt ends where the first answer departs from it, so that a token which spans the
        join counts with the answers, and all of them are scored from the same place.
        """
        ending, (known, moved, ends) = (tokens[-ANCHOR - 1 :], *answers), self._last_split
        if ending != known:
            extended = self.extend(text, tokens, answers)
            end = min(kept for kept, _ in extended)
            moved, ends = len(tokens) - end, tuple(tokens[end:n] + more for n, more in extended)
            if self._is_remote and moved <= 1:  # spare a request for each answer of each row
                self._last_split = ending, moved, ends
        return tokens[: len(tokens) - moved] or (self.start,), ends

    def _encode(self, text: str) -> Tokens:
        shown = visible(text)
        if len(self._any.findall(shown)) == len(text) - len(shown):  # every control is trusted
            if self._backend is None:
                return tuple(self._tokenizer.encode(shown, add_special_tokens=False, verbose=False))
            return tuple(self._backend.encode(shown, add_special_tokens=False).ids)
        tokens: list[int] = []
        for i, part in enumerate(self._marked.split(text)):  # odd parts are control tokens
            tokens += [self._controls[part]] if i % 2 else self._as_text(visible(part))
        return tuple(tokens)

    @cached_property
    def _as_text(self) -> Callable[[str], list[int]]:
        """An encoder that treats control tokens as ordinary text."""
        if self._backend is None:
            options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
            return lambda text: self._tokenizer.encode(text, **options)
        spec = json.loads(self._backend.to_str())
        for token in spec["added_tokens"]:
            token["special"] = token["content"] in self._controls
        spelling = tokenizers.Tokenizer.from_str(json.dumps(spec))
        spelling.encode_special_tokens = True
        return lambda text: spelling.encode(text, add_special_tokens=False).ids
