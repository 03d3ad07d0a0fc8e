"""oneDNN's products against PyTorch's usual ones, on any processor that has both."""

import pytest
import torch

from handful.backends.local import onednn

pytestmark = pytest.mark.skipif(not onednn.available(), reason="this PyTorch has no oneDNN")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(), (1,), (5,), (1, 0), (2, 3), (2, 1, 3)])
def test_inputs_of_any_shape_stride_and_type(shape, dtype):
    torch.manual_seed(0)
    layer, x = onednn.OneDnnLinear(8, 4, dtype=dtype), torch.randn(*shape, 16, dtype=dtype)
    with torch.inference_mode():
        expected = torch.nn.functional.linear(x[..., ::2], layer.weight, layer.bias)
        torch.testing.assert_close(layer(x[..., ::2]), expected)


def test_the_model_can_still_be_trained():
    layer = onednn.OneDnnLinear(8, 4)
    layer(torch.ones(3, 8)).sum().backward()
    torch.testing.assert_close(layer.weight.grad, torch.full((4, 8), 3.0))


def test_a_pytorch_without_the_operator_keeps_its_usual_library(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": "AMD EPYC"}, False)
    monkeypatch.setattr(torch.backends.mkl, "is_available", lambda: True)
    assert onednn.is_faster_here()
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    assert not onednn.is_faster_here()
