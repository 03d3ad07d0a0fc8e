"""Our own product in bytes against plain integers, with this processor's instructions and older."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from handful.backends.local import int8

if int8.on_arm() or int8.route() is None:
    pytest.skip("it is for x86 with AVX2", allow_module_level=True)

from handful.backends.local.fused import byte_product, byte_tile, kernels

ENDINGS = kernels.PLAIN, kernels.ADD, kernels.GELU, kernels.SWIGLU


def coded(weight):
    zeros, ones = np.zeros(weight.shape[1], np.float32), np.ones(weight.shape[1], np.float32)
    return kernels.quantise(weight, zeros, ones, signed=True, narrow=not byte_tile.HAS_VNNI)


@given(
    st.integers(1, 70), st.sampled_from([64, 192, 6400]), st.sampled_from(ENDINGS), st.booleans()
)
def test_it_is_exact(tokens, depth, ending, extreme):
    rng = np.random.default_rng(tokens)
    weight = rng.standard_t(2, (128, depth)).astype(np.float32)
    weight[0], weight[1] = np.arange(depth) % 64 == 0, -(np.arange(depth) % 64 == 0).astype(int)
    weight, column_scales = coded(weight)  # rotated, the first two are all of one size and sign
    codes = rng.integers(255 if extreme else 1, 256, (tokens, depth), dtype=np.uint8)
    scales = rng.random(tokens, np.float32) / 1e4, column_scales, rng.random(128, np.float32)
    residual = rng.random((tokens, 128), np.float32)
    product = byte_product.ByteProduct(torch.from_numpy(weight))
    sums = product(torch.from_numpy(codes)).numpy()
    # A float holds 24 bits, and the longest sums have more.
    np.testing.assert_allclose(sums, (codes.astype(int) - 128) @ weight.T, atol=16 * (depth > 192))
    expected = kernels.finish((sums, scales), ending, residual)
    assert np.array_equal(product.finish(codes, scales, ending, residual), expected)


def test_it_is_exact_on_avx2_alone():
    held = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    script = f"import runpy; own = runpy.run_path({__file__!r}); own['test_it_is_exact']()"
    script += "; assert not own['byte_tile'].HAS_VNNI"
    script = f"import conftest; {script}"  # it has the settings for Hypothesis
    subprocess.run(
        [sys.executable, "-c", script], env=held, check=True, cwd=Path(__file__).parents[1]
    )
