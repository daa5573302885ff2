"""Teach an encoder the concepts of labelled spans, and cross-validate it on the way."""

import random
from collections.abc import Sequence
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from macgraph.rules.concept.encoder import Encoder, to_probabilities
from macgraph.rules.concept.taught import Taught, assign_folds, identify_encoder
from macgraph.rules.concept.tuning import Batch, compute_loss, draw_batches, start_from_priors, tune
from macgraph.rules.concept.unlabelled import name_unlabelled_spans
from macgraph.rules.concept.words import Segment, segment_example
from macgraph.state.example import Example
from macgraph.store.weights import Array, Weights

# Each half of the data teaches one copy, which predicts the other half. The copies' mean then goes on with all of it.
FOLD_EPOCHS, FINAL_EPOCHS = 3, 4
FOLD_STEPS, FINAL_STEPS = (160, 270), (280, 800)  # the fewest and the most
BATCH_TOKENS, SMALL_BATCH_TOKENS, SMALL_DATA_TOKENS = 320, 160, 10_000
# The threshold is chosen on the copies' predictions, and longer training makes the last one surer that a word is not
# private. Halving those odds brings it back in line.
LEAN = 0.7
QUICK_FOLDS, QUICK_STEPS, QUICK_BATCH_WORDS, QUICK_RATE = 4, 400, 256, 2e-3


def teach_spans(train: list[Example], name: str, folder: Path, quick: bool, seed: int, scratch: Path) -> Taught:
    """`name` and `folder` are the encoder's. `quick` trains a head alone. `scratch` is a folder for checkpoints."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        encoder = Encoder(folder, for_training=not quick)
        train = name_unlabelled_spans(train, encoder, seed)
        names = sorted({span.label for example in train for span in example.spans})
        documents = [segment_example(example, names) for example in train]
        encoder.reset_head(len(names))
        start_from_priors(encoder, documents)
        if quick:
            predictions = _fit_heads(encoder, documents, assign_folds(train, QUICK_FOLDS, seed))
        else:
            predictions = _tune_halves(encoder, train, documents, seed, scratch)
    taught_by = {each: sum(span.label == each for example in train for span in example.spans) for each in names}
    about = {"task": "spans", "names": names, "taught_by": taught_by, **identify_encoder(name, folder)}
    return Taught(Weights.build(encoder.dump(), **about), predictions)


def _tune_halves(
    encoder: Encoder, train: list[Example], documents: list[list[Segment]], seed: int, scratch: Path
) -> list[Array]:
    encoder.add_adapters()
    untaught, folds, copies = encoder.dump(), assign_folds(train, 2, seed), []
    predictions: dict[int, Array] = {}
    for fold in (0, 1):
        held_out = [number for number, own in enumerate(folds) if own == fold]
        seen = [document for document, own in zip(documents, folds, strict=True) if own != fold]
        encoder.restore(untaught)
        batches = _plan_steps(encoder, seen, FOLD_EPOCHS, FOLD_STEPS, f"{seed}:{fold}")
        tune(encoder, batches, seed, scratch / f"fold-{fold}.safetensors", f"part {fold + 1} of 3")
        predictions.update(zip(held_out, encoder.predict([train[number].text for number in held_out]), strict=True))
        copies.append(encoder.dump())
    encoder.restore({name: (copies[0][name] + copies[1][name]) / 2 for name in untaught})
    batches = _plan_steps(encoder, documents, FINAL_EPOCHS, FINAL_STEPS, f"{seed}:all")
    tune(encoder, batches, seed, scratch / "all.safetensors", "part 3 of 3")
    encoder.head.bias.data[0] -= LEAN
    return [predictions[number] for number in range(len(train))]


def _plan_steps(
    encoder: Encoder, documents: Sequence[list[Segment]], epochs: int, steps: tuple[int, int], seed: str
) -> list[Batch]:
    rng, tokens = random.Random(seed), sum(encoder.tokeniser.count(segment) for own in documents for segment in own)
    size = SMALL_BATCH_TOKENS if tokens < SMALL_DATA_TOKENS else BATCH_TOKENS
    if not (first := draw_batches(encoder, documents, size, rng)):
        return []
    later = chain.from_iterable(draw_batches(encoder, documents, size, rng) for _ in count())
    return list(islice(chain(first, later), min(steps[1], max(steps[0], epochs * len(first)))))


def _fit_heads(encoder: Encoder, documents: list[list[Segment]], folds: list[int]) -> list[Array]:
    """The encoder stays as it is, so each word is embedded once. The head that is left has seen every fold."""
    texts = [[word for segment in document for word in segment] for document in documents]
    starts = np.cumsum([0, *map(len, texts)])
    vectors = torch.zeros(starts[-1], encoder.width, dtype=torch.float16, device=encoder.device)
    for (number, first, _), found in encoder.embed_texts(texts):
        vectors[starts[number] + first : starts[number] + first + len(found)] = found
    wanted = torch.tensor([word[2:] for text in texts for word in text], device=encoder.device)
    fold_of = torch.tensor(np.repeat(folds, np.diff(starts)), device=encoder.device)
    untaught, predictions = encoder.dump(), np.zeros((len(wanted), encoder.head.out_features), np.float32)
    for fold in (*sorted(set(folds)), -1):
        encoder.restore(untaught)
        _fit_head(encoder.head, vectors, wanted, torch.where(fold_of != fold)[0])
        with torch.no_grad():
            for rows in torch.where(fold_of == fold)[0].split(8192):  # type: ignore[no-untyped-call]
                predictions[rows.cpu().numpy()] = to_probabilities(encoder.head(vectors[rows].float()))
    return np.split(predictions, starts[1:-1])


def _fit_head(head: torch.nn.Linear, vectors: torch.Tensor, wanted: torch.Tensor, rows: torch.Tensor) -> None:
    """It learns on standardised vectors, since a few dimensions dwarf the rest, and is then rewritten for raw ones."""
    if len(rows) < 2:
        return
    sample = vectors[rows[:: 1 + len(rows) // 4096]].float()
    mean, spread = sample.mean(0), sample.std(0) + 1e-3
    optimiser = torch.optim.AdamW([head.weight], weight_decay=1)
    optimiser.add_param_group({"params": [head.bias], "weight_decay": 0})
    for step in range(QUICK_STEPS):
        for group in optimiser.param_groups:
            group["lr"] = QUICK_RATE * (1 - step / QUICK_STEPS)
        drawn = rows[torch.randint(len(rows), (QUICK_BATCH_WORDS,))]
        inputs = functional.dropout((vectors[drawn].float() - mean) / spread, 0.3)
        compute_loss(head(inputs), wanted[drawn]).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        optimiser.zero_grad()
    with torch.no_grad():
        head.weight.div_(spread)
        head.bias.sub_(head.weight @ mean)
