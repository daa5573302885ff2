"""A workbench's folder: its documents, labels and decisions. Each change is committed before it is confirmed."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from fastapi import HTTPException

from macgraph.documents.records.record import replace_surrogates
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json, Span, fold
from macgraph.store.database import connect

SCHEMA = """
CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, origin TEXT, text TEXT, digest BLOB UNIQUE, rank REAL,
    apart INTEGER, spans TEXT, state TEXT DEFAULT 'new', revision INTEGER DEFAULT 0);
CREATE INDEX by_state ON documents (state, apart, rank);
CREATE TABLE files (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, content BLOB);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE decisions (entry TEXT)
"""
APART_SHARE = 0.2
PAGE = 50
_INSERTING = """INSERT OR IGNORE INTO documents (name, origin, text, digest, rank, apart) VALUES (?, ?, ?, ?, ?, ?)
    RETURNING id"""


class ConflictError(HTTPException):
    """Another tab, or the command line, changed something first."""

    def __init__(self, detail: str) -> None:
        super().__init__(409, detail)


class Project:
    """A document's state is new, started, done or skipped. Those kept `apart` measure the rules and never teach."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, threading.RLock()
        self._database = connect(folder / "workbench.sqlite", SCHEMA)
        self._database.execute("PRAGMA synchronous=FULL")
        self._database.row_factory = sqlite3.Row

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def get(self, name: str, default: Json = None) -> Json:
        rows = self._query("SELECT value FROM settings WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else default

    def set(self, name: str, value: Json) -> None:
        self._query("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    def forget(self, *names: str) -> None:
        self._query("DELETE FROM settings WHERE name IN (SELECT value FROM json_each(?))", json.dumps(names))

    def remove_documents(self, number: int | None) -> None:
        """One, or all."""
        self._query("DELETE FROM documents WHERE id = coalesce(?, id)", number)

    def record(self, **decision: Json) -> None:
        when = datetime.now(UTC).isoformat(timespec="seconds")
        self._query("INSERT INTO decisions VALUES (?)", json.dumps({"when": when, **decision}))

    def list_decisions(self) -> list[Json]:
        return [json.loads(entry) for (entry,) in self._query("SELECT entry FROM decisions ORDER BY rowid")]

    def add_documents(self, examples: Iterable[Example], are_labelled: bool) -> int:
        """How many were new. Labels from a file go to a document that has none yet, and never replace a person's."""
        added = 0
        with self.transaction():
            for example in (example for example in examples if example.text.strip()):
                text, name = replace_surrogates(example.text), replace_surrogates(example.id)
                # Passages of one document, and texts that differ only in spacing, stay on one side.
                origin = example.document and replace_surrogates(example.document)
                rank, digest = _to_fraction(origin or fold(text)), hashlib.sha256(text.encode()).digest()
                changed = self._query(_INSERTING, name, origin, text, digest, rank, rank < APART_SHARE)
                if are_labelled:
                    state = "started" if example.is_model_labelled else "done"  # a person has yet to check those
                    unlabelled = "digest = ? AND state IN ('new', 'skipped')"
                    changed = self._label(example.record()["spans"], state, unlabelled, digest)
                added += len(changed)
        return added

    def count_documents(self) -> dict[str, int]:
        counts = self._query("SELECT state, apart, count(*) FROM documents GROUP BY state, apart")
        done = [sum(n for state, apart, n in counts if state == "done" and apart == side) for side in (0, 1)]
        left = sum(n for state, _, n in counts if state in ("new", "started"))
        return {"all": sum(n for *_, n in counts), "teaching": done[0], "apart": done[1], "left": left}

    def read_document(self, number: int) -> dict[str, Json]:
        rows = self._query("SELECT id, name, text, apart, spans, state, revision FROM documents WHERE id = ?", number)
        if not rows:
            raise InputError("There is no such document; reload the page.")
        return dict(rows[0], apart=bool(rows[0]["apart"]), spans=json.loads(rows[0]["spans"] or "null"))

    def save_labels(self, number: int, spans: list[Json], state: str, revision: int) -> int:
        with self.transaction():
            if not self._label(spans, state, "id = ? AND revision = ?", number, revision):
                raise ConflictError("This document was changed in another tab. Reload it to see that version.")
        return revision + 1

    def list_documents(self, search: str, offset: int) -> list[dict[str, Json]]:
        listing = """SELECT id, name, substr(text, 1, 120) AS start, state FROM documents
            WHERE ?1 = '' OR instr(lower(name), lower(?1)) OR instr(lower(text), lower(?1))
            ORDER BY id LIMIT ?2 OFFSET ?3"""
        return list(map(dict, self._query(listing, search, PAGE, offset)))

    def list_examples(self, state: str, apart: bool, most: int = -1, start: float = 0) -> list[Example]:
        """In a random order that is fixed, from a point in it between 0 and 1. An example's id is its number."""
        listing = """SELECT id, origin, text, spans FROM documents
            WHERE state = ? AND apart = ? AND rank {} ? ORDER BY rank LIMIT ?"""
        rows = self._query(listing.format(">="), state, apart, start, most)
        rows += self._query(listing.format("<"), state, apart, start, most - len(rows) if most >= 0 else -1)
        return [Example(str(n), text, _read_spans(spans), origin or f"document {n}") for n, origin, text, spans in rows]

    def list_labelled(self) -> list[dict[str, Json]]:
        """As native records."""
        rows = self._query("SELECT name, origin, text, spans FROM documents WHERE state = 'done' ORDER BY id")
        return [{"id": name, "document": of, "text": text, "spans": json.loads(own)} for name, of, text, own in rows]

    def add_file(self, name: str, content: bytes) -> int:
        return int(self._query("INSERT INTO files (name, content) VALUES (?, ?) RETURNING id", name, content)[0][0])

    def list_files(self) -> list[dict[str, Json]]:
        return list(map(dict, self._query("SELECT id, name FROM files ORDER BY id")))

    def read_file(self, number: int) -> tuple[str, bytes]:
        if not (rows := self._query("SELECT name, content FROM files WHERE id = ?", number)):
            raise InputError("That file was removed; add it again.")
        return rows[0][0], rows[0][1]

    def remove_file(self, number: int) -> None:
        self._query("DELETE FROM files WHERE id = ?", number)

    def _label(self, spans: list[Json], state: str, where: str, *values: object) -> list[Json]:
        """Label the documents that meet a condition, and return them. Their labels are offered from then on."""
        self.set("labels", [*dict.fromkeys(self.get("labels", []) + [s["label"] for s in spans if s.get("label")])])
        saving = f"UPDATE documents SET spans = ?, state = ?, revision = revision + 1 WHERE {where} RETURNING id"
        return self._query(saving, json.dumps(spans), state, *values)

    def _query(self, statement: str, *values: object) -> list[Json]:
        with self._lock:
            return self._database.execute(statement, values).fetchall()


def _to_fraction(text: str) -> float:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6]) / 2**48


def _read_spans(stored: str | None) -> tuple[Span, ...]:
    return tuple(sorted(Span(**span) for span in json.loads(stored or "[]")))
