"""Files that are one document each, plain text or another kind: singly or in a folder."""

import io
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from macgraph.documents import limits
from macgraph.documents.document import Document, UnreadableError, read_text
from macgraph.documents.mail.mailbox import save_mailbox, split_mailbox
from macgraph.documents.records.record import ReadContext, Record, Records, build_record
from macgraph.documents.registry import ADAPTERS, DOCUMENTS, HEAD_BYTES, attach, detect_kind, read_file
from macgraph.documents.text.plain import decode_text
from macgraph.documents.text_stream import TextStream
from macgraph.state.errors import InputError
from macgraph.store.files import open_bytes

SUFFIXES = (".txt", ".text", ".md")


def read_text_record(text: TextStream, name: str, reading: ReadContext) -> Record:
    content = text.whole(limits.LONGEST_RECORD, "split it into several documents")
    if "\0" in content:
        raise InputError(f"{text.name} is not plain text; save its text as UTF-8, or give its --encoding.")
    record = build_record({"id": name, "text": content}, text.name, "line 1", 1)
    return record._replace(document=read_text(content)) if reading.whole else record


def read_document(
    file: "io.BufferedReader[Any]", name: str, kind: str | None, reading: ReadContext
) -> Iterator[Record]:
    """A record with the file's document, or with that of each volume of a mailbox. Raises UnreadableError."""
    start = partial(Document, reading.is_kept, reading.restores)
    with file:
        found = kind or detect_kind(file.peek(HEAD_BYTES), name)
        if reading.whole and found == "mbox":
            documents = _read_mailbox(file, start)
        else:
            content = file.read(limits.LARGEST_FILE + 1)
            if reading.file.encoding and found in ("text", "csv", "ics") and len(content) <= limits.LARGEST_FILE:
                content = decode_text(content, reading.file.encoding).encode()
            documents = iter([read_file(content, f"file.{kind}" if kind else name, start())])
        for document in documents:
            if not reading.whole:
                reading.note("file(s) have parts that cannot be read, such as pictures", name, bool(document.left_out))
            source = {"id": name, "text": "" if reading.whole else document.body}
            yield build_record(source, reading.name, name, 1)._replace(document=document)


def _read_mailbox(given: IO[bytes], start: Callable[[], Document]) -> Iterator[Document]:
    """Its volumes. If there may be several, each can read them all again, so a pipe is first copied to a file."""
    with nullcontext(given) if given.seekable() else tempfile.TemporaryFile() as file:
        if file is not given:
            shutil.copyfileobj(given, file)
            file.seek(0)
        origin, has_several = file.tell(), False

        def read_again() -> Iterator[Document]:
            reached = file.tell()
            file.seek(origin)
            try:
                yield from _read_volumes(file, start)
            finally:
                file.seek(reached)

        for volume in _read_volumes(file, start):
            has_several = has_several or _is_full(volume)
            volume.read_volumes = read_again if has_several else None
            yield volume


def _is_full(volume: Document) -> bool:
    return volume.characters > limits.VOLUME_CHARACTERS or volume.bytes > limits.VOLUME_BYTES


def _read_volumes(file: IO[bytes], start: Callable[[], Document]) -> Iterator[Document]:
    """A mailbox as documents of many messages each, so that it need not be in memory whole."""
    messages, is_first = enumerate(split_mailbox(file), 1), True
    for first in messages:
        document, saves = start(), []
        for number, message in chain([first], messages):
            saves.append(attach(document, message, "mail.eml", f"message {number}"))
            if any(saves) and _is_full(document):
                break
        if is_first and not any(saves):
            break
        document.kind, document.save, is_first = "mbox", partial(save_mailbox, saves), False
        yield document
    if is_first:
        raise UnreadableError("it holds no message that can be read")


def read_folder(folder: Path, reading: ReadContext) -> Records:
    kinds = [_detect_file_kind(file, reading) for file in list_files(folder)]
    if not any(kinds):
        raise InputError(f"{folder} holds no text file or document; name a data file, or a folder of documents.")
    done = 0

    def stream() -> Iterator[Record]:
        nonlocal done
        for file in list_files(folder):
            done += 1
            name = file.relative_to(folder).as_posix()
            try:
                if file.suffix.lower() in SUFFIXES:
                    yield read_text_record(
                        TextStream(open_bytes(file), str(file), reading.file.encoding), name, reading
                    )
                elif not file.is_file():  # reading a pipe would never end
                    raise UnreadableError("it is not an ordinary file")
                elif reading.whole or _detect_file_kind(file, reading):
                    yield from read_document(open_bytes(file), name, None, reading)
                else:
                    reading.note("file(s) are not text files or documents, and were skipped", name)
            except (UnreadableError, InputError) as cause:
                if isinstance(cause, InputError) and not reading.whole:
                    raise
                reading.unread_files.append({"id": name, "cause": str(cause).rstrip(".")})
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
