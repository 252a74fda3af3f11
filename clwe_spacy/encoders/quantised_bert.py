"""BERT and its relatives as an ONNX Runtime graph with 8-bit products, built from a checkpoint's weights.

Weights have a scale per output, and activations a scale per token (vector-wise quantisation; Dettmers et al. 2022).
Standard dynamic quantisation has one scale per batch, which would make a text's vector depend on its batch.
"""

import os
from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from clwe_spacy.core.errors import import_optional
from clwe_spacy.encoders.checkpoint import WORD_EMBEDDINGS, UnsupportedCheckpointError

# Their position ids start at the padding token's id plus one.
_ROBERTA_TYPES = ("roberta", "xlm-roberta", "camembert")
_SUPPORTED_TYPES = ("bert", "distilbert", *_ROBERTA_TYPES)
# Maps the parameter names of DistilBERT, and of checkpoints converted from TensorFlow, to BERT's.
_PARAMETER_ALIASES = {
    "transformer.layer": "encoder.layer",
    "attention.q_lin": "attention.self.query",
    "attention.k_lin": "attention.self.key",
    "attention.v_lin": "attention.self.value",
    "attention.out_lin": "attention.output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
}
# AVX2 adds two products of an unsigned and a signed byte in 16 bits, and 2 x 255 x 64 just fits.
_MAX_WEIGHT = 64
# Activations fill a signed byte, and are then shifted into an unsigned one.
_MAX_ACTIVATION = 127
_ZERO_POINT = np.uint8(128)
# Prevents a division by zero for a row of zeros.
_MIN_SCALE = np.float32(1e-20)
# The first operator set with LayerNormalization, and its IR version.
_OPSET_VERSION = 17
_IR_VERSION = 8
# The domain of ONNX Runtime's fused operators.
_FUSED_DOMAIN = "com.microsoft"


def check_supported(config: Mapping[str, Any]) -> None:
    """Raise `UnsupportedCheckpointError` unless `EncoderGraph` implements the network that `config` describes."""
    if config.get("model_type") not in _SUPPORTED_TYPES or config.get("is_decoder") or "auto_map" in config:
        raise UnsupportedCheckpointError(f"its network is not one of {', '.join(_SUPPORTED_TYPES)}")
    if config.get("hidden_act", config.get("activation", "gelu")) != "gelu":
        raise UnsupportedCheckpointError("its activation is not GELU")
    if config.get("position_embedding_type", "absolute") != "absolute":
        raise UnsupportedCheckpointError("its positions are relative")


class QuantisedBert:
    """Maps token ids to last hidden states. It starts no threads, and is fork-safe and thread-safe."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Any]) -> None:
        weights = _normalize_parameter_names(weights)
        self._words = weights[WORD_EMBEDDINGS]
        offset = config.get("pad_token_id", 1) + 1 if config["model_type"] in _ROBERTA_TYPES else 0
        self._positions = weights["embeddings.position_embeddings.weight"][offset:].astype(np.float32)
        if (segments := weights.get("embeddings.token_type_embeddings.weight")) is not None:
            self._positions += segments[0].astype(np.float32)
        self.max_tokens = len(self._positions)
        runtime = _import_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL  # already fused
        options.enable_mem_pattern = False  # it would cache a plan per batch shape
        graph = self._build_graph(config, weights).serialize()
        self._session = runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def _build_graph(self, config: Mapping[str, Any], weights: Mapping[str, Any]) -> EncoderGraph:
        return EncoderGraph(config, weights)

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        """Return the hidden states of `ids`, which is texts x tokens and has no padding."""
        embeddings = self._words[ids].astype(np.float32) + self._positions[: ids.shape[1]]
        return self._session.run(None, {"embedded": embeddings})[0]


def _import_runtime() -> ModuleType:
    """Import ONNX Runtime with its telemetry disabled."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read at import time
    runtime = import_optional("onnxruntime", "sentence")
    runtime.disable_telemetry_events()
    return runtime


def _normalize_parameter_names(weights: Mapping[str, Any]) -> dict[str, Any]:
    """Return `weights` under BERT's names, without the prefix, such as `roberta.`, of a checkpoint with a task head."""
    prefix = next((name.removesuffix(WORD_EMBEDDINGS) for name in weights if name.endswith(WORD_EMBEDDINGS)), "")
    bert_weights = {}
    for name, tensor in weights.items():
        for alias, bert_name in _PARAMETER_ALIASES.items():
            name = name.replace(alias, bert_name)
        bert_weights[name.removeprefix(prefix)] = tensor
    return bert_weights


class EncoderGraph:
    """Builds the ONNX graph of the encoder. Its methods take and return the names of graph values."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Any]) -> None:
        self._onnx = import_optional("onnx", "sentence")
        self._weights = weights
        self._layer_count = config.get("num_hidden_layers") or config["n_layers"]
        self._head_count = config.get("num_attention_heads") or config["n_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        self._model = self._onnx.ModelProto(ir_version=_IR_VERSION)

    def serialize(self) -> bytes:
        hidden = self._add_layer_norm("embedded", "embeddings.LayerNorm")
        for index in range(self._layer_count):
            hidden = self._add_layer(hidden, f"encoder.layer.{index}")
        helper, graph = self._onnx.helper, self._model.graph
        shape = ["texts", "tokens", self._weights[WORD_EMBEDDINGS].shape[1]]
        graph.name = "encoder"
        graph.input.append(helper.make_tensor_value_info("embedded", self._onnx.TensorProto.FLOAT, shape))
        graph.output.insert(0, helper.make_tensor_value_info(hidden, self._onnx.TensorProto.FLOAT, shape))
        self._model.opset_import.extend(
            [helper.make_opsetid("", _OPSET_VERSION), helper.make_opsetid(_FUSED_DOMAIN, 1)]
        )
        return self._model.SerializeToString()

    def _add_layer(self, hidden: str, name: str) -> str:
        projections = self._add_linear(
            hidden, *(f"{name}.attention.self.{projection}" for projection in ("query", "key", "value"))
        )
        attention = self._add_attention(*projections)
        [attention_output] = self._add_linear(attention, f"{name}.attention.output.dense")
        hidden = self._add_layer_norm(
            self._apply("Add", attention_output, hidden), f"{name}.attention.output.LayerNorm"
        )
        [intermediate] = self._add_linear(hidden, f"{name}.intermediate.dense")
        [output] = self._add_linear(self._apply("Gelu", intermediate, domain=_FUSED_DOMAIN), f"{name}.output.dense")
        return self._add_layer_norm(self._apply("Add", output, hidden), f"{name}.output.LayerNorm")

    def _add_attention(self, *operands: str) -> str:
        """`operands` are the query, key and value, then any optional inputs of MultiHeadAttention."""
        return self._apply("MultiHeadAttention", *operands, num_heads=self._head_count, domain=_FUSED_DOMAIN)

    def _add_linear(self, value: str, *names: str) -> list[str]:
        """Quantise `value` once, and return its output from each of the linear layers `names`."""
        one = np.float32(1)
        max_values = self._apply("ReduceMax", self._apply("Abs", value), axes=[-1])
        token_scales = self._apply("Max", self._apply("Div", max_values, np.float32(_MAX_ACTIVATION)), _MIN_SCALE)
        tokens = self._apply("QuantizeLinear", self._apply("Div", value, token_scales), one, _ZERO_POINT)
        results = []
        for name in names:
            weight, bias = self._get_parameters(name)
            scales = np.maximum(np.abs(weight).max(axis=1) / _MAX_WEIGHT, _MIN_SCALE)
            quantised_weight = np.rint(weight / scales[:, None]).astype(np.int8).T
            product = self._apply(
                "MatMulIntegerToFloat", tokens, quantised_weight, one, scales, _ZERO_POINT, domain=_FUSED_DOMAIN
            )
            results.append(self._apply("Add", self._apply("Mul", product, token_scales), bias))
        return results

    def _add_layer_norm(self, value: str, name: str) -> str:
        return self._apply("LayerNormalization", value, *self._get_parameters(name), epsilon=self._epsilon)

    def _get_parameters(self, name: str) -> list[np.ndarray]:
        return [self._weights[f"{name}.{part}"].astype(np.float32, copy=False) for part in ("weight", "bias")]

    def _apply(self, operator: str, *operands: str | np.ndarray | np.generic, **attributes: Any) -> str:
        graph = self._model.graph
        inputs = [operand if isinstance(operand, str) else self._add_constant(operand) for operand in operands]
        output = f"value{len(graph.node)}"
        graph.node.append(self._onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _add_constant(self, array: np.ndarray | np.generic) -> str:
        constants = self._model.graph.initializer
        name = f"constant{len(constants)}"
        constants.append(self._onnx.numpy_helper.from_array(np.asarray(array), name))
        return name
