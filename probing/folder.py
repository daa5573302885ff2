"""A probe's folder: a run folder that also holds traces."""

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from macgraph.probing.settings import ProbeSettings
from macgraph.probing.strategies_file import StrategiesFile
from macgraph.probing.traces import EditTrace
from macgraph.state.checking import validate_input
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.probe import Arm
from macgraph.store.database import connect
from macgraph.store.migrations.constitutions import migrate_constitution
from macgraph.store.run_folder import FORMAT, PROBE_FILES, RunFolder

SCHEMA = "CREATE TABLE IF NOT EXISTS traces (id TEXT PRIMARY KEY, arm TEXT, trace TEXT)"


class ProbeManifest(BaseModel):
    format: int = FORMAT
    kind: Literal["probe"] = "probe"
    id: str  # the checkpointer's thread
    settings: ProbeSettings
    target: str
    agents: str
    explored: list[str]  # ids of starting prompts
    unseen: list[str]
    sources: list[str] = []  # the user's files, which nothing may overwrite
    rating: dict[str, Json]  # all that a verdict depends on
    given: StrategiesFile | None = None  # to steer with, in place of learning
    reuses_traces: bool = False
    checkpointer: str | None = None


class ProbeFolder(RunFolder):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(path)
        self.traces_file, self.hard_examples_file, self._database = map(self.path.joinpath, PROBE_FILES)

    def probe_manifest(self) -> ProbeManifest:
        if not self.is_probe():
            raise InputError(f"{self.path} holds rules learned from examples, and no probe; name a probe's folder.")
        manifest = validate_input(ProbeManifest, stored := self._stored_manifest(), f"{self.manifest_file}: field")
        if tagger := manifest.settings.tagger:
            migrated = migrate_constitution(tagger, stored["settings"]["tagger"])
            manifest.settings = manifest.settings.model_copy(update={"tagger": migrated})
        return manifest

    def save(self, traces: Iterable[EditTrace]) -> None:
        rows = [(trace.id, trace.arm, trace.model_dump_json()) for trace in traces]
        upsert = "INSERT INTO traces VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET trace = excluded.trace"
        with closing(connect(self._database, SCHEMA)) as database, database:
            database.execute("BEGIN")
            database.executemany(upsert, rows)

    def traces(self, ids: Sequence[str]) -> list[EditTrace]:
        with closing(connect(self._database, SCHEMA)) as database:
            rows = [database.execute("SELECT trace FROM traces WHERE id = ?", (name,)).fetchone() for name in ids]
        if None in rows:
            raise InputError(f"{self.path} has lost its traces; start a new probe.")
        return [EditTrace.model_validate_json(row[0]) for row in rows]

    def traces_of(self, arm: Arm | None = None) -> list[EditTrace]:
        query = "SELECT trace FROM traces WHERE arm = coalesce(?, arm) ORDER BY rowid"
        with closing(connect(self._database, SCHEMA)) as database:
            return [EditTrace.model_validate_json(stored) for (stored,) in database.execute(query, (arm,))]

    def forget(self, arm: Arm) -> None:
        """Delete an arm's traces. One that runs again, after a rewind in Studio, may take other paths."""
        with closing(connect(self._database, SCHEMA)) as database:
            database.execute("DELETE FROM traces WHERE arm = ?", (arm,))

    @property
    def images(self) -> Path:
        return self.path / "images"

    def copy_images_of(self, other: "ProbeFolder") -> None:
        if other.images.is_dir():
            shutil.copytree(other.images, self.images, dirs_exist_ok=True)
