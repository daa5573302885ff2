"""The service's vaults. They live in memory, each under an id that only its caller knows."""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field

from fastapi import HTTPException

from macgraph import Vault

IDLE_SECONDS, MOST_VAULTS, MOST_VALUES = 3600, 10_000, 10_000


@dataclass
class _Entry:
    vault: Vault
    used_at: float
    lock: threading.Lock = field(default_factory=threading.Lock)


class Vaults:
    def __init__(self) -> None:
        self._entries: OrderedDict[str, _Entry] = OrderedDict()  # the longest unused first
        self._lock = threading.Lock()

    def create(self) -> str:
        with self._lock:
            self._forget_idle()
            if len(self._entries) >= MOST_VAULTS:  # dropping one would lose another caller's values
                raise HTTPException(
                    503, f"There are {MOST_VAULTS:,} vaults in use; delete those that you are done with."
                )
            self._entries[name := secrets.token_urlsafe(24)] = _Entry(Vault(), time.monotonic())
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
            self._forget_idle()
            if not (entry := self._entries.get(name)):
                raise HTTPException(404, "There is no such vault: it was deleted, or went unused for an hour.")
            entry.used_at = time.monotonic()
            self._entries.move_to_end(name)
        return entry

    def _forget_idle(self) -> None:
        while self._entries and next(iter(self._entries.values())).used_at < time.monotonic() - IDLE_SECONDS:
            self._entries.popitem(last=False)
