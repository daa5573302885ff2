"""The service's vaults. They live in memory, each under an id that only its caller knows."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field

from cachetools import TTLCache
from fastapi import HTTPException

from macgraph import Vault

IDLE_SECONDS, MOST_VAULTS, MOST_VALUES = 3600, 10_000, 10_000


@dataclass
class _Entry:
    vault: Vault = field(default_factory=Vault)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Vaults:
    def __init__(self) -> None:
        self._entries: TTLCache[str, _Entry] = TTLCache(MOST_VAULTS, IDLE_SECONDS)
        self._lock = threading.Lock()

    def create(self) -> str:
        with self._lock:
            if len(self._entries) >= MOST_VAULTS:  # dropping one would lose another caller's values
                raise HTTPException(503, f"{MOST_VAULTS:,} vaults are in use; delete those that you are done with.")
            self._entries[name := secrets.token_urlsafe(24)] = _Entry()
        return name

    def get(self, name: str) -> Vault:
        return self._use(name).vault

    @contextmanager
    def add_to(self, name: str) -> Iterator[Vault]:
        """A copy of the vault, which takes its place only if it stays within the limit."""
        with (entry := self._use(name)).lock:
            yield (vault := copy(entry.vault))
            if len(vault) > MOST_VALUES:
                raise HTTPException(409, f"This text would take the vault past {MOST_VALUES:,} values; create another.")
            entry.vault = vault

    def delete(self, name: str) -> None:
        self._use(name)
        with self._lock:
            self._entries.pop(name, None)

    def _use(self, name: str) -> _Entry:
        with self._lock:
            if not (entry := self._entries.pop(name, None)):
                raise HTTPException(404, "There is no such vault: it was deleted, or went unused for an hour.")
            self._entries[name] = entry  # its hour begins again
        return entry
