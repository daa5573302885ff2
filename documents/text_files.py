"""Files that are one document each, plain text or another kind: singly or in a folder."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from macgraph.documents import limits
from macgraph.documents.document import Document, UnreadableError
from macgraph.documents.records.record import ReadContext, Record, Records, build_record
from macgraph.documents.registry import ADAPTERS, DOCUMENTS, HEAD_BYTES, detect_kind, read_file
from macgraph.documents.text_stream import TextStream
from macgraph.state.errors import InputError
from macgraph.store.files import open_bytes

SUFFIXES = (".txt", ".text", ".md")


def read_text_record(text: TextStream, name: str, number: int = 1) -> Record:
    content = text.whole(limits.LONGEST_RECORD, "split it into several documents")
    if "\0" in content:
        raise InputError(f"{text.name} is not plain text; save its text as UTF-8, or give its --encoding.")
    return build_record({"id": name, "text": content}, text.name, "line 1", number)


def read_document(file: "io.BufferedReader[Any]", reading: ReadContext, kind: str | None = None) -> Records:
    try:
        record = _read_document_record(file, Path(reading.file).name, reading.name, kind, reading, 1)
    except UnreadableError as cause:
        raise InputError(f"{reading.name} cannot be read: {cause}.") from None
    return Records("text", iter([record]), kinds=frozenset({record.document.kind} if record.document else ()))


def read_folder(folder: Path, reading: ReadContext) -> Records:
    kinds = [_detect_file_kind(file, reading) for file in list_files(folder)]
    if not any(kinds):
        raise InputError(f"{folder} holds no text file or document; name a data file, or a folder of documents.")
    done = 0

    def stream() -> Iterator[Record]:
        nonlocal done
        for done, file in enumerate(list_files(folder), 1):
            name = file.relative_to(folder).as_posix()
            try:
                if file.suffix.lower() in SUFFIXES:
                    yield read_text_record(TextStream(open_bytes(file), str(file), reading.file.encoding), name, done)
                elif not file.is_file():  # reading a pipe would never end
                    raise UnreadableError("it is not an ordinary file")
                elif reading.whole or _detect_file_kind(file, reading):
                    yield _read_document_record(open_bytes(file), name, str(file), None, reading, done)
                else:
                    reading.note("file(s) are not text files or documents, and were skipped", name)
            except UnreadableError as cause:
                reading.unread_files.append({"id": name, "cause": str(cause)})
                reading.note("file(s) cannot be read, and were skipped", f"{name}: {cause}", not reading.whole)

    found = frozenset(kind for kind in kinds if kind and kind != "text")
    return Records("folder", stream(), share_read=lambda: min(1.0, done / len(kinds)), kinds=found)


def list_files(folder: Path) -> Iterator[Path]:
    """Yield the files below a folder in a fixed order, without hidden ones."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read ({error.strerror}); move it or make it readable.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _detect_file_kind(file: Path, reading: ReadContext) -> str | None:
    """The kind of a folder's file, if it is to be read. Tables are, only to be redacted."""
    if file.suffix.lower() in SUFFIXES:
        return "text"
    if not file.is_file():
        return None
    with open_bytes(file) as opened:
        kind = detect_kind(opened.read(HEAD_BYTES), file.name)
    return kind if kind in (ADAPTERS if reading.whole else DOCUMENTS) else None


def _read_document_record(
    file: "io.BufferedReader[Any]", name: str, place: str, kind: str | None, reading: ReadContext, number: int
) -> Record:
    with file:
        document = read_file(
            file.read(limits.LARGEST_FILE + 1),
            f"file.{kind}" if kind else name,
            Document(reading.is_kept, reading.restores),
        )
    reading.note(
        "file(s) have parts that cannot be read, such as pictures", name, bool(document.left_out) * (not reading.whole)
    )
    return build_record({"id": name, "text": document.body}, place, "line 1", number)._replace(document=document)
