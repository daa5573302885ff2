"""Text files within a mail or another file."""

import io

from macgraph.documents.document import Document, Save, UnreadableError
from macgraph.state.errors import InputError
from macgraph.store.decoding import UNDECODED, open_text


def decode_text(content: bytes, encoding: str | None = None) -> str:
    try:
        text = open_text(io.BufferedReader(io.BytesIO(content)), encoding).read()
    except (UnicodeError, InputError):
        text = "\0"
    if "\0" in text or UNDECODED.search(text):
        raise UnreadableError(f"its bytes are not text{f' in {encoding}' if encoding else ''}; save it as UTF-8")
    return text.removeprefix("\ufeff")


def read_plain(content: bytes, document: Document) -> Save:
    piece = document.add_text(decode_text(content), role="body")
    return lambda: piece.new.encode()
