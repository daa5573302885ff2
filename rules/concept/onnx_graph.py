"""The layers of a BERT, RoBERTa or DistilBERT encoder, with its adapters, for ONNX Runtime.

The graph is written from the weights and not exported, since an export takes PyTorch, and half a minute.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, helper
from safetensors import safe_open

from macgraph.store.weights import Array

WORDS = "embeddings.word_embeddings.weight"
BLOCK = 256  # inputs that share a scale
_FUSED = "com.microsoft"  # the runtime's own operators


class _Names(NamedTuple):
    layer: str
    query_key_value: tuple[str, ...]
    mixed: str
    first_norm: str
    widened: str
    narrowed: str
    second_norm: str


_BERT = _Names(
    "encoder.layer",
    tuple(f"attention.self.{part}" for part in ("query", "key", "value")),
    *("attention.output.dense", "attention.output.LayerNorm", "intermediate.dense", "output.dense", "output.LayerNorm"),
)
_DISTILBERT = _Names(
    "transformer.layer",
    tuple(f"attention.{part}_lin" for part in "qkv"),
    *("attention.out_lin", "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
)
_SIZES = ("num_hidden_layers", "n_layers"), ("num_attention_heads", "n_heads")
_FAMILIES = {"bert": _BERT, "roberta": _BERT, "xlm-roberta": _BERT, "distilbert": _DISTILBERT}


@dataclass(frozen=True)
class Pretrained:
    """An encoder's file. A tensor is read when it is asked for, and of the vocabulary's only the rows in use."""

    file: Path
    keys: Mapping[str, str]  # by their names within the encoder
    names: _Names
    layers: int
    heads: int
    epsilon: float
    first_position: int

    @classmethod
    def open(cls, folder: Path) -> "Pretrained | None":
        """None for another architecture, or another layout of its file."""
        config, file = json.loads((folder / "config.json").read_bytes()), folder / "model.safetensors"
        is_usual = config.get("hidden_act", config.get("activation", "gelu")) == "gelu" and file.exists()
        is_usual &= config.get("position_embedding_type", "absolute") == "absolute"
        if not (is_usual and (names := _FAMILIES.get(family := config.get("model_type")))):
            return None
        with safe_open(file, "numpy") as stored:
            keys = {key.removeprefix(f"{family.removeprefix('xlm-')}."): key for key in stored.keys()}  # noqa: SIM118
            if "embeddings.LayerNorm.weight" not in keys or stored.get_slice(keys[WORDS]).get_dtype() != "F32":
                return None
        layers, heads = (config.get(a) or config.get(b, 12) for a, b in _SIZES)
        first_position = config.get("pad_token_id", 1) + 1 if "roberta" in family else 0
        return cls(file, keys, names, layers, heads, config.get("layer_norm_eps", 1e-12), first_position)

    def read(self, name: str) -> Array:
        with safe_open(self.file, "numpy") as stored:
            return np.asarray(stored.get_tensor(self.keys[name]))


class Layers:
    """From a window's tokens to their vectors in the middle layer and the last."""

    def __init__(self, pretrained: Pretrained, adapters: Mapping[str, Array], is_quantised: bool) -> None:
        self._words = safe_open(pretrained.file, "numpy").get_slice(pretrained.keys[WORDS])
        self._rows: dict[int, Array] = {}
        self._places = pretrained.read("embeddings.position_embeddings.weight")[pretrained.first_position :]
        if (types := "embeddings.token_type_embeddings.weight") in pretrained.keys:
            self._places = self._places + pretrained.read(types)[0]
        self._session = _Graph(pretrained, adapters, is_quantised).start()

    def __call__(self, tokens: list[int]) -> list[Array]:
        """One window at a time: int8 scales by the largest input, so a batch would let texts change each other."""
        for token in set(tokens).difference(self._rows):
            self._rows[token] = self._words[token : token + 1]
        embedded = np.concatenate([self._rows[token] for token in tokens]) + self._places[: len(tokens)]
        return [layer[0] for layer in self._session.run(None, {"embedded": embedded[None]})]


class _Graph:
    def __init__(self, pretrained: Pretrained, adapters: Mapping[str, Array], is_quantised: bool) -> None:
        self._pretrained, self._adapters, self._is_quantised = pretrained, adapters, is_quantised
        self._nodes: list[NodeProto] = []
        self._constants: dict[str, Array] = {}

    def start(self) -> onnxruntime.InferenceSession:
        norm = self._read_norm("embeddings.LayerNorm")
        states = [self._add("LayerNormalization", "embedded", *norm, domain="", epsilon=self._pretrained.epsilon)]
        for number in range(self._pretrained.layers):
            states.append(self._add_layer(f"{self._pretrained.names.layer}.{number}", states[-1]))
        outputs = [self._add("Identity", state, domain="") for state in (states[len(states) // 2], states[-1])]
        [embedded, *ends] = (helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in ("embedded", *outputs))
        # The weights are handed over as they lie in memory. Within the graph, they would be copied three times.
        graph = helper.make_graph(self._nodes, "encoder", [embedded], ends, [*map(_declare, self._constants.items())])
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in self._constants.values()]
        options.add_external_initializers(list(self._constants), values)
        onnxruntime.disable_telemetry_events()
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def _add_layer(self, layer: str, inputs: str) -> str:
        names, epsilon = self._pretrained.names, self._pretrained.epsilon
        asked = [self._add_linear(f"{layer}.{name}", inputs) for name in names.query_key_value]
        attended = self._add("MultiHeadAttention", *asked, num_heads=self._pretrained.heads)
        mixed, norm = self._add_linear(f"{layer}.{names.mixed}", attended), f"{layer}.{names.first_norm}"
        state = self._add("SkipLayerNormalization", mixed, inputs, *self._read_norm(norm), epsilon=epsilon)
        wide = self._add("Gelu", self._add_linear(f"{layer}.{names.widened}", state))
        # A few of these inputs are huge. On one scale with those, the rest would lose the doubtful marks.
        narrow = self._add_linear(f"{layer}.{names.narrowed}", wide, by_blocks=True)
        norm = f"{layer}.{names.second_norm}"
        return self._add("SkipLayerNormalization", narrow, state, *self._read_norm(norm), epsilon=epsilon)

    def _add_linear(self, name: str, inputs: str, by_blocks: bool = False) -> str:
        weight, bias = self._pretrained.read(f"{name}.weight"), self._keep(self._pretrained.read(f"{name}.bias"))
        if (up := self._adapters.get(f"base.{name}.up")) is not None:
            weight += up.astype(np.float32) @ self._adapters[f"base.{name}.down"].astype(np.float32)
        rows, width = weight.shape
        if not self._is_quantised or (by_blocks and width % BLOCK):
            return self._add("Add", self._add("MatMul", inputs, self._keep(weight.T), domain=""), bias, domain="")
        blocks = weight.reshape(rows, -1, BLOCK if by_blocks else width)
        scales = np.maximum(np.abs(blocks).max(2), 1e-9) / 127
        whole = np.rint(blocks / scales[..., None])
        if by_blocks:
            given = inputs, self._keep((whole + 128).astype(np.uint8)), self._keep(scales), "", "", bias
            return self._add("MatMulNBits", *given, K=width, N=rows, block_size=BLOCK, bits=8, accuracy_level=4)
        stored = self._keep(whole[:, 0].astype(np.int8).T)
        return self._add("DynamicQuantizeMatMul", inputs, stored, self._keep(scales[:, 0]), "", bias)

    def _read_norm(self, name: str) -> list[str]:
        return [self._keep(self._pretrained.read(f"{name}.{part}")) for part in ("weight", "bias")]

    def _keep(self, constant: Array) -> str:
        self._constants[name := f"constant{len(self._constants)}"] = np.ascontiguousarray(constant)
        return name

    def _add(self, operator: str, *inputs: str, domain: str = _FUSED, **attributes: float) -> str:
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], None, None, domain, None, **attributes))
        return output


def _declare(constant: tuple[str, Array]) -> TensorProto:
    name, array = constant
    kind = helper.np_dtype_to_tensor_dtype(array.dtype)
    declared = TensorProto(name=name, data_type=kind, dims=array.shape, data_location=TensorProto.EXTERNAL)
    declared.external_data.add(key="location", value="memory")
    return declared
