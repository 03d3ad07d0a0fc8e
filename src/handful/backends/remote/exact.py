"""Servers that take token ids and score any next token, and so score whole labels exactly."""

import math
import re
from abc import abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

from handful.backends.remote.server import Messages, Reply, Server
from handful.core.tokens import Request, Tokens

SPARE_TOKENS = 8  # of the window: servers want room for the token that they write, and some more
LOOKS_SPECIAL = re.compile(r"<[^<>\s]{1,48}>|\[/?[A-Z_]{2,48}\]")
TRIAL = "One two three four five six seven eight"


class ExactServer(Server):
    requests_a_prompt = 2  # one tokenises

    @abstractmethod
    def next_tokens(self, prompt: Tokens, wanted: list[int], with_state: bool) -> Reply:
        """The raw log-probability of each wanted token, straight after the prompt."""

    def read(self, request: Request) -> Reply:
        """One visit to each branch, depth first, so that each extends a prompt in the cache."""
        branches: dict[Tokens, set[int]] = {(): set()}
        for tokens in request.continuations:
            for i, token in enumerate(tokens):
                branches.setdefault(tokens[:i], set()).add(token)
        found: dict[Tokens, float] = {}
        replies = []
        for branch in sorted(branches):
            wanted = sorted(branches[branch])
            reply = self.next_tokens(request.prompt + branch, wanted, self.has_state and not branch)
            found |= {(*branch, t): score for t, score in zip(wanted, reply.scores, strict=True)}
            replies.append(reply)
        scores = [sum(found[c[: i + 1]] for i in range(len(c))) for c in request.continuations]
        return Reply(scores, replies[0].state, sum(reply.tokens_run for reply in replies))

    def check_scores_are_raw(self, prompt: Tokens) -> None:
        """A server that reports scores after sampling gives each forced token all the mass."""
        tokens = sorted(set(prompt))[-2:]
        scores = [self.next_tokens(prompt, [token], False).scores[0] for token in tokens]
        if sum(map(math.exp, scores)) > 1.01:
            raise self.client.error(
                "reports scores after sampling, not the model's own. Start it with its default "
                "settings for log-probabilities."
            )


class HuggingFaceServer(ExactServer):
    """vLLM and SGLang run a Hugging Face tokenizer, which always parses special tokens in text."""

    concurrency = 8

    def explore_tokenizer(self, window: int | None) -> None:
        self._special = lru_cache(maxsize=4096)(self._is_one_token)
        stated = window or self.client.call("/tokenize", self._asking("a"))["max_model_len"]
        self.window = stated - SPARE_TOKENS
        roles = ("user", "assistant", "user")
        self.chat_template = self.render([{"role": role, "content": "a"} for role in roles]) or None
        names = filter(self._special, LOOKS_SPECIAL.findall(self.chat_template or ""))
        self.controls = {name: self._parse(name)[0] for name in names}

    def tokenise(self, text: str, with_start: bool = False) -> list[int]:
        """Cut the text inside each special token, so that the server never sees one whole."""
        cuts = [m.start() + 1 for m in LOOKS_SPECIAL.finditer(text) if self._special(m[0])]
        spans = pairwise([0, *cuts, len(text)])
        return [token for a, b in spans for token in self._parse(text[a:b], with_start and not a)]

    def render(self, messages: Messages, **options: Any) -> str:
        settings = {"enable_thinking": False, "thinking": False, "date_string": "01 Jan 2025"}
        body = {"model": self.name, "messages": messages, "chat_template_kwargs": settings}
        if not (tokens := self.client.ask("/tokenize", body).get("tokens")):
            return ""
        back = {"model": self.name, "tokens": tokens, "skip_special_tokens": False}
        reply = self.client.ask("/detokenize", back)
        return str(reply.get("prompt") or reply.get("text") or "")

    def _parse(self, text: str, with_start: bool = False) -> list[int]:
        return list(self.client.call("/tokenize", self._asking(text, with_start))["tokens"])

    def _asking(self, text: str, with_start: bool = False) -> Mapping[str, Any]:
        return {"model": self.name, "prompt": text, "add_special_tokens": with_start}

    def _is_one_token(self, text: str) -> bool:
        return len(self._parse(text)) == 1
