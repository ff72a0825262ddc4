"""Runs BERT's layers in int8 on ONNX Runtime.

The graph is built from the weights, because tracing an export takes many seconds for each model.
"""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor, nn

# ONNX Runtime reads this on import, and otherwise reports usage to its vendor.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # type: ignore[import-untyped]

onnxruntime.disable_telemetry_events()

_INPUT_SCALE = np.float32(1 / 127)
_INPUT_ZERO_POINT = np.uint8(128)
# Without VNNI, pairs of products are summed in 16 bits, which larger weights would overflow.
_MAX_WEIGHT = 63
_MIN_MAGNITUDE = np.float32(1e-12)
_INPUT_NAME = "states"
_RUNTIME_DOMAIN = "com.microsoft"
_OPSETS = {"": 23, _RUNTIME_DOMAIN: 1}
_IR_VERSION = 11


class QuantizedBert:
    """A snapshot of the layers. Each subword has its own scale, so batching changes no result."""

    def __init__(self, layers: Sequence[Any], width: int, mixed_layer_count: int) -> None:
        graph = _GraphBuilder()
        outputs = [_INPUT_NAME]
        for layer in layers:
            outputs.append(graph.add_bert_layer(outputs[-1], layer))
        self._model = graph.serialize_model(
            graph.add_node("Sum", *outputs[-mixed_layer_count:]), width
        )
        self._sessions: dict[tuple[int, int], Any] = {}

    def run_layers(self, states: Tensor, blocks: Sequence[tuple[int, int]]) -> Tensor:
        """Packed windows [subwords, width] -> the sum of the top layers' outputs"""
        session = self._get_session()
        parts = states.split([count * length for count, length in blocks])
        outputs = [
            session.run(None, {_INPUT_NAME: part.view(*block, -1).numpy()})[0].reshape(part.shape)
            for part, block in zip(parts, blocks, strict=True)
        ]
        return torch.from_numpy(np.concatenate(outputs))

    def _get_session(self) -> Any:
        """Return a session with torch's thread count. A forked process needs its own threads."""
        key = (os.getpid(), torch.get_num_threads())
        if key not in self._sessions:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = torch.get_num_threads()
            options.add_session_config_entry("session.force_spinning_stop", "1")
            self._sessions[key] = onnxruntime.InferenceSession(
                self._model, options, ["CPUExecutionProvider"]
            )
        return self._sessions[key]


class _GraphBuilder:
    """Methods take the names of their inputs, or constants, and return their output's name."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add_node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        outputs = [f"{len(self._nodes)}.{i}" for i in range(attributes.get("num_outputs", 1))]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs[0]

    def add_bert_layer(self, states: str, layer: Any) -> str:
        self.add_node(
            "Split", self._add_linear(states, layer.query_key_value), num_outputs=3, axis=-1
        )
        heads = {"q_num_heads": layer.head_count, "kv_num_heads": layer.head_count}
        context = self.add_node("Attention", *self._nodes[-1].output, **heads)
        update = self._add_linear(context, layer.attention_output)
        states = self._add_residual_norm(states, update, layer.attention_norm)
        inner = self.add_node("Gelu", self._add_linear(states, layer.intermediate))
        return self._add_residual_norm(
            states, self._add_linear(inner, layer.output), layer.output_norm
        )

    def serialize_model(self, output: str, width: int) -> bytes:
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["windows", "length", width])]
            for name in (_INPUT_NAME, output)
        )
        model = helper.make_model(
            helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        )
        return bytes(model.SerializeToString())

    def _add_constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        array = value.detach().numpy() if isinstance(value, Tensor) else np.asarray(value)
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def _add_linear(self, inputs: str, linear: nn.Linear) -> str:
        weight = linear.weight.detach()
        weight_scales = weight.abs().amax(1).clamp(min=float(_MIN_MAGNITUDE)) / _MAX_WEIGHT
        weight = (weight / weight_scales[:, None]).round().to(torch.int8).T
        maxima = self.add_node("ReduceMax", self.add_node("Abs", inputs), [-1])
        magnitudes = self.add_node("Max", maxima, _MIN_MAGNITUDE)
        scaled = self.add_node("Mul", inputs, self.add_node("Reciprocal", magnitudes))
        quantized = self.add_node("QuantizeLinear", scaled, _INPUT_SCALE, _INPUT_ZERO_POINT)
        operands = (quantized, weight, _INPUT_SCALE, weight_scales, _INPUT_ZERO_POINT)
        products = self.add_node("MatMulIntegerToFloat", *operands, domain=_RUNTIME_DOMAIN)
        return self.add_node("Add", self.add_node("Mul", products, magnitudes), linear.bias)

    def _add_residual_norm(self, states: str, update: str, norm: nn.LayerNorm) -> str:
        total = self.add_node("Add", states, update)
        return self.add_node("LayerNormalization", total, norm.weight, norm.bias, epsilon=norm.eps)
