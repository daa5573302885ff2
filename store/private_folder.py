"""A folder that one job works in. It contains private text, so only its owner may open it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from macgraph.state.errors import InputError
from macgraph.store.files import write_json


class PrivateFolder:
    def __init__(self, path: str | os.PathLike[str], manifest: str) -> None:
        self.path = Path(path)
        self.manifest_file = self.path / manifest
        self._lock_file = self.manifest_file.with_suffix(".lock")

    def check_unused(self) -> None:
        # A lock file without a manifest is a job that was killed while it was being set up.
        taken = self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir()))
        if taken and not (self._lock_file.exists() or self.manifest_file.exists()):
            raise InputError(f"{self.path} exists and is not an empty folder; choose a new folder for the run.")

    @contextmanager
    def creating(self) -> Iterator[None]:
        """Hold a folder while it is filled. It counts as made when its manifest is written."""
        self.check_unused()
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.chmod(0o700)
            self._lock_file.touch(mode=0o600)
        except OSError as error:
            raise InputError(f"{self.path} cannot be created ({error.strerror}); choose another folder.") from None
        with self.locked():
            self.check_unused()
            yield

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:  # the timeout is there because `is_locked` holds the lock for a moment
            held = FileLock(self._lock_file, mode=0o600, thread_local=False).acquire(timeout=0.2)
        except Timeout:
            raise InputError(f"{self.path} is in use by another process; wait for it or stop it.") from None
        with held:
            yield

    def is_locked(self) -> bool:
        try:
            with self.locked():
                return False
        except InputError:
            return True

    def write_manifest(self, manifest: BaseModel) -> None:
        write_json(self.manifest_file, manifest.model_dump(mode="json"))
