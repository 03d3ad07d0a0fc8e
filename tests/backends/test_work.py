"""What the engine does not do: repeat work, or hold more than it must."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from tiny import save_tiny

from handful import Engine
from handful.backends.local import output_layer
from handful.core.tokens import Request

CONTEXT = tuple(range(10, 110))
REQUESTS = [Request((*CONTEXT, 200 + i, 5, 6), ((7,), (8, 9), (8, 10))) for i in range(40)]


def test_no_token_is_computed_twice(tiny_model):
    engine = Engine(tiny_model)
    engine.states(REQUESTS[:20])
    assert engine.tokens_run == len(CONTEXT) + 20 * 4  # three of the query, one shared by labels
    engine.states(REQUESTS[20:])
    assert engine.tokens_run == len(CONTEXT) + 40 * 4


def test_kept_contexts_stay_under_their_cap(tiny_model):
    engine = Engine(tiny_model)
    contexts = engine._packed.contexts
    engine.states([Request((0, *CONTEXT))])
    contexts.max_bytes = 3 * contexts.bytes
    for first in range(1, 9):
        engine.states([Request((first, *CONTEXT))])
    assert contexts.bytes == contexts.max_bytes


def test_logits_of_a_large_vocabulary_exist_only_in_chunks(tmp_path):
    engine = Engine(save_tiny(tmp_path, vocab_size=250_000))
    sizes = []
    engine.model.lm_head.register_forward_hook(lambda _m, _i, output: sizes.append(output.numel()))
    scores = engine.states(REQUESTS).log_probabilities()
    assert len(scores) == 3 * len(REQUESTS)
    assert max(sizes) <= output_layer.CHUNK_FLOATS
    assert sum(sizes) == 2 * len(REQUESTS) * 250_000  # only where a score is read


def test_the_disk_cache_spares_a_second_run(tiny_model, tmp_path):
    first, second = (Engine(tiny_model, cache=tmp_path / "states.db") for _ in range(2))
    expected = first.states(REQUESTS).log_probabilities()
    assert torch.equal(second.states(REQUESTS).log_probabilities(), expected)
    assert second.tokens_run == 0
    other = Engine(save_tiny(tmp_path / "other", seed=1), cache=tmp_path / "states.db")
    assert not torch.allclose(other.states(REQUESTS).log_probabilities(), expected)


def test_threads_can_share_an_engine(engine):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda r: engine.states([r]).log_probabilities(), REQUESTS))
    np.testing.assert_allclose(
        torch.cat(found), engine.states(REQUESTS).log_probabilities(), atol=1e-4
    )
