"""What teaching gives, for spans and for classes alike: weights for one encoder, and predictions by fold."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from macgraph.state.example import Example
from macgraph.store.run_folder import digest_file
from macgraph.store.weights import Array, Weights


@dataclass(frozen=True)
class Taught:
    weights: Weights
    cross_validated: list[Array]  # each training text's probabilities, from a copy that had not seen it


def identify_encoder(name: str, folder: Path) -> dict[str, str]:
    """Adapters on another version of a model would give wrong marks and no error."""
    return {"encoder": name, "encoder_digest": "".join(map(digest_file, sorted(folder.glob("*.safetensors"))))}


def assign_folds(examples: Sequence[Example], folds: int, seed: int) -> list[int]:
    """A fold for each example. One document stays in one fold, and each label is spread over all."""
    documents = list({example.origin: example for example in examples}.values())
    random.Random(seed).shuffle(documents)
    documents.sort(key=lambda example: (example.label or "", sorted({span.label for span in example.spans})))
    fold_of = {example.origin: number % folds for number, example in enumerate(documents)}
    return [fold_of[example.origin] for example in examples]
