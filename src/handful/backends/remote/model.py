"""The back end for a model on a server."""

import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from handful.backends.base import Backend, Outputs
from handful.backends.local.devices import choose_device
from handful.backends.local.disk import DiskCache
from handful.backends.remote.chat import ChatService
from handful.backends.remote.client import Client, is_loopback, parse_url
from handful.backends.remote.llamacpp import LlamaCpp
from handful.backends.remote.ollama import Ollama
from handful.backends.remote.server import Reply, Server, ServerTokenizer, understood
from handful.backends.remote.sglang import SGLang
from handful.backends.remote.vllm import VLLM
from handful.backends.remote.writer import ChatWriter
from handful.core.capabilities import Capability
from handful.core.errors import HandfulWarning
from handful.core.hashing import digest
from handful.core.method import check_number
from handful.core.tokens import Request

KINDS: tuple[type[Server], ...] = (LlamaCpp, Ollama, VLLM, SGLang, ChatService)  # tried in order


class RemoteModel(Backend):
    """A model on llama.cpp, vLLM, SGLang, Ollama or an OpenAI-style chat service.

    It connects when it is first used, and finds out what the server can do. The key, if the
    server needs one, is read from $HANDFUL_API_KEY.

    Args:
        name: The model's name on the server. It may be left out if there is only one.
        concurrency: The most requests at once. By default 1 for llama.cpp and Ollama, 4 for a chat
            service, and 8 for vLLM and SGLang.
        timeout: Seconds to wait for a reply.
        device: Where the sentence encoder runs, on this machine.
    """

    dtype = "float32"  # of the arrays here; the precision of the weights is the server's affair

    def __init__(
        self,
        url: str,
        name: str | None = None,
        *,
        concurrency: int | None = None,
        timeout: float = 600,
        device: str | None = None,
    ) -> None:
        if concurrency is not None:
            check_number("concurrency", concurrency, least=1, whole=True)
        check_number("timeout", timeout, least=0.001)
        self.url, self._device = parse_url(url), device
        self._name, self._concurrency, self._timeout = name, concurrency, timeout
        self._rebuild = partial(
            RemoteModel, url, name, concurrency=concurrency, timeout=timeout, device=device
        )
        self._lock = threading.Lock()  # one batch at a time, so `concurrency` binds all threads
        self._announced: dict[str, int] = {}
        self._disk: DiskCache | None = None
        self.tokens_run = 0

    @cached_property
    def _server(self) -> Server:
        client = Client(self.url, self._timeout)
        with understood(client, "scores"):
            return next(kind for kind in KINDS if kind.is_behind(client))(client, self._name)

    @cached_property
    def name(self) -> str:  # type: ignore[override]
        return self._server.name

    @cached_property
    def device(self) -> str:  # type: ignore[override]
        return str(choose_device(self._device))

    @cached_property
    def checksum(self) -> str:  # type: ignore[override]
        return digest([self._server.kind, self.name, self._server.facts])[:24]

    @cached_property
    def window(self) -> int:  # type: ignore[override]
        return self._server.window

    @cached_property
    def lettered(self) -> bool:  # type: ignore[override]
        return self._server.top is not None

    @cached_property
    def capabilities(self) -> frozenset[Capability]:  # type: ignore[override]
        state = [Capability.LAST_STATE] if self._server.has_state else []
        return frozenset([Capability.LABEL_SCORES, *state])

    @cached_property
    def tokenizer(self) -> ServerTokenizer:
        if not self._announced:  # tokenising is the first thing that sends text
            self.announce("label", 0)
        return ServerTokenizer(self._server)

    @property
    def server_kind(self) -> str:
        return self._server.kind

    def describe(self) -> str:
        scores = f"the {self._server.top} likeliest tokens" if self.lettered else "exact scores"
        state = " and the last hidden state" if self._server.has_state else ""
        return f"{self.name}, on {self.server_kind} at {self.url}, which gives {scores}{state}"

    def connect(self) -> Self:
        """Reach the server now, and not at the first use."""
        self.describe()
        return self

    def announce(self, purpose: str, prompts: int) -> None:
        """A job announces its total first, so its chunks, being smaller, are not announced."""
        if is_loopback(self.url) or prompts <= self._announced.get(purpose, -1):
            return
        self._announced[purpose], each = prompts, self._server.requests_a_prompt
        count = f"{prompts * each:,} requests to {purpose}" if prompts else f"{each} requests a row"
        more = "" if self.lettered else ", and more for labels of several tokens"
        how = "" if self.url.scheme == "https" else " unencrypted"
        warnings.warn(
            f"Your text leaves this machine: it goes{how} to {self.url}, in about {count}{more}.",
            HandfulWarning,
            stacklevel=3,
        )

    def writer(self) -> ChatWriter:
        """The same model, asked for words in place of scores."""
        return ChatWriter(self.url, self._name, self._timeout)

    def cached_in(self, path: str | Path) -> "RemoteModel":
        """A twin that keeps every reply in a file, for experiments that repeat requests."""
        twin = self._rebuild()
        twin._disk = DiskCache(path)
        return twin

    def on(self, device: str | None) -> "RemoteModel":
        """A twin whose sentence encoder runs on another device."""
        return self._rebuild(device=device)

    def states(self, requests: Sequence[Request], layers: Sequence[int] = ()) -> "Replies":
        if self._disk is None:
            return Replies(requests, self._read(requests))
        scope = digest([self.checksum, self._server.has_state])
        return Replies(requests, self._disk.fetch(scope, requests, self._read))

    def _read(self, requests: Sequence[Request]) -> list[Tensor]:
        server = self._server
        with self._lock, understood(server.client, "scores"):
            # The first goes alone, so that the others find their shared context in the cache.
            replies = list(map(server.read, requests[:1]))
            replies += _map(server.read, requests[1:], self._concurrency or server.concurrency)
            server.check_unchanged()
            rows = [torch.tensor(r.scores + (r.state or []), dtype=torch.float64) for r in replies]
            if not all(row.float().isfinite().all() for row in rows):
                raise ValueError("a number is not finite")
            self.tokens_run += sum(reply.tokens_run for reply in replies)
        return rows

    def __repr__(self) -> str:
        return f"RemoteModel({str(self.url)!r}, name={self._name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._rebuild, ()  # without the key, which a copy reads from its own environment


class Replies(Outputs):
    """Each row holds a request's scores, and then its state if the server gives one."""

    def __init__(self, requests: Sequence[Request], rows: Sequence[Tensor]) -> None:
        self._rows = [(row, len(r.continuations)) for r, row in zip(requests, rows, strict=True)]

    def log_probabilities(self) -> Tensor:
        return torch.cat([row[:labels] for row, labels in self._rows])

    @property
    def answer(self) -> Tensor:
        states = torch.stack([row[labels:] for row, labels in self._rows]).float()
        return states if states.numel() else super().answer


def _map(read: Callable[[Request], Reply], requests: Sequence[Request], most: int) -> list[Reply]:
    if most == 1:
        return list(map(read, requests))
    threads = ThreadPoolExecutor(most, "handful-request")
    try:
        return list(threads.map(read, requests))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # after a failure, send no more
