"""Plain text: one file, or a folder of them. Each file is one document."""

import os
from collections.abc import Iterator
from pathlib import Path

from macgraph.formats.files import limits
from macgraph.formats.files.records import ReadContext, Record, Records, build_record
from macgraph.formats.files.text_stream import TextStream
from macgraph.state.errors import InputError
from macgraph.store.files import open_bytes

SUFFIXES = (".txt", ".text", ".md")


def read_text_record(text: TextStream, name: str, number: int = 1) -> Record:
    content = text.whole(limits.LONGEST_RECORD, "split it into several documents")
    if "\0" in content:
        raise InputError(f"{text.name} is not plain text; save its text as UTF-8, or give its --encoding.")
    return build_record({"id": name, "text": content}, text.name, "line 1", number)


def read_folder(folder: Path, reading: ReadContext) -> Records:
    total, done = sum(file.suffix.lower() in SUFFIXES for file in list_files(folder)), 0
    if not total:
        raise InputError(f"{folder} holds no {', '.join(SUFFIXES)} file; name a data file or a folder of texts.")

    def stream() -> Iterator[Record]:
        nonlocal done
        for file in list_files(folder):
            name = file.relative_to(folder).as_posix()
            if file.suffix.lower() in SUFFIXES:
                done += 1
                yield read_text_record(TextStream(open_bytes(file), str(file), reading.file.encoding), name, done)
            elif reading.whole:
                reading.skipped_files.append(name)
            else:
                reading.note(f"file(s) are not {', '.join(SUFFIXES)} and were skipped", name)

    return Records("folder", stream(), share_read=lambda: min(1.0, done / total))


def list_files(folder: Path) -> Iterator[Path]:
    """Yield the files below a folder in a fixed order, without hidden ones."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read ({error.strerror}); move it or make it readable.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
