"""Reading text as people save it, and writing files so that a crash leaves the old one or the new one."""

import io
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.store.decoding import UNDECODED, open_text

_SCRATCH = ".partial"


def read_text(path: Path, encoding: str | None = None) -> str:
    with open_bytes(path) as file:
        try:
            text = open_text(file, encoding).read()
        except UnicodeError:
            raise InputError(f"{path}: these bytes are not text; save the file as UTF-8.") from None
    if not text.isascii() and (bad := UNDECODED.search(text)):
        line = text.count("\n", 0, bad.start()) + 1
        raise InputError(f"{path}, line {line}: these bytes are not text; save the file as UTF-8.")
    return text.removeprefix("\ufeff")


def open_bytes(path: Path) -> io.BufferedReader:
    try:
        return path.open("rb")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); name a readable file.") from None


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield an owner-only scratch file that takes the place of `path` if the block ends well."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and (not path.is_file() or path.parent == Path("/dev")):
            raise InputError(f"{path} is a folder, a pipe or a device; name an ordinary file.")
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=_SCRATCH)
    except OSError as error:
        raise InputError(f"{path} cannot be written ({error.strerror}); choose another place.") from None
    scratch = Path(name)
    try:
        try:
            yield scratch
            os.fsync(handle)
        finally:
            os.close(handle)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def write_atomically(path: Path) -> Iterator[IO[str]]:
    # A lone surrogate can only stand inside a JSON string, where its backslash form means the same.
    with (
        replace_atomically(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as out,
    ):
        yield out


def format_json_line(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False) + "\n"


def write_json_lines(path: Path, values: Iterable[Json]) -> None:
    with write_atomically(path) as out:
        out.writelines(map(format_json_line, values))


def write_json(path: Path, value: Json) -> None:
    with write_atomically(path) as out:
        out.write(json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def read_json(path: Path) -> Json:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}); fix that line.") from None


def read_versioned(path: Path, known: int) -> Json:
    stored = read_json(path)
    check_format(stored.get("format") if isinstance(stored, dict) else None, known, path)
    return stored


def check_format(found: Json, known: int, what: object) -> None:
    if type(found) is not int or found < 1:
        raise InputError(f'{what} has no valid "format" number, so macgraph did not write it; check the path.')
    if found > known:
        raise InputError(f"{what} has format {found}, and this macgraph reads up to {known}; upgrade macgraph.")
