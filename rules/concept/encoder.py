"""A pretrained text encoder with low-rank adapters, and a head that tags words. It needs PyTorch."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from macgraph.rules.concept.vector_cache import VECTORS
from macgraph.rules.concept.words import Word, batch_by_length, cut_windows, find_words, read_words
from macgraph.state.errors import InputError
from macgraph.store.weights import Array

RANK = 32
FROZEN_SHARE = 1 / 3  # of the layers, from the bottom. Tuning them costs time and gains nothing.
WINDOW_TOKENS, OVERLAP_WORDS, BATCH_TOKENS = 160, 20, 1536
MOST_WORD_TOKENS = 8
PADDING_STEP = 8  # few distinct shapes, since a kernel is compiled for each
EDGES = 2  # the head's last outputs: a word is its span's first, and its last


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

    def __init__(self, folder: Path, for_training: bool = False) -> None:
        super().__init__()
        transformers_logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True)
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
        if None in (self._tokenizer.cls_token_id, self._tokenizer.sep_token_id, self._tokenizer.pad_token_id):
            raise InputError(f"{folder} is not an encoder such as BERT or RoBERTa; name another with --encoder.")
        self.base.requires_grad_(False)
        for name, module in self.base.named_modules():
            if isinstance(module, nn.Dropout) and "attention" in name:
                module.p = 0.0  # drawing these masks takes a tenth of a step
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.width = 2 * self.base.config.hidden_size
        self.head = nn.Linear(self.width, 1)
        self._tokenise = lru_cache(maxsize=200_000)(self._tokenise_piece)
        self._pretrained: Path | None = folder  # None once adapters change its vectors
        self._predicting = threading.Lock()
        self.to(self.device).eval()

    def reset_head(self, concepts: int) -> None:
        self.head = nn.Linear(self.width, 1 + concepts + EDGES, device=self.device)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def add_adapters(self) -> None:
        self._pretrained, count = None, self.base.config.num_hidden_layers
        layers = next(m for m in self.base.modules() if isinstance(m, nn.ModuleList) and len(m) == count)
        for parent in [module for layer in list(layers)[int(count * FROZEN_SHARE) :] for module in layer.modules()]:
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
            change = torch.tensor(tensors[f"{name}.up"]) @ torch.tensor(tensors[f"{name}.down"])
            weight.copy_(weight.float() + change.to(self.device))

    def count_tokens(self, words: Sequence[Word]) -> int:
        return sum(len(self._tokenise(word.gap, word.text)[0]) for word in words)

    def embed(self, windows: Sequence[Sequence[Word]]) -> Tensor:
        """A vector for each word of each window: its first token's, from the middle layer and the last."""
        rows, firsts = [], []
        for number, window in enumerate(windows):
            row = [self._tokenizer.cls_token_id]
            for word in window:
                tokens, first = self._tokenise(word.gap, word.text)
                firsts.append((number, len(row) + first))
                row += tokens
            rows.append([*row, self._tokenizer.sep_token_id])
        lengths = torch.tensor([len(row) for row in rows], device=self.device)
        width, pad = -(-max(map(len, rows)) // PADDING_STEP) * PADDING_STEP, self._tokenizer.pad_token_id
        tokens_in = torch.tensor([row + [pad] * (width - len(row)) for row in rows], device=self.device)
        mask = torch.arange(width, device=self.device) < lengths[:, None]
        layers = self.base(input_ids=tokens_in, attention_mask=mask, output_hidden_states=True).hidden_states
        at = tuple(torch.tensor(firsts, device=self.device).T)
        chosen = (layers[number][at].float() for number in (len(layers) // 2, -1))
        return torch.cat([functional.layer_norm(layer, layer.shape[1:]) for layer in chosen], 1)

    def embed_texts(self, texts: Sequence[Sequence[Word]]) -> Iterator[tuple[int, int, Tensor]]:
        """For each window of each text: the text's number, the window's first word, and its words' vectors."""
        windows, is_cached = [], bool(self._pretrained and VECTORS.most_words)

        def identify(number: int, first: int, last: int) -> tuple[Path | None, str]:
            return self._pretrained, "\0".join(word.gap + word.text for word in texts[number][first:last])

        for number, words in enumerate(texts):
            lengths = [self.count_tokens([word]) for word in words]
            for first, last in cut_windows(lengths, WINDOW_TOKENS, OVERLAP_WORDS):
                if is_cached and (known := VECTORS.get(identify(number, first, last))) is not None:
                    yield number, first, known
                else:
                    windows.append((sum(lengths[first:last]) + 2, number, first, last))
        for batch in batch_by_length(windows, lambda window: window[0], BATCH_TOKENS):
            with torch.no_grad():
                vectors = self.embed([texts[number][first:last] for _, number, first, last in batch])
            parts = vectors.split([last - first for *_, first, last in batch])  # type: ignore[no-untyped-call]
            for (_, number, first, last), part in zip(batch, parts, strict=True):
                if is_cached:
                    VECTORS.put(identify(number, first, last), part)
                yield number, first, part

    @torch.no_grad()
    def predict(self, texts: Sequence[str]) -> list[Array]:
        """For each text, a row of probabilities for each word. Of two windows, the one with more context leads."""
        words = [read_words(text, find_words(text)) for text in texts]
        sums = [np.zeros((len(own), self.head.out_features), np.float32) for own in words]
        totals = [np.zeros((len(own), 1), np.float32) for own in words]
        with self._predicting:
            for number, first, vectors in self.embed_texts(words):
                count = len(vectors)
                from_edge = np.minimum(np.arange(1, count + 1), np.arange(count, 0, -1))[:, None]
                sums[number][first : first + count] += to_probabilities(self.head(vectors)) * from_edge
                totals[number][first : first + count] += from_edge
        return [summed / total for summed, total in zip(sums, totals, strict=True)]

    def _tokenise_piece(self, gap: str, text: str) -> tuple[list[int], int]:
        """A word's tokens, after any for a line break, and where its own begin. No token spans two words."""
        lead = self._tokenizer.encode("\n", add_special_tokens=False) if gap == "\n" else []
        own = self._tokenizer.encode(" " * bool(gap) + text.encode(errors="replace").decode(), add_special_tokens=False)
        return [*lead, *(own[:MOST_WORD_TOKENS] or [self._tokenizer.unk_token_id])], len(lead)


def to_probabilities(logits: Tensor) -> Array:
    return torch.cat([logits[:, :-EDGES].softmax(1), logits[:, -EDGES:].sigmoid()], 1).cpu().numpy()


def _choose_dtype() -> torch.dtype:
    """bfloat16 is four times as fast where the hardware has it, and far slower where it is emulated."""
    if torch.cuda.is_available():
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    abilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if abilities.get("avx512_bf16") or abilities.get("amx_bf16") else torch.float32
