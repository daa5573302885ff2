"""Train an encoder's adapters and head, from a seed, in a way that can be resumed."""

import logging
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from macgraph.rules.concept.encoder import Encoder
from macgraph.rules.concept.words import EDGES, Segment, Word, batch_by_length
from macgraph.store.files import replace_atomically

WINDOW_TOKENS, LONGEST_SEGMENT = 126, 40  # the second in words
ADAPTER_RATE, HEAD_RATE, WARM_UP = 1e-3, 2e-3, 0.1
SWAPPED = 0.25  # of spans, each for another of its concept, so that context counts for more than memory
LOWERED = 0.08  # of windows, since people do not always write capitals
# An epoch has windows with nothing private up to this size, and beyond it so many for each window that has something.
EPOCH_TOKENS, EMPTY_PER_MARKED = 30_000, 0.5
STEPS_BETWEEN_SAVES = 40

Batch = list[list[Word]]

log = logging.getLogger("macgraph")


def draw_batches(
    encoder: Encoder, documents: Sequence[list[Segment]], batch_tokens: int, rng: random.Random
) -> list[Batch]:
    """One epoch. Its windows begin at other places than the last one's, and cut no span."""
    spans = defaultdict(list)
    for segment in (segment for document in documents for segment in document if segment[0].concept):
        spans[segment[0].concept].append(segment)
    windows: Batch = []
    for document in documents:
        is_long = sum(map(encoder.tokeniser.count, document)) > WINDOW_TOKENS
        room = rng.randint(WINDOW_TOKENS // 3, WINDOW_TOKENS) if is_long else 2 * WINDOW_TOKENS
        windows.append([])
        for segment in document:
            if segment[0].concept and rng.random() < SWAPPED:
                first, *rest = rng.choice(spans[segment[0].concept])
                segment = [first._replace(gap=segment[0].gap), *rest]
            tokens = encoder.tokeniser.count(segment := segment[:LONGEST_SEGMENT])
            if tokens > room:
                windows.append([])
                room = WINDOW_TOKENS
            windows[-1] += segment
            room -= tokens
    marked = [window for window in windows if any(word.concept for word in window)]
    empty = [window for window in windows if window and not any(word.concept for word in window)]
    share = (EPOCH_TOKENS - sum(map(encoder.tokeniser.count, marked))) / max(
        1, sum(map(encoder.tokeniser.count, empty))
    )
    wanted = 1 + round(max(share * len(empty), EMPTY_PER_MARKED * len(marked)))
    kept = marked + rng.sample(empty, min(len(empty), wanted))
    kept = [[w._replace(text=w.text.lower()) for w in own] if rng.random() < LOWERED else own for own in kept]
    batches = batch_by_length(kept, lambda window: encoder.tokeniser.count(window) + 2, batch_tokens)
    return rng.sample(batches, len(batches))


def start_from_priors(encoder: Encoder, documents: Sequence[list[Segment]]) -> None:
    """Where little is private, a head that starts level would teach the encoder to give one vector for every word."""
    concepts = [word.concept for document in documents for segment in document for word in segment]
    counts = np.bincount(concepts, minlength=encoder.head.out_features - EDGES) + 1
    with torch.no_grad():
        encoder.head.bias[:-EDGES] = torch.tensor(np.log(counts / counts.sum()))


def compute_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    """Summed over words. `wanted` has a word's concept and its two edges, which count inside spans only."""
    inside = wanted[:, 0] > 0
    concepts = functional.cross_entropy(logits[:, :-EDGES], wanted[:, 0], reduction="sum")
    edges = logits[inside, -EDGES:], wanted[inside, 1:].float()
    return concepts + functional.binary_cross_entropy_with_logits(*edges, reduction="sum")


def tune(encoder: Encoder, batches: Sequence[Batch], seed: int, checkpoint: Path, stage: str) -> None:
    """Take a step on each batch, from wherever `checkpoint` has got to."""
    trained = encoder.trained()
    rates = [HEAD_RATE if name.startswith("head") else ADAPTER_RATE for name in trained]
    optimiser = torch.optim.AdamW([{"params": [each]} for each in trained.values()], betas=(0.9, 0.98))
    done = _load_checkpoint(encoder, optimiser, checkpoint) if checkpoint.exists() else 0
    encoder.train()
    for step, batch in enumerate(batches[done:], done + 1):
        torch.manual_seed(seed + step)  # for dropout, so that a resumed run takes the same steps
        share = step / (len(batches) + 1)
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * min(share / WARM_UP, (1 - share) / (1 - WARM_UP))
        wanted = torch.tensor([word[2:] for window in batch for word in window], device=encoder.device)
        (compute_loss(encoder.head(encoder.embed(batch)), wanted) / 400).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(trained.values(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        if step % STEPS_BETWEEN_SAVES == 0 or step == len(batches):
            _save_checkpoint(encoder, optimiser, step, checkpoint)
        if step % (3 * STEPS_BETWEEN_SAVES) == 1:
            log.info("Teaching the encoder, %s: step %d of %d.", stage, step, len(batches))
    encoder.eval()


def _save_checkpoint(encoder: Encoder, optimiser: torch.optim.Optimizer, step: int, file: Path) -> None:
    tensors = {"step": torch.tensor(step)}
    for name, parameter in encoder.trained().items():
        tensors |= {name: parameter.data} | {f"{name}:{key}": t for key, t in optimiser.state[parameter].items()}
    with replace_atomically(file) as scratch:
        save_file(tensors, scratch)


def _load_checkpoint(encoder: Encoder, optimiser: torch.optim.Optimizer, file: Path) -> int:
    tensors = load_file(file)
    for name, parameter in encoder.trained().items():
        parameter.data.copy_(tensors[name])
        moments = {key: tensors[f"{name}:{key}"].to(encoder.device) for key in ("exp_avg", "exp_avg_sq")}
        optimiser.state[parameter] = {"step": tensors[f"{name}:step"].clone(), **moments}
    return int(tensors["step"])
