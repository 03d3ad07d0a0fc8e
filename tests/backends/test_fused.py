"""The fused layers in float32, against transformers' own."""

import gc
import weakref

import numpy as np
import plain
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import WIDE, save_tiny

from handful import Engine
from handful.backends.local.fused import kernels, openmp, support
from handful.core.tokens import Request

pytestmark = pytest.mark.skipif(
    not support.suits_floats(torch.device("cpu")), reason="the fused layers are for x86 Linux"
)


@pytest.fixture(scope="module")
def fused(tmp_path_factory):
    return Engine(save_tiny(tmp_path_factory.mktemp("wide"), **WIDE), device="cpu")


def is_fused(engine):
    return "forward" in vars(engine.model.model.layers[0])


def assert_exact(engine, requests):
    expected = [
        plain.log_probability(engine.name, r.prompt + label, len(r.prompt))
        for r in requests
        for label in r.continuations
    ]
    np.testing.assert_allclose(engine.states(requests).log_probabilities(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("llama", {"attention_bias": True, "mlp_bias": True}),
        ("mistral", {"sliding_window": None, "head_dim": 128}),
        ("qwen2", {"use_sliding_window": False, "layer_types": None}),
    ],
)
def test_architectures(architecture, options, tmp_path):
    engine = Engine(
        save_tiny(tmp_path, architecture, **WIDE | options), device="cpu", pack_size=128
    )
    assert is_fused(engine)
    context = tuple(range(10, 160))
    requests = [Request((*context, *range(200, 220, i)), ((7,), (8, 9))) for i in range(1, 9)]
    assert_exact(engine, requests)
    assert_exact(engine, requests[::-1])  # now from the cache


runs = st.lists(st.integers(4, 5), min_size=1, max_size=9).map(
    lambda t: tuple(np.repeat(t, 9).tolist())
)
trees = st.lists(st.builds(Request, runs, st.tuples(runs)), min_size=1, max_size=4)


@given(trees, st.integers(10, 150))
def test_any_tree_with_fused_and_usual_packs_mixed(fused, requests, pack_size):
    fused._packed.pack_size = pack_size
    assert_exact(fused, requests)


def test_a_layer_that_does_something_else_is_left_alone(tmp_path, monkeypatch):
    from transformers.models.llama.modeling_llama import LlamaRMSNorm

    usual = LlamaRMSNorm.forward
    monkeypatch.setattr(LlamaRMSNorm, "forward", lambda self, x: 1.01 * usual(self, x))
    assert not is_fused(Engine(save_tiny(tmp_path, **WIDE), device="cpu"))


def test_fusing_makes_no_cycle_that_would_hold_the_weights(fused):
    engine = Engine(fused.name, device="cpu")
    gc.collect()
    layer = weakref.ref(engine.model.model.layers[0])
    del engine
    assert layer() is None


def test_activations_over_their_whole_range():

    x = torch.cat([torch.linspace(-12, 12, 1020), torch.tensor([-3e4, -200, 200, 3e4])])[None]
    ones = np.ones(2048, np.float32)
    scales, with_ones = (ones[:1], ones, 0 * ones), torch.cat([x, x**0], dim=1).numpy()
    gelu = kernels.finish((x.numpy(), scales), kernels.GELU, kernels.NO_TABLE)
    silu = kernels.finish((with_ones, scales), kernels.SWIGLU, kernels.NO_TABLE)
    np.testing.assert_allclose(gelu, torch.nn.functional.gelu(x.double()), atol=1e-6, rtol=1e-6)
    np.testing.assert_allclose(silu, torch.nn.functional.silu(x.double()), atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("has_openmp", [True, False])
def test_threads_do_each_part_once_and_pass_on_an_interrupt(has_openmp, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    if not has_openmp:
        monkeypatch.setattr(openmp, "parallel", lambda: None)
    parts = []
    kernels.share(lambda *part: parts.append(part), 10, kernels.WORK_A_THREAD)
    assert sorted(parts) == [(0, 3), (3, 6), (6, 10)]

    def interrupted(_start, _stop):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kernels.share(interrupted, 10, kernels.WORK_A_THREAD)
