"""A pretrained text encoder with low-rank adapters, and a head that tags words. It needs PyTorch."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel
from transformers.utils import logging as transformers_logging

from macgraph.rules.concept.tokeniser import Tokeniser, Window, join_windows
from macgraph.rules.concept.vector_cache import VECTORS
from macgraph.rules.concept.words import EDGES, Word, batch_by_length, find_words, read_words
from macgraph.state.errors import InputError
from macgraph.store.weights import Array

RANK = 32
FROZEN_SHARE = 1 / 3  # of the layers, from the bottom. Tuning them costs time and gains nothing.
BATCH_TOKENS = 1536
PADDING_STEP = 8  # few distinct shapes, since a kernel is compiled for each


class _Adapted(nn.Module):
    """A frozen linear layer plus a trained low-rank one (LoRA)."""

    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(RANK, base.in_features) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, RANK))

    def forward(self, inputs: Tensor) -> Tensor:
        low = functional.linear(inputs, self.down.to(inputs.dtype))
        return cast(Tensor, self.base(inputs)) + functional.linear(low, self.up.to(inputs.dtype))


class Encoder(nn.Module):
    """For each word it gives a distribution over "not private" and the concepts, and then the two EDGES."""

    def __init__(self, folder: Path, for_training: bool = False, normalises: bool = False) -> None:
        super().__init__()
        transformers_logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self.tokeniser = Tokeniser(folder, normalises)
        try:
            attention = "eager" if for_training else None  # on a CPU, the fused attention's backward pass is slow
            self.base = AutoModel.from_pretrained(
                folder,
                dtype=_choose_dtype(),
                local_files_only=True,
                use_safetensors=True,
                attn_implementation=attention,
            )
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0][:200]
            raise InputError(f"{folder} is not a text encoder in safetensors ({cause}); name another.") from None
        self.base.requires_grad_(False)
        for name, module in self.base.named_modules():
            if isinstance(module, nn.Dropout) and "attention" in name:
                module.p = 0.0  # drawing these masks takes a tenth of a step
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.width = 2 * self.base.config.hidden_size
        self.head = nn.Linear(self.width, 1)
        self._pretrained: Path | None = folder  # None once adapters change its vectors
        self._predicting = threading.Lock()
        self.to(self.device).eval()

    def reset_head(self, concepts: int) -> None:
        self.head = nn.Linear(self.width, 1 + concepts + EDGES, device=self.device)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def add_adapters(self, frozen_share: float = FROZEN_SHARE) -> None:
        self._pretrained, count = None, self.base.config.num_hidden_layers
        layers = next(m for m in self.base.modules() if isinstance(m, nn.ModuleList) and len(m) == count)
        for parent in [module for layer in list(layers)[int(count * frozen_share) :] for module in layer.modules()]:
            for name, child in list(parent.named_children()):
                if isinstance(child, nn.Linear):
                    setattr(parent, name, _Adapted(child).to(self.device))

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}

    def dump(self) -> dict[str, Array]:
        return {name: parameter.detach().cpu().numpy().copy() for name, parameter in self.trained().items()}

    @torch.no_grad()
    def restore(self, tensors: Mapping[str, Array]) -> None:
        for name, parameter in self.trained().items():
            parameter.copy_(torch.tensor(tensors[name]))

    @torch.no_grad()
    def merge(self, tensors: Mapping[str, Array]) -> None:
        """Add stored adapters into the base's own weights, which is quicker to run, and take the stored head."""
        self.reset_head(len(tensors["head.bias"]) - 1 - EDGES)
        self.restore(tensors)
        for name in (name.removesuffix(".up") for name in tensors if name.endswith(".up")):
            self._pretrained, weight = None, self.get_parameter(f"{name}.weight")
            change = torch.tensor(tensors[f"{name}.up"]).float() @ torch.tensor(tensors[f"{name}.down"]).float()
            weight.copy_(weight.float() + change.to(self.device))

    def embed(self, windows: Sequence[Sequence[Word]]) -> Tensor:
        """A vector for each word of each window: its first token's, from the middle layer and the last."""
        rows, places = zip(*map(self.tokeniser.encode, windows), strict=True)
        firsts = [(number, place) for number, own in enumerate(places) for place in own]
        lengths = torch.tensor([len(row) for row in rows], device=self.device)
        width, pad = -(-max(map(len, rows)) // PADDING_STEP) * PADDING_STEP, self.base.config.pad_token_id or 0
        tokens_in = torch.tensor([row + [pad] * (width - len(row)) for row in rows], device=self.device)
        mask = torch.arange(width, device=self.device) < lengths[:, None]
        layers = self.base(input_ids=tokens_in, attention_mask=mask, output_hidden_states=True).hidden_states
        at = tuple(torch.tensor(firsts, device=self.device).T)
        chosen = (layers[number][at].float() for number in (len(layers) // 2, -1))
        return torch.cat([functional.layer_norm(layer, layer.shape[1:]) for layer in chosen], 1)

    def embed_texts(self, texts: Sequence[Sequence[Word]]) -> Iterator[tuple[Window, Tensor]]:
        """Each window of each text, with its words' vectors."""
        windows, is_cached = [], bool(self._pretrained and VECTORS.most_words)
        for window in self.tokeniser.cut(texts):
            if is_cached and (known := VECTORS.get((self._pretrained, window.content))) is not None:
                yield window, torch.tensor(known, device=self.device).float()
            else:
                windows.append(window)
        for batch in batch_by_length(windows, lambda window: self.tokeniser.count(window.words) + 2, BATCH_TOKENS):
            with torch.no_grad():
                vectors = self.embed([window.words for window in batch])
            parts = vectors.split([len(window.words) for window in batch])  # type: ignore[no-untyped-call]
            for window, part in zip(batch, parts, strict=True):
                if is_cached:
                    VECTORS.put((self._pretrained, window.content), part.half().cpu().numpy())
                yield window, part

    @torch.no_grad()
    def predict(self, texts: Sequence[str]) -> list[Array]:
        """For each text, a row of probabilities for each word."""
        words = [read_words(text, find_words(text)) for text in texts]
        with self._predicting:
            rows = ((window, to_probabilities(self.head(vectors))) for window, vectors in self.embed_texts(words))
            return join_windows(words, rows, self.head.out_features)


def to_probabilities(logits: Tensor) -> Array:
    return torch.cat([logits[:, :-EDGES].softmax(1), logits[:, -EDGES:].sigmoid()], 1).cpu().numpy()


def _choose_dtype() -> torch.dtype:
    """bfloat16 is four times as fast where the hardware has it, and far slower where it is emulated."""
    if torch.cuda.is_available():
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    abilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if abilities.get("avx512_bf16") or abilities.get("amx_bf16") else torch.float32
