"""Text files within a mail or another file."""

import io
import quopri
import re

from macgraph.documents.document import Document, Save, UnreadableError
from macgraph.state.errors import InputError
from macgraph.store.decoding import UNDECODED, open_text

_FOLD = re.compile(r"\r?\n[ \t]")
_CHARSET = re.compile(r"(?i);CHARSET=([\w\-]+)")
_QUOTED_PRINTABLE = re.compile(
    r"(?im)^(?P<name>[^:\r\n]{1,200}?);(?:ENCODING=)?QUOTED-PRINTABLE(?P<more>[^:\r\n]*):"
    r"(?P<value>(?:[^\r\n]*=\r?\n)*[^\r\n]*)"
)


def decode_text(content: bytes, encoding: str | None = None) -> str:
    try:
        text = open_text(io.BufferedReader(io.BytesIO(content)), encoding).read()
    except (UnicodeError, InputError):
        text = "\0"
    if "\0" in text or UNDECODED.search(text):
        raise UnreadableError(f"its bytes are not text{f' in {encoding}' if encoding else ''}; save it as UTF-8")
    return text.removeprefix("\ufeff")


def read_plain(content: bytes, document: Document) -> Save:
    piece = document.add_text(decode_text(content), is_body=True)
    return lambda: piece.new.encode()


def read_calendar(content: bytes, document: Document) -> Save:
    """iCalendar and vCard, which fold long lines in the middle of a word."""
    return read_plain(_FOLD.sub("", _QUOTED_PRINTABLE.sub(_unquote, decode_text(content))).encode(), document)


def _unquote(found: re.Match[str]) -> str:
    charset = _CHARSET.search(found["name"] + found["more"])
    value = decode_text(quopri.decodestring(found["value"].encode()), charset[1] if charset else None)
    return f"{found['name']}{found['more']}:" + "\\n".join(value.splitlines())
