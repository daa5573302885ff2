"""The folder of `macgraph distill`: a data set and an adapter for each role."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from macgraph.state.checking import M, validate_input
from macgraph.state.distillation import FORMAT, Adapters, DistillManifest
from macgraph.state.endpoints import Role
from macgraph.state.errors import InputError
from macgraph.state.example import Example, fold
from macgraph.store.files import read_json, read_versioned, write_json
from macgraph.store.private_folder import PrivateFolder

PEFT_WEIGHTS, GGUF_WEIGHTS = "adapter_model.safetensors", "adapter.gguf"

_COUNTED = re.compile(r"(document-)?\d{1,5}")  # unrelated files have such names too


def partial_path(adapter: Path) -> Path:
    """Where an adapter is trained, until it is whole."""
    return adapter.with_name(f"{adapter.name}.training")


class AdapterFolder(PrivateFolder):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path, "distill.json")
        self.adapters_file = self.path / "adapters.json"
        self.summary_file = self.path / "summary.json"
        self.calls_file = self.path / "calls.sqlite"
        self._seen_file = self.path / "data" / "seen.json"

    def data_file(self, role: Role) -> Path:
        return self.path / "data" / f"{role}.jsonl"

    def of(self, role: Role) -> Path:
        return self.path / role

    def has_trained(self, role: Role) -> bool:
        return self.of(role).exists() or any(partial_path(self.of(role)).glob("step-*"))

    def manifest(self) -> DistillManifest | None:
        return _stored(DistillManifest, self.manifest_file) if self.manifest_file.exists() else None

    def adapters(self) -> Adapters:
        if not self.adapters_file.is_file():
            raise InputError(f"{self.path} holds no finished adapters; `macgraph distill` makes them.")
        return _stored(Adapters, self.adapters_file)

    def write_adapters(self, adapters: Adapters) -> None:
        write_json(self.adapters_file, adapters.model_dump())

    def note_seen(self, examples: Iterable[Example]) -> None:
        """Store digests of the training examples, for `overlap_warnings`."""
        write_json(self._seen_file, sorted({mark for example in examples for mark in _fingerprints(example)}))

    def overlap_warnings(self, examples: Sequence[Example], what: str) -> list[str]:
        seen = set(read_json(self._seen_file)) if self._seen_file.exists() else set()
        shared = sum(not seen.isdisjoint(_fingerprints(example)) for example in examples) if seen else 0
        return [
            f"{shared} of {len(examples)} {what} example(s) share a text or a document's name with the data behind "
            f"the adapters in {self.path}, which flatters the score."
        ] * bool(shared)


def _fingerprints(example: Example) -> list[str]:
    is_named = example.document and not _COUNTED.fullmatch(example.document)
    keys = [f"text {fold(example.text)}", *([f"document {example.document}"] if is_named else [])]
    return [hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16] for key in keys]


def _stored(kind: type[M], file: Path) -> M:
    return validate_input(kind, read_versioned(file, FORMAT), f"{file}: field")
