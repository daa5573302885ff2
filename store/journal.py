"""A run's steps, each with the state that followed it. History and forks are read from here."""

import json
import zlib
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from sqlite3 import Connection
from typing import Literal, NotRequired, TypedDict

from macgraph.state.inference import InferenceConfig
from macgraph.state.rules import Edit, Rule
from macgraph.state.run import Update
from macgraph.state.tries import Mistake, Trial
from macgraph.store.database import connect
from macgraph.store.migrations.runs import migrate_record

SCHEMA = "CREATE TABLE IF NOT EXISTS steps (step INTEGER PRIMARY KEY, entry TEXT, state BLOB)"


class Step(TypedDict):
    step: int
    batch: int
    version: int
    kind: Literal["start", "edit", "validation", "retrieval", "correction", "arrangement", "fork", "policy", "probe"]
    verdict: str
    reason: NotRequired[str]
    score: NotRequired[float]
    combination: NotRequired[InferenceConfig]
    edit: NotRequired[Edit | None]
    trial: NotRequired[Trial | None]
    errors: NotRequired[list[Mistake]]
    approved_by: NotRequired[str | None]


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path

    def open(self) -> closing[Connection]:
        """While one connection is held, the others close without waiting for the disk."""
        return closing(connect(self.path, SCHEMA))

    def record(self, entry: Step, state: Mapping[str, object]) -> None:
        """Store a step and its state. One that runs again, after a crash or rewind, replaces all that followed."""
        with self.open() as database, database:
            database.execute("BEGIN")
            database.execute("DELETE FROM steps WHERE step >= ?", (entry["step"],))
            packed = zlib.compress(json.dumps(state).encode())
            database.execute("INSERT INTO steps VALUES (?, ?, ?)", (entry["step"], json.dumps(entry), packed))

    def steps(self, since: int = 0) -> list[Step]:
        with self.open() as database:
            rows = database.execute("SELECT entry FROM steps WHERE step >= ? ORDER BY step", (since,))
            return [migrate_record(json.loads(entry)) for (entry,) in rows]

    def state_after(self, step: int | None = None) -> Update | None:
        """The state as it was stored after a step, by default the last one."""
        query = "SELECT state FROM steps WHERE step = coalesce(?, (SELECT max(step) FROM steps))"
        with self.open() as database:
            row = database.execute(query, (step,)).fetchone()
        return json.loads(zlib.decompress(row[0])) if row else None

    def rules_at(self, version: int) -> list[Rule] | None:
        first = next((entry["step"] for entry in self.steps() if entry["version"] == version), None)
        state = None if first is None else self.state_after(first)
        return migrate_record(state["rules"]) if state else None

    def combination_at(self, version: int) -> InferenceConfig | None:
        """The combination that validation chose for a version, if it has seen that version."""
        validations = (entry for entry in reversed(self.steps()) if entry["version"] == version)
        return next((entry["combination"] for entry in validations if "combination" in entry), None)

    def copy_to(self, other: "Journal", up_to: int) -> None:
        with self.open() as source, other.open() as target:
            source.backup(target)
            target.execute("DELETE FROM steps WHERE step > ?", (up_to,))
