"""The file of what an encoder was taught. It can give training data away, so it is private."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.store.files import check_format, open_bytes, replace_atomically

FORMAT = 1
_ABOUT = "about"  # JSON, as a tensor of bytes

Array = NDArray[Any]


@dataclass(frozen=True)
class Weights:
    content: bytes = field(repr=False)  # safetensors

    @classmethod
    def build(cls, tensors: Mapping[str, Array], **about: Json) -> "Weights":
        described = np.frombuffer(json.dumps({"format": FORMAT, **about}).encode(), np.uint8)
        return cls(save({_ABOUT: described} | {name: np.ascontiguousarray(t) for name, t in tensors.items()}))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @cached_property
    def about(self) -> dict[str, Json]:
        """Its `task`, the `names` of its concepts, and the `encoder` that it builds on."""
        return dict(json.loads(load(self.content)[_ABOUT].tobytes()))

    def tensors(self) -> dict[str, Array]:
        return {name: tensor for name, tensor in load(self.content).items() if name != _ABOUT}

    def save(self, folder: Path) -> None:
        with replace_atomically(folder / name_file(self.digest)) as scratch:
            scratch.write_bytes(self.content)


def name_file(digest: str) -> str:
    return f"concepts-{digest[:12]}.safetensors"


def list_weights(folder: Path) -> list[Path]:
    return sorted(folder.glob(name_file("*")))


def read_weights(folder: Path, digest: str | None) -> Weights:
    """The weights in a folder that have this digest. A list of rules names none, and takes the only ones there."""
    found = [file for file in list_weights(folder) if digest is None or file.name == name_file(digest)]
    if not found:
        raise InputError(
            f"These rules use concepts, and {folder / name_file(digest or '*')} is missing; "
            "copy it there from the run that learned them."
        )
    if len(found) > 1:
        raise InputError(f"{folder} has the weights of several runs; put these rules in a folder with their own.")
    with open_bytes(found[0]) as file:
        weights = Weights(file.read())
    try:
        if name_file(weights.digest) != found[0].name or digest not in (None, weights.digest):
            raise ValueError
        stored_format = weights.about.get("format")
    except (SafetensorError, KeyError, ValueError):
        raise InputError(
            f"{found[0]} is damaged, or is not what these rules were learned with; copy it again."
        ) from None
    check_format(stored_format, FORMAT, found[0])
    return weights
