"""The rate of each library's int8 matrix products on one thread, in the default model's shapes.

It needs torchao, onnx and onnxruntime. Only torchao's figure includes quantising the input.

These products take 55 to 60% of int8's time, and attention about 15%. On an AMD EPYC (Zen 5), in
billions of operations a second: oneDNN prepacked, which handful uses, 777; `torch._int_mm` 757;
ONNX Runtime 1.32, 649; torchao 0.18, not compiled, 385; float32, 194.
"""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial

import onnxruntime
import torch
from common import machine, markdown
from onnx import TensorProto, helper, numpy_helper
from torchao.quantization import Int8DynamicActivationInt8WeightConfig, quantize_

from handful.backends.local import int8, onednn
from handful.backends.local.allocator import keep_freed_memory

TOKENS = 512
SHAPES = [(1600, 960), (960, 960), (5120, 960), (960, 2560)]  # one layer, with merged projections


def products(outputs: int, inputs: int) -> dict[str, Callable[[], object]]:
    x, layer = torch.randn(TOKENS, inputs), torch.nn.Linear(inputs, outputs, bias=False)
    weight = torch.randint(-127, 128, (outputs, inputs), dtype=torch.int8)
    codes = torch.randint(0, 256, (TOKENS, inputs), dtype=torch.uint8)
    floats, quantised = layer.weight.clone(), torch.nn.Sequential(layer)
    quantize_(quantised, Int8DynamicActivationInt8WeightConfig())
    return {
        "float32": partial(onednn.quickest_product(), x, floats, None),
        "oneDNN, prepacked": partial(int8.OneDnnProduct(weight), codes),
        "oneDNN, `torch._int_mm`": partial(torch._int_mm, codes.view(torch.int8), weight.T),
        "ONNX Runtime": partial(session(weight).run, None, {"x": codes.numpy()}),
        "torchao, not compiled": partial(quantised, x),
    }


def session(weight: torch.Tensor) -> onnxruntime.InferenceSession:
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, [TOKENS, weight.shape[1]])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, [TOKENS, len(weight)])],
        [numpy_helper.from_array(weight.T.contiguous().numpy(), "w")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


@torch.no_grad()
def main() -> None:
    onnxruntime.disable_telemetry_events()
    torch.set_num_threads(1)
    keep_freed_memory()
    times: Counter[str] = Counter()
    for shape in SHAPES:
        times.update(
            {name: min(seconds(work) for _ in range(6)) for name, work in products(*shape).items()}
        )
    operations = 2 * TOKENS * sum(outputs * inputs for outputs, inputs in SHAPES)
    rows = ([name, f"{operations / total / 1e9:.0f}"] for name, total in times.items())
    print(machine(), markdown(["Library", "Billions of operations a second"], rows), sep="\n")


if __name__ == "__main__":
    main()
