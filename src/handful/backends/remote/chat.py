"""Any service with OpenAI's chat completions."""

from contextlib import suppress
from itertools import product
from typing import Any

from handful.backends.remote.client import Client, Refused
from handful.backends.remote.exact import TRIAL
from handful.backends.remote.lettered import TOP, LetteredServer, Likeliest
from handful.backends.remote.server import Messages, listed_models

# A chat model would otherwise reply to the examples, and not continue them.
INSTRUCTION = "Continue the user's text with the letter of the last label, and nothing else."

# Services accept different fields. The first combination that gives scores is used.
LIMITS: tuple[dict[str, Any], ...] = (
    {"max_tokens": 1},
    {"max_completion_tokens": 1},
    {"max_completion_tokens": 1, "reasoning_effort": "none"},
)
CACHING: tuple[dict[str, Any], ...] = ({"prompt_cache_key": "handful"}, {})


class ChatService(LetteredServer):
    kind = "a chat service"
    concurrency = 4

    @staticmethod
    def is_behind(client: Client) -> bool:
        return True  # the last resort, which `explore` puts to the test

    def models(self) -> dict[str, Any]:
        return dict.fromkeys(listed_models(self.client, self._route("models")))

    def explore(self) -> None:
        refusals = []
        for caching, limit in product(CACHING, LIMITS):
            self._fields = caching | limit
            try:
                reply = self._complete([{"role": "user", "content": TRIAL}])
            except Refused as refusal:
                refusals.append(refusal)
                continue
            with suppress(LookupError, TypeError):
                if _top_tokens(reply):
                    self.facts = reply.get("model")  # often a dated version of the name
                    return
        if len(refusals) == len(CACHING) * len(LIMITS):
            raise refusals[-len(LIMITS)]  # that of the plainest request
        raise self.client.error(
            f"returned no scores for {self.name}. Choose a model that supports logprobs."
        )

    def likeliest(self, prompt: str | Messages) -> Likeliest:
        if isinstance(prompt, str):
            prompt = [
                {"role": "system", "content": INSTRUCTION},
                {"role": "user", "content": prompt},
            ]
        reply = self._complete(prompt)
        if reply.get("model") != self.facts:
            raise self.swapped(reply.get("model"))
        usage, words = reply.get("usage") or {}, sum(len(m["content"].split()) for m in prompt)
        read = usage.get("prompt_tokens") or 0
        if 0 < read < words * 3 // 4:  # a word is at least one token, nearly always
            raise self.cut(read, f"a text of {words} words")
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        return Likeliest(_top_tokens(reply), read - cached)

    def check_unchanged(self) -> None:
        """Each reply names its model, and the list of models says no more."""

    def _choose(self, name: str | None, served: list[str]) -> str:
        """Services accept names that they do not list."""
        if not name and not served:
            self.client.call(self._route("models"))  # raises the reason, such as a missing key
        return name or super()._choose(name, served)

    def _complete(self, messages: Messages) -> Any:
        body = {"model": self.name, "messages": messages, "logprobs": True, "top_logprobs": TOP}
        return self.client.call(self._route("chat/completions"), body | self._fields)

    def _route(self, name: str) -> str:
        path = self.client.url.path.rstrip("/")
        return f"/v1/{name}" if not path or path.endswith("/v1") else f"/{name}"


def _top_tokens(reply: Any) -> Any:
    return reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
