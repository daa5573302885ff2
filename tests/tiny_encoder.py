"""A real BERT with random weights, which knows only that numbers of one length are alike. It learns in a second.

Its files are written without PyTorch, which most tests never import.
"""

import json
import string

import numpy as np
from safetensors.numpy import save_file

from macgraph.rules.concept.personal import constitution as personal
from macgraph.rules.concept.taught import identify_encoder
from macgraph.store.weights import Weights

WIDTH, LAYERS, POSITIONS = 64, 2, 512
CHARACTERS = [*string.ascii_letters, *string.digits, *string.punctuation]
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "Ms", "May", *CHARACTERS, *(f"##{c}" for c in CHARACTERS)]
TOKENS += map(str, range(10, 3000))
DENSE = ("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense")
DENSE += ("intermediate.dense", "output.dense")
NORMS = ("attention.output.LayerNorm", "output.LayerNorm")


def write_tiny_encoder(folder):
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps({"model_type": "bert", "vocab_size": len(TOKENS), **sizes}))
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": False, "model_max_length": POSITIONS}))
    (folder / "vocab.txt").write_text("\n".join(TOKENS))
    save_file(_draw_weights(np.random.default_rng(0)), folder / "model.safetensors", {"format": "pt"})


def _draw_weights(rng):
    def draw(rows):
        return rng.normal(0, 0.02, (rows, WIDTH))

    def in_each_layer(names):
        return [f"encoder.layer.{layer}.{name}" for layer in range(LAYERS) for name in names]

    alike = [TOKENS.index("1" * len(token)) if token.isdigit() else n for n, token in enumerate(TOKENS)]
    weights = {
        "embeddings.word_embeddings.weight": draw(len(TOKENS))[alike],
        "embeddings.position_embeddings.weight": 0.1 * draw(POSITIONS),
        "embeddings.token_type_embeddings.weight": draw(2),
    }
    for name in ("pooler.dense", *in_each_layer(DENSE)):
        weights |= {f"{name}.weight": draw(WIDTH), f"{name}.bias": np.zeros(WIDTH)}
    for name in ("embeddings.LayerNorm", *in_each_layer(NORMS)):
        weights |= {f"{name}.weight": np.ones(WIDTH), f"{name}.bias": np.zeros(WIDTH)}
    return {name: weight.astype(np.float32) for name, weight in weights.items()}


def build_idle_weights(folder):
    """The built-in concepts, on a head that finds none of them."""
    bias = np.r_[20, np.zeros(len(personal.CONCEPTS) + 2)]
    head = {"head.weight": np.zeros((len(bias), 2 * WIDTH)), "head.bias": bias}
    return Weights.build(head, task="spans", names=personal.CONCEPTS, **identify_encoder(personal.ENCODER, folder))
