"""LangGraph checkpointers: SQLite in the run folder, or a shared PostgreSQL."""

import re
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from macgraph.state.errors import InputError, MacgraphError
from macgraph.store.database import connect

_SUFFIX = "+zlib"


class CompressingSerializer(JsonPlusSerializer):
    """Compresses checkpoints: the whole state is stored at every step, and most is repetitive text."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        kind, data = super().dumps_typed(obj)
        return (kind + _SUFFIX, zlib.compress(data, 3)) if len(data) > 256 else (kind, data)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, payload = data
        if kind.endswith(_SUFFIX):
            kind, payload = kind.removesuffix(_SUFFIX), zlib.decompress(payload)
        return super().loads_typed((kind, payload))


@contextmanager
def open_checkpointer(url: str | None, default_file: Path) -> Iterator[BaseCheckpointSaver[str]]:
    if url:
        with _open_postgres(url) as saver:
            yield saver
        return
    with closing(connect(default_file)) as database:
        database.isolation_level = "DEFERRED"  # the saver commits a step's writes together
        yield SqliteSaver(database, serde=CompressingSerializer())


def check_reachable(url: str | None) -> None:
    if url:
        with _open_postgres(url):
            pass


def without_password(url: str | None) -> str | None:
    """The address as it may be stored or shown. A later connection takes the password from PGPASSWORD or ~/.pgpass."""
    if url is None:
        return None
    bare = re.sub(r"(://[^:/@]*):[^/]*@", r"\1@", url, count=1)
    return re.sub(r"(?<=[?&])(ssl)?password=[^&]*&?", "", bare).rstrip("?&")


@contextmanager
def _open_postgres(url: str) -> Iterator[BaseCheckpointSaver[str]]:
    # An "@" in the database's name is the end of a password that has a bare "/" in it, and must not be shown.
    if not url.startswith(("postgresql://", "postgres://")) or re.search(r"://[^/]*/[^?]*@", url):
        raise InputError("--checkpointer takes an address such as postgresql://user@host/database, percent-encoded.")
    try:
        import psycopg
        from langgraph.checkpoint.postgres import PostgresSaver
        from psycopg.rows import dict_row
    except ImportError:
        raise InputError(
            'PostgreSQL needs the postgres extra; run `pip install ".[postgres]"` in the checkout.'
        ) from None

    shown = without_password(url)
    try:
        connection = psycopg.connect(
            url, autocommit=True, prepare_threshold=0, row_factory=dict_row, connect_timeout=10
        )
    except psycopg.Error as error:
        # Only a failed connection is quoted: a complaint about the address could repeat the password.
        cause = str(error).splitlines()[0] if isinstance(error, psycopg.OperationalError) else "a malformed address"
        raise InputError(f"{shown} cannot be used ({cause}); check the server, and PGPASSWORD.") from None
    with connection:
        try:
            saver = PostgresSaver(connection, serde=CompressingSerializer())
            # Runs that start together would race to make the tables. Waiting inside a statement would block the
            # winner's CREATE INDEX CONCURRENTLY, so the lock is polled.
            lock = "SELECT pg_try_advisory_lock(hashtext('macgraph setup')) AS held"
            while not (connection.execute(lock).fetchone() or {})["held"]:
                time.sleep(0.05)
            saver.setup()
            connection.execute("SELECT pg_advisory_unlock_all()")
            yield saver
        except psycopg.Error as error:
            cause = str(error).splitlines()[0]
            raise MacgraphError(f"{shown} failed ({cause}); mend the database, then resume the run.") from None
