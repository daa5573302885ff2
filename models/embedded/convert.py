"""Convert a SmolLM checkpoint in safetensors to a quantised GGUF file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from macgraph.state.errors import InputError
from macgraph.store.files import read_json

# Narrower models lose too much at four bits, and are fast enough at eight.
MIN_WIDTH_FOR_4_BITS = 2048

# SmolLM3's own template thinks by default, and adds today's date, with which replies would change by the day.
_CHATML_WITHOUT_THINKING = (
    "{% set opening = '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' %}"
    "{% for turn in messages %}"
    "{{ opening if turn.role == 'assistant' else '<|im_start|>' + turn.role + '\\n' }}"
    "{{ turn.content + '<|im_end|>\\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ opening }}{% endif %}"
)


class _Family(NamedTuple):
    """What differs between generations of SmolLM."""

    steps: list[str]  # of the checkpoint's pre-tokenizer
    pre_tokenizer: str  # llama.cpp's name for them
    chat_template: str | None = None  # None keeps the checkpoint's


# By architecture, which has the same name in Transformers and in llama.cpp.
_FAMILIES = {
    "llama": _Family(["Digits", "ByteLevel"], "smollm"),
    "smollm3": _Family(["Split", "ByteLevel"], "smaug-bpe", _CHATML_WITHOUT_THINKING),
}


def check_convertible(name: str, source: Path) -> None:
    """Raise InputError unless the checkpoint has the SmolLM family's architecture and tokenizer."""
    config, tokenizer = _read_optional_json(source / "config.json"), _read_optional_json(source / "tokenizer.json")
    steps = [step.get("type") for step in (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])]
    family = _FAMILIES.get(config.get("model_type"))
    if not family or config.get("rope_scaling") or steps != family.steps:
        raise InputError(
            f"{name} has no GGUF file and is not a SmolLM-style model that macgraph can convert; "
            "pass a GGUF file or a repository that holds one."
        )


def _read_optional_json(file: Path) -> Any:
    return read_json(file) if file.exists() else {}


def convert(source: Path, target: Path, on_tensor: Callable[[int, int], None]) -> None:
    config = read_json(source / "config.json")
    writer = gguf.GGUFWriter(target, config["model_type"])
    _add_hyperparameters(writer, config)
    _add_tokenizer(writer, source, config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    shards = [safe_open(path, framework="pt") for path in sorted(source.glob("*.safetensors"))]
    tensors = [(shard, key) for shard in shards for key in shard.keys()]  # noqa: SIM118 (not a dict)
    for done, (shard, key) in enumerate(tensors, 1):
        name = names.get_name(key, try_suffixes=(".weight",))
        if name is None:
            raise InputError(f"{source} holds a tensor that macgraph cannot convert ({key}); pass a GGUF file.")
        _add_tensor(writer, name, shard.get_tensor(key).float().numpy(), config)
        on_tensor(done, len(tensors))
    write_gguf(writer)


def write_gguf(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_hyperparameters(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = read_json(source / "tokenizer.json")
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.get)
    family = _FAMILIES[config["model_type"]]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    template_file = source / "chat_template.jinja"
    if family.chat_template:
        writer.add_chat_template(family.chat_template)
    elif template_file.exists():
        writer.add_chat_template(template_file.read_text(encoding="utf-8"))
    elif template := read_json(source / "tokenizer_config.json").get("chat_template"):
        writer.add_chat_template(template)


def _add_tensor(writer: gguf.GGUFWriter, name: str, weights: NDArray[np.float32], config: dict[str, Any]) -> None:
    if weights.ndim == 1:
        writer.add_tensor(name, weights)
        return
    weights = permute_for_rope(name, weights, config)
    four_bits = name.startswith("blk.") and config["hidden_size"] >= MIN_WIDTH_FOR_4_BITS
    kind = gguf.GGMLQuantizationType.Q4_0 if four_bits else gguf.GGMLQuantizationType.Q8_0
    writer.add_tensor(name, gguf.quants.quantize(weights, kind), raw_dtype=kind)


def permute_for_rope(name: str, weights: NDArray[np.float32], config: dict[str, Any]) -> NDArray[np.float32]:
    """Reorder query and key rows: Transformers' RoPE pairs a head's two halves, llama.cpp's adjacent rows."""
    if ".attn_q." not in name and ".attn_k." not in name:
        return weights
    heads = config["num_attention_heads" if ".attn_q." in name else "num_key_value_heads"]
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
