"""Short answers in words, from the chat route that every kind of server has."""

import warnings
from contextlib import suppress
from typing import Any

import httpx

from handful.backends.remote.client import Client, Refused, is_loopback
from handful.backends.remote.ollama import Ollama
from handful.backends.remote.server import Messages, listed_models, understood
from handful.core.errors import HandfulError, HandfulWarning, listing

MOST_TOKENS = 120
# Services accept different fields, so these are tried in turn. A model that reasons needs room.
FIELDS: tuple[dict[str, Any], ...] = (
    {"max_tokens": MOST_TOKENS, "temperature": 0, "store": False, "reasoning_effort": "none"},
    {"max_tokens": MOST_TOKENS, "temperature": 0, "store": False},
    {"max_completion_tokens": 20 * MOST_TOKENS, "store": False},
    {"max_tokens": MOST_TOKENS, "temperature": 0},
)


class ChatWriter:
    """It needs no scores, so it also works with services that cannot label rows."""

    def __init__(self, url: httpx.URL, name: str | None, timeout: float) -> None:
        self._client, self._fields = Client(url, timeout), list(FIELDS)
        path = url.path.rstrip("/")
        self._root = "/v1" if not path or path.endswith("/v1") else ""
        with understood(self._client, "list of models"):
            if Ollama.is_behind(self._client):  # it is asked whether the model runs elsewhere
                name = Ollama(self._client, name).name
            self.name = name or self._only_model()

    def announce(self, texts: int) -> None:
        if not is_loopback(url := self._client.url):
            how = "" if url.scheme == "https" else " unencrypted"
            message = f"Your text leaves this machine: about {texts:,} rows go{how} to {url}."
            warnings.warn(message, HandfulWarning, stacklevel=2)

    def reply(self, messages: Messages) -> str:
        while len(self._fields) > 1:
            with suppress(Refused):
                return self._reply(messages)
            del self._fields[0]
        return self._reply(messages)

    def _reply(self, messages: Messages) -> str:
        body = {"model": self.name, "messages": messages, **self._fields[0]}
        with understood(self._client, "text"):
            reply = self._client.call(f"{self._root}/chat/completions", body)
            return str(reply["choices"][0]["message"]["content"] or "")

    def _only_model(self) -> str:
        served = list(listed_models(self._client, f"{self._root}/models"))
        if not served:
            self._client.call(f"{self._root}/models")  # raises the reason, such as a missing key
        if len(served) != 1:
            raise HandfulError(
                f"The server at {self._client.url} has {len(served)} models. Name one with "
                f"--model (name= in Python){': ' if served else ''}{listing(served)}."
            )
        return served[0]
