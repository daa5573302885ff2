"""Owner-only SQLite files that carry a format version."""

import sqlite3
from pathlib import Path

from macgraph.state.errors import InputError
from macgraph.store.files import check_format

FORMAT = 1


def connect(path: Path | None, schema: str = "") -> sqlite3.Connection:
    """Open a database, in memory when there is no path. Each statement commits by itself."""
    try:
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
        database = sqlite3.connect(path or ":memory:", check_same_thread=False, isolation_level=None, timeout=30)
        found = database.execute("PRAGMA user_version").fetchone()[0]
        check_format(found or FORMAT, FORMAT, path)
        # With a write-ahead log, a commit survives a killed process without waiting for the disk.
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;")
        if not found:
            database.executescript(f"{schema}; PRAGMA user_version={FORMAT};")
    except (OSError, sqlite3.DatabaseError) as error:
        raise InputError(f"{path} cannot be opened as a macgraph database ({error}); check the path.") from None
    return database
