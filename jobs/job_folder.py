"""What `apply` keeps beside its output until that is whole, so that the same command can carry on."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.store.calls import CallRecord
from macgraph.store.database import connect
from macgraph.store.files import read_json, write_json

SCHEMA = "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answers TEXT)"


class JobFolder:
    """A job's cache of answers, keyed by a digest of all that each depends on, and its earlier outputs."""

    def __init__(self, folder: Path) -> None:
        self.calls_file = folder / "calls.sqlite"  # replies for documents that are partly answered
        self.scratch = folder / "output.partial"
        self._outputs_file = folder / "outputs.json"  # of earlier attempts, which lack documents
        self.is_needed = True
        self._database = connect(folder / "answers.sqlite", SCHEMA)
        self.had_answers = self._has_answers()

    def get(self, key: bytes) -> list[Json] | None:
        row = self._database.execute("SELECT answers FROM answers WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: bytes, answers: list[Json]) -> None:
        serialised = json.dumps(answers, check_circular=False)
        self._database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", (key, serialised))

    def note_output(self, path: Path, documents: int) -> None:
        write_json(self._outputs_file, self._read_outputs() | {path.name: [documents, _fingerprint_files(path)]})

    def outputs(self) -> list[Path]:
        return [self._outputs_file.parent.with_name(name) for name in self._read_outputs()]

    def documents_in(self, path: Path) -> int | None:
        """The number of documents in an earlier attempt's output; None if it is unknown or has changed."""
        documents, stamp = self._read_outputs().get(path.name, (None, None))
        return documents if path.exists() and stamp == _fingerprint_files(path) else None

    def _read_outputs(self) -> dict[str, Json]:
        return dict(read_json(self._outputs_file)) if self._outputs_file.exists() else {}

    def forget_calls(self) -> None:
        """Delete the call cache: its prompts copy the documents, and unusable replies should be retried."""
        for file in self.calls_file.parent.glob(f"{self.calls_file.name}*"):
            file.unlink()

    def holds_work(self) -> bool:
        if self._has_answers() or not self.calls_file.exists():
            return self._has_answers()
        with closing(CallRecord(self.calls_file)) as calls:
            return bool(calls.usage())

    def close(self) -> None:
        self._database.close()

    def _has_answers(self) -> bool:
        return self._database.execute("SELECT 1 FROM answers LIMIT 1").fetchone() is not None


@contextmanager
def open_job_folder(target: Path) -> Iterator[JobFolder]:
    """Lock the job folder beside `target`. On exit it is removed, unless it holds work that is still needed."""
    folder = target.with_name(f".{target.name}.unfinished")
    lock = FileLock(folder / "lock", mode=0o600, thread_local=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{target} is being written by another process; wait for it or stop it.") from None
    except OSError as error:
        raise InputError(f"{target} cannot be written ({error.strerror}); choose another place.") from None
    try:
        job = JobFolder(folder)
        try:
            _remove(job.scratch)
            yield job
        finally:
            is_kept = job.is_needed and job.holds_work()
            job.close()
            _remove(job.scratch if is_kept else folder)
    finally:
        lock.release()


def _fingerprint_files(path: Path) -> str:
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    about = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(json.dumps(about).encode()).hexdigest()


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
