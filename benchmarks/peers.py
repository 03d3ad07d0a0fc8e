"""Other ways to score labels after prompts. speed.py runs this, maybe in another environment.

A peer takes a model and the labels, and returns a function from prompts to label log-scores.
"""

import json
import os
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Scorer = Callable[[list[str]], Any]  # [prompts, labels]


def load(name: str) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_grad_enabled(False)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    return model.eval(), AutoTokenizer.from_pretrained(name)


def cached_prefix(name: str, labels: list[str]) -> Scorer:
    """A careful hand-written loop: one cache, cropped back to what the next prompt shares."""
    import inspect

    import torch
    from transformers import DynamicCache

    model, tokenizer = load(name)
    keyword = (
        "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
    )
    cache, cached = DynamicCache(config=model.config), []

    def log_p(tokens: list[int], last: int) -> Any:
        nonlocal cached
        same = min(shared(cached, tokens), len(tokens) - last)
        if len(cached) > same:
            cache.crop(same - len(cached))
        output = model(torch.tensor([tokens[same:]]), logits_to_keep=last, **{keyword: cache})
        cached = tokens
        return output.logits[0].log_softmax(dim=1).numpy()

    return partial(by_branches, log_p, tokenizer.encode, labels)


def by_branches(log_p: Callable, encode: Callable, labels: list[str], prompts: list[str]) -> Any:
    """One call a prompt, and one more for each label of several tokens."""
    endings, scores = [encode(label) for label in labels], []
    for prompt in prompts:
        tokens = encode(prompt)
        row = log_p(tokens, 1)[0][[ending[0] for ending in endings]]
        for i, ending in enumerate(endings):
            if rest := ending[1:]:
                row[i] += log_p(tokens + ending[:-1], len(rest))[range(len(rest)), rest].sum()
        scores.append(row)
    return scores


def lm_eval(name: str, labels: list[str]) -> Scorer:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM(name, device="cpu", dtype="float32")

    def score(prompts: list[str]) -> Any:
        asked = [Instance("loglikelihood", {}, (p, label), 0) for p in prompts for label in labels]
        found = model.loglikelihood(asked, disable_tqdm=True)
        return np.reshape([log_p for log_p, _ in found], (len(prompts), -1))

    return score


def llama_cpp(path: str, labels: list[str], flash_attn: bool) -> Scorer:
    """llama.cpp through llama-cpp-python's C calls, reusing its cache where prompts start alike."""
    import llama_cpp as cpp
    from scipy.special import log_softmax

    threads = {"n_threads": thread_count(), "n_threads_batch": thread_count()}
    sizes = {"n_ctx": 2048, "n_batch": 2048}
    llama = cpp.Llama(path, flash_attn=flash_attn, verbose=False, **sizes, **threads)
    batch, cached = cpp.llama_batch_init(2048, 0, 1), []

    def log_p(tokens: list[int], last: int) -> Any:
        nonlocal cached
        same = min(shared(cached, tokens), len(tokens) - last)
        cpp.llama_memory_seq_rm(cpp.llama_get_memory(llama.ctx), 0, same, -1)
        batch.n_tokens = len(tokens) - same
        for i, place in enumerate(range(same, len(tokens))):
            batch.token[i], batch.pos[i] = tokens[place], place
            batch.n_seq_id[i], batch.seq_id[i][0] = 1, 0
            batch.logits[i] = place >= len(tokens) - last
        if cpp.llama_decode(llama.ctx, batch):
            raise RuntimeError("llama_decode failed")
        cached = tokens
        logits = np.ctypeslib.as_array(cpp.llama_get_logits(llama.ctx), (last, llama.n_vocab()))
        return log_softmax(logits, axis=1)

    return partial(by_branches, log_p, lambda text: llama.tokenize(text.encode()), labels)


def llama_cpp_batched(path: str, labels: list[str], flash_attn: bool, at_once: int) -> Scorer:
    """llama.cpp with several rows in a batch, and a sequence for each label of several tokens.

    All sequences share the cells of the context, and a row's labels share the row's.
    """
    import llama_cpp as cpp

    llama = cpp.Llama(path, n_ctx=32, verbose=False)  # for its weights and its tokenizer
    endings = [llama.tokenize(label.encode(), add_bos=False) for label in labels]
    longer = [i for i, ending in enumerate(endings) if ending[1:]]
    each = max(1, len(longer))
    at_once = min(at_once, max(1, 63 // each))
    settings = cpp.llama_context_default_params()
    settings.n_ctx = settings.n_batch = 8192
    settings.n_seq_max, settings.kv_unified = 1 + at_once * each, True
    settings.n_threads = settings.n_threads_batch = thread_count()
    settings.flash_attn = settings.flash_attn_type = int(flash_attn)  # renamed between versions
    context = cpp.llama_init_from_model(llama.model, settings)
    memory, batch = cpp.llama_get_memory(context), cpp.llama_batch_init(8192, 0, each)
    cached: list[int] = []

    decode = partial(decode_entries, context, batch, llama.n_vocab())

    def score_some(rows: list[list[int]]) -> list[np.ndarray]:
        entries = []
        for r, tokens in enumerate(rows):
            own, end = list(range(1 + r * each, 1 + (r + 1) * each)), len(tokens)
            for sequence in own:
                cpp.llama_memory_seq_rm(memory, sequence, -1, -1)
                cpp.llama_memory_seq_cp(memory, 0, sequence, -1, -1)
            entries += [(tokens[i], i, own, i == end - 1) for i in range(len(cached), end)]
            for sequence, i in zip(own, longer, strict=False):
                entries += [(t, end + j, [sequence], True) for j, t in enumerate(endings[i][:-1])]
        log_p, scores = decode(entries), []
        for _ in rows:
            scores.append(next(log_p)[[ending[0] for ending in endings]])
            for i in longer:
                scores[-1][i] += sum(next(log_p)[token] for token in endings[i][1:])
        return scores

    def score(prompts: list[str]) -> Any:
        rows = [llama.tokenize(prompt.encode()) for prompt in prompts]
        length = min(min(shared(rows[0], row), len(row) - 1) for row in rows)
        same = min(shared(cached, rows[0]), length)
        cpp.llama_memory_seq_rm(memory, 0, same, -1)
        if same < length:
            decode([(rows[0][i], i, [0], False) for i in range(same, length)])
        cached[:] = rows[0][:length]
        return [
            s for at in range(0, len(rows), at_once) for s in score_some(rows[at : at + at_once])
        ]

    return score


def decode_entries(context: Any, batch: Any, vocabulary: int, entries: list[tuple]) -> Any:
    """Each is a token, its position, its sequences, and whether its logits are wanted."""
    import llama_cpp as cpp
    from scipy.special import log_softmax

    batch.n_tokens = len(entries)
    for i, (token, place, sequences, wanted) in enumerate(entries):
        batch.token[i], batch.pos[i], batch.logits[i] = token, place, wanted
        batch.n_seq_id[i] = len(sequences)
        for j, sequence in enumerate(sequences):
            batch.seq_id[i][j] = sequence
    if cpp.llama_decode(context, batch):
        raise RuntimeError("llama_decode failed")
    found = (cpp.llama_get_logits_ith(context, i) for i, entry in enumerate(entries) if entry[3])
    return (log_softmax(np.ctypeslib.as_array(z, (vocabulary,))) for z in found)


def thread_count() -> int:
    return int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)


class Peer(NamedTuple):
    make: Callable[..., Scorer]
    caches: bool = False
    gguf: str | None = None  # the file that it loads, in place of the model


PEERS = {
    "cached-prefix": Peer(cached_prefix, caches=True),
    "lm-eval": Peer(lm_eval),
    "llama.cpp-f32": Peer(llama_cpp, caches=True, gguf="f32.gguf"),
    "llama.cpp-q8": Peer(llama_cpp, caches=True, gguf="q8_0.gguf"),
}


def shared(a: list[int], b: list[int]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False)))


def peak_megabytes() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage would count the parent's peak too
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) // 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 2**20


def main(name: str, path: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    workload = json.loads(path.read_text())
    # llama.cpp's flash attention is its quicker kind on whole prompts, and its slower on a query.
    tuning = {"flash_attn": workload["select"] != "fixed"} if PEERS[name].gguf else {}
    score = PEERS[name].make(workload["model"], workload["labels"], **tuning)
    scores, seconds = [], 0.0
    for warm_up, *prompts in zip(*workload["prompts"], strict=True):  # each context in turn
        if PEERS[name].caches or len(workload["labels"]) < 10:  # with many, one row takes a minute
            score([warm_up])
        start = time.perf_counter()
        scores.append(np.array(score(prompts), dtype=float))
        seconds += time.perf_counter() - start
    total = scores[0] if len(scores) == 1 else 2 * scores[0] - scores[1]  # ICCD at alpha=1
    odds = np.exp(total - total.max(axis=1, keepdims=True))
    found = {
        "rows_a_second": len(total) / seconds,
        "peak_megabytes": peak_megabytes(),
        "probabilities": (odds / odds.sum(axis=1, keepdims=True)).tolist(),
    }
    path.write_text(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
