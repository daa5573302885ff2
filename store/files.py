"""Reading text as people save it, and writing files so that a crash leaves the old one or the new one."""

import glob
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from macgraph.state.errors import InputError
from macgraph.state.example import Json

_SCRATCH = ".partial"


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 or UTF-32 with or without a BOM, else Windows-1252."""
    try:
        raw = path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); name a readable file.") from None
    encoding = json.detect_encoding(raw)
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        # Damaged UTF-8 would decode as Windows-1252 too, with every later offset shifted.
        if encoding == "utf-8" and raw.decode(errors="ignore").isascii():
            text = raw.decode("cp1252", errors="replace")
            if "\ufffd" not in text:
                return text
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: these bytes are not text; save the file as UTF-8.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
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


def remove_scratch_of(path: Path) -> None:
    """A process that was killed while writing leaves its scratch file behind."""
    for scratch in path.parent.glob(f".{glob.escape(path.name)}.????????{_SCRATCH}"):
        scratch.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[IO[str]]:
    # A lone surrogate can only stand inside a JSON string, where its backslash form means the same.
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as out:
        yield out


def json_line(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False) + "\n"


def write_json(path: Path, value: Json) -> None:
    with writing(path) as out:
        out.write(json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def read_json(path: Path) -> Json:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}); mend that line.") from None


def check_format(found: Json, known: int, what: object) -> None:
    if type(found) is not int or found < 1:
        raise InputError(f'{what} has no valid "format" number, so macgraph did not write it; check the path.')
    if found > known:
        raise InputError(f"{what} has format {found}, and this macgraph reads up to {known}; upgrade macgraph.")
