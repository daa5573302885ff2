"""Connect each role to one base model, with the role's LoRA adapter if it has one."""

import logging
from collections.abc import Collection
from pathlib import Path
from typing import TypeVar

from macgraph.models.backends import EmbeddedBackend, ServerBackend
from macgraph.models.connect import choose_model, list_models, read_api_key
from macgraph.models.embedded.weights import resolve_gguf
from macgraph.models.request import Backend
from macgraph.state.distillation import Adapters
from macgraph.state.endpoints import Endpoint, Role
from macgraph.state.errors import InputError
from macgraph.store.adapter_folder import GGUF_WEIGHTS, AdapterFolder

R = TypeVar("R", Role, Role | None)

log = logging.getLogger("macgraph")


def connect_adapted(
    endpoint: Endpoint, folder: AdapterFolder, roles: Collection[R], preferred: str | None = None
) -> dict[R, Backend]:
    """Return a backend for each role. None, and roles without an adapter, get the base model."""
    stored = folder.adapters()
    if endpoint.model not in (None, stored.student):
        log.warning(
            "These adapters were trained on %s, and fit %s only if it is a copy.", stored.student, endpoint.model
        )
    if stored.names.keys().isdisjoint(roles):
        log.warning(
            "%s has no adapter for the %s, so the base model answers.", folder.path, " or ".join(map(str, roles))
        )
    if endpoint.base_url:
        return _connect_to_server(endpoint, folder, stored, roles, preferred)
    return _connect_local(endpoint, folder, stored, roles)


def _connect_local(
    endpoint: Endpoint, folder: AdapterFolder, stored: Adapters, roles: Collection[R]
) -> dict[R, Backend]:
    model = endpoint.model or stored.student
    # All are loaded whatever the roles, so that learning and applying share one server.
    files: dict[str, Path] = {name: folder.of(role) / GGUF_WEIGHTS for role, name in stored.names.items()}
    if missing := next((file for file in files.values() if not file.is_file()), None):
        raise InputError(
            f"{missing} does not exist, as for any student that is not Llama-style; serve the adapters with vLLM "
            "and pass --base-url."
        )
    weights = resolve_gguf(model)
    return {role: EmbeddedBackend(model, weights, files, role and stored.names.get(role)) for role in roles}


def _connect_to_server(
    endpoint: Endpoint, folder: AdapterFolder, stored: Adapters, roles: Collection[R], preferred: str | None
) -> dict[R, Backend]:
    base_url, key = str(endpoint.base_url).rstrip("/"), read_api_key(endpoint)
    offered = list_models(base_url, key)
    # Some servers answer to any name, and would do so without the adapter.
    if missing := [role for role, name in stored.names.items() if role in roles and name not in offered]:
        modules = " ".join(f"{stored.names[role]}={folder.of(role)}" for role in missing)
        raise InputError(
            f"{base_url} does not offer the adapter {stored.names[missing[0]]}; start vLLM with "
            f"--enable-lora --max-lora-rank 64 --lora-modules {modules}"
        )
    bases = [name for name in offered if name not in stored.names.values()]
    model = endpoint.model or choose_model(bases, stored.student if stored.student in bases else preferred, base_url)
    return {role: ServerBackend(base_url, model, key, role and stored.names.get(role)) for role in roles}
