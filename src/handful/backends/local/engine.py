"""A loaded language model that answers requests without repeating work."""

import functools
import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from handful.backends import identity
from handful.backends.base import Backend, Checked, Identity
from handful.backends.local import check, devices, hub, loading, precisions
from handful.backends.local.allocator import return_freed_memory
from handful.backends.local.attention import ContextCache
from handful.backends.local.disk import DiskCache
from handful.backends.local.output_layer import OutputLayer, States
from handful.backends.local.runners import PackedRunner, PlainRunner
from handful.backends.local.tree import Span
from handful.backends.presets import preset_of
from handful.core.capabilities import Capability
from handful.core.errors import HandfulError, HandfulWarning
from handful.core.hashing import digest
from handful.core.tokens import Branches, Request, Tokens


class Engine(Backend):
    """A causal language model, by Hub name or folder. Classifiers and threads can share one.

    Args:
        model: Or "accurate", for a larger model in the precision that suits the device.
        device: "cpu", "cuda", "cuda:1" or "mps". By default the best one present.
        dtype: By default float32. "int8" is two to three times as quick on a CPU. Where it cannot
            run it warns, and float32 is used; "quickest" is the same with no warning. "bfloat16"
            and "float16" halve the memory, but a row's answer then depends on its batch.
        pack_size: The most tokens in one forward call. It halves when memory runs out.
        cache: A file in which to keep every result, for experiments that repeat requests.
        revision: A commit, tag or branch on the Hub. By default the main branch.
    """

    capabilities = frozenset(Capability)

    def __init__(
        self,
        model: str | os.PathLike[str],
        *,
        device: str | None = None,
        dtype: str | torch.dtype | None = None,
        pack_size: int | None = None,
        cache: str | Path | None = None,
        revision: str | None = None,
    ) -> None:
        if pack_size is not None and pack_size < 1:
            raise HandfulError(f"pack_size must be 1 or more, not {pack_size}.")
        self.preset = preset_of(model)
        self.name, dtype = precisions.resolve(model, device, dtype)
        self.model, self.tokenizer, self.checksum, self.dtype = precisions.load_to_run(
            self.name, device, dtype, revision
        )
        self.revision = hub.commit_of(self.name, revision)
        self._reload = functools.partial(
            Engine,
            model if self.preset else self.name,
            device=device,
            dtype=dtype,
            pack_size=pack_size,
            cache=cache,
            revision=self.revision,
        )
        config = self.model.config.get_text_config()
        self.window = loading.window_of(config)
        self.layer_count: int = config.num_hidden_layers
        self.device = str(self.model.device)
        self.end_tokens = _end_tokens(self.model, self.tokenizer)
        self._settings = identity.settings_of(self.model.config)

        self._lock = threading.RLock()  # a call hooks into the model and switches its attention
        self.head = OutputLayer(self.model, self._lock)
        self._off_gpu: devices.Moved = []
        self._noises: dict[str, float] = {}  # by a digest of the prompts that were checked
        self._disk = DiskCache(cache) if cache else None
        self._plain = PlainRunner(self.model)
        usual_pack, block_size = devices.pack_and_block_sizes(self.model.device)
        pack_size = pack_size or precisions.fused_pack_size(self.model) or usual_pack
        self._packed = PackedRunner(self.model, pack_size, block_size)
        self._own_contexts: WeakKeyDictionary[object, ContextCache] = WeakKeyDictionary()
        self._packs_up_to = check.longrope_threshold(config) or self.window
        self._unchecked_past = getattr(config, "sliding_window", None) or None
        objection = check.objection_in_config(config)
        if not objection and precisions.needs_check(self.checksum, self.dtype):
            with torch.inference_mode(), devices.explain_out_of_memory(self.name, self.device):
                objection = check.objection_in_trial(self.model)
        if objection:
            self._stop_packing(0, objection)

    def checked(self, prompts: Sequence[Tokens]) -> Checked:
        is_approximate = self.dtype == "int8" and precisions.needs_check(self.checksum, "int8")
        if not is_approximate or len(prompts) < 2:
            return Checked(self)
        with self._lock:
            if (key := digest(prompts)) not in self._noises:
                self._noises[key] = self.noise(prompts)
            if (noise := self._noises[key]) <= precisions.MOST_NOISE:
                return Checked(self)
            notice = (
                f"int8 failed its check on your rows: its error is {noise:.0%} of the differences "
                f"between them, and the limit is {precisions.MOST_NOISE:.0%}. "
                f"{self.name} runs in float32."
            )
            return Checked(self.in_float32, notice)

    def noise(self, prompts: Sequence[Tokens]) -> float:
        """int8's error in the answer states of these prompts, over their spread in float32."""
        with devices.explain_out_of_memory(self.name, self.device):
            stored, _ = loading.load_as_stored(self.name, self.revision)
            exact = precisions.exact_answers(stored, prompts)
        del stored
        return_freed_memory()
        return precisions.noise(self.states([Request(prompt) for prompt in prompts]).answer, exact)

    @functools.cached_property
    def in_float32(self) -> "Engine":
        """This engine, or another, since other classifiers may share this one."""
        return self if self.dtype == "float32" else self._reload(dtype="float32")

    @property
    def could_use_int8(self) -> bool:
        """Whether it is in another precision, though int8 would run here."""
        usable, _ = precisions.usable("int8", self.model.device, self.model.config)
        return usable == "int8" != self.dtype

    @property
    def packs(self) -> bool:
        """Whether the model takes the fast path."""
        return self._packs_up_to > 0

    @functools.cached_property
    def identity(self) -> Identity:
        # The checksum rounds to bfloat16. Rounding to float16 first would change some values.
        weights = self.checksum
        if self.dtype == "float16":
            weights = identity.checksum(loading.load_as_stored(self.name, self.revision)[0])
        tokenizer = identity.tokenizer_digest(self.tokenizer)
        return {"weights": weights, "configuration": self._settings, "tokenizer": tokenizer}

    @property
    def tokens_run(self) -> int:
        """How many tokens have gone through the model for callers."""
        return self._packed.tokens_run + self._plain.tokens_run

    def states(self, requests: Sequence[Request], layers: Sequence[int] = ()) -> States:
        """Run the requests. `layers` are inner layers to read too, counted from 1."""
        with self._lock, devices.explain_out_of_memory(self.name, self.device):
            devices.move_back(self._off_gpu)
            self._off_gpu = []
            if self._disk is None:
                tables = self._tables(requests, layers)
            else:
                scope = digest([self.checksum, self._settings, self.dtype, list(layers)])
                tables = self._disk.fetch(scope, requests, lambda new: self._tables(new, layers))
        return States(self.head, requests, tables)

    @contextmanager
    def own_contexts(self, owner: object) -> Iterator[None]:
        if self.dtype == "int8":  # its keys are the same to the last bit, whichever pass made them
            yield
            return
        with self._lock:
            common = self._packed.contexts
            if owner not in self._own_contexts:
                common.clear()  # or the owner's contexts would be held twice, from its fit
            self._packed.contexts = self._own_contexts.get(owner, common).copy()
            try:
                yield
                self._own_contexts.setdefault(owner, self._packed.contexts)
            finally:
                self._packed.contexts = common

    def free_gpu(self) -> None:
        """Keep the weights in main memory until the next request, so others can use the GPU."""
        with self._lock:
            self._packed.contexts.clear()
            self._own_contexts.clear()
            self._off_gpu += devices.move_off_gpu(self.model)

    @torch.inference_mode()
    def _tables(self, requests: Sequence[Request], layers: Sequence[int]) -> list[Tensor]:
        spans = [_spans(request, bool(layers)) for request in requests]
        by_runner: dict[PackedRunner | PlainRunner, list[int]] = {}
        for i, own in enumerate(spans):
            by_runner.setdefault(self._runner(max(len(s.tokens) for s in own)), []).append(i)
        tables: dict[int, Tensor] = {}
        for runner, members in by_runner.items():
            table, rows = runner.run([span for i in members for span in spans[i]], layers)
            stream = iter(rows)
            for i in members:
                tables[i] = _gather(requests[i], table, [next(stream) for _ in spans[i]])
        return [tables[i] for i in range(len(requests))]

    def _runner(self, length: int) -> PackedRunner | PlainRunner:
        if length > self.window:
            raise HandfulError(f"{length} tokens do not fit in a window of {self.window}.")
        # A sliding window can be thousands of tokens long, so it is tried only once it is crossed.
        window = self._unchecked_past
        if window is not None and window < length <= self._packs_up_to:
            reach = min(window + window // 2, self._packs_up_to - 5)
            if objection := check.objection_in_trial(self.model, reach):
                self._stop_packing(window, f"past {window} tokens {objection}")
            self._unchecked_past = None  # only now, so that a check that failed to run is repeated
        return self._packed if length <= self._packs_up_to else self._plain

    def _stop_packing(self, length: int, reason: str) -> None:
        self._packs_up_to = length
        warnings.warn(
            f"{self.name} cannot share work between prompts, because {reason}. It runs one pass "
            "a prompt, which gives the same scores more slowly.",
            HandfulWarning,
            stacklevel=3,
        )

    def __repr__(self) -> str:
        return f"Engine({self.name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reload, ()  # an unpickled copy loads the weights again


def _end_tokens(model: Any, tokenizer: Any) -> set[int]:
    ends = getattr(model.generation_config, "eos_token_id", None)
    return {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}


def _spans(request: Request, pooling: bool) -> list[Span]:
    """The prompt, then each continuation of several tokens. Its last token needs no state."""
    prompt, end = request.prompt, len(request.prompt)
    if not prompt:
        raise HandfulError("A prompt needs at least one token.")
    start = max(0, end - request.pooled) if pooling else end - 1
    longer = (Span(prompt + tokens[:-1], end) for tokens in request.continuations if tokens[1:])
    return [Span(prompt, start), *longer]


def _gather(request: Request, table: Tensor, span_rows: list[list[int]]) -> Tensor:
    """One request's rows of the table, in the order that `States` expects."""
    prompt_rows, *longer = span_rows
    branches = Branches.of(request.continuations)
    rows = [prompt_rows[-1]] * branches.size
    for path, found in zip((p for p in branches.rows if p[1:]), longer, strict=True):
        for branch, row in zip(path[1:], found, strict=True):
            rows[branch] = row
    if table.shape[1] == 1:
        return table[rows, 0]
    inner = table[prompt_rows, 1:]
    return torch.cat([table[rows, 0], inner[-1], inner.mean(dim=0)])
