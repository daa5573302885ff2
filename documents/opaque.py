"""What passes for text and cannot be read as it stands. What was not read is not written."""

import re

from macgraph.documents.escapes import decode_base64_text, may_have_base64

SHORTEST_BLOB = 200

_ENCODED_WORD = re.compile(r"=\?[\w\-]{3,20}\?[bq]\?[^\s?]{1,400}\?=", re.IGNORECASE)
_QUOTED_PRINTABLE = re.compile(
    r"(?i:content-transfer-encoding:[ \t]*quoted-printable)(?s:.{0,20000}?)=(?:[0-9A-F]{2}|\r?\n|\\[rn])"
)
_BASE64_PART = re.compile(
    r"(?i)content-transfer-encoding:[ \t]*base64[ \t]*\r?\n(?:.{1,200}\n){0,8}?\r?\n"
    r"([a-z0-9+/=]++(?:\r?\n[a-z0-9+/=]++(?![^\r\n]))*+)"
)
_UUENCODED = re.compile(r"^begin [0-7]{3} .+\n[!-M][ -`]{4}", re.MULTILINE)
_RICH_TEXT = re.compile(r"^\{\\rtf\d", re.MULTILINE)
_BLOB = re.compile(
    r"(?<=;base64,)[A-Za-z0-9+/]++={0,2}"
    r"|(?<![A-Za-z0-9+/])(?P<wrapped>(?:[A-Za-z0-9+/]{60,}+\r?\n[ \t]*+)++"
    r"(?:[A-Za-z0-9+/]++={1,2}|(?:[A-Za-z0-9+/]{4})++(?![^\r\n])))"
    rf"|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{{SHORTEST_BLOB},}}+={{0,2}}"
)


def explain_unreadable(text: str) -> str | None:
    """A text may quote a mail's headers, or its parts in Base64. `find_blobs` finds what is encoded in those."""
    if "=" in text and "-transfer-" in text.lower() and _QUOTED_PRINTABLE.search(text):
        return "it is a mail with encoded parts, which rules cannot read; save it as an .eml file"
    if "\\rtf" in text and _RICH_TEXT.search(text):
        return "it is rich text (RTF), which rules cannot read; save it as plain text"
    if "begin " in text and _UUENCODED.search(text):
        return "it holds a uuencoded file, which rules cannot read; take that out"
    if "\x1b$B" in text or "\x1b$)C" in text:
        return "it is in an ISO-2022 encoding, which rules cannot read; give its --encoding"
    return None


def find_blobs(text: str) -> list[tuple[int, int]]:
    """The ranges of files in Base64, such as pictures. Base64 that holds text on one line is read instead."""
    words = [found.span() for found in _ENCODED_WORD.finditer(text)] if "=?" in text else []
    if "-transfer-" in text.lower():
        words += [found.span(1) for found in _BASE64_PART.finditer(text)]
    if ";base64," not in text and not may_have_base64(text, 60):
        return words
    mixed = (found for found in _BLOB.finditer(text) if found[0] not in (found[0].lower(), found[0].upper()))
    return words + [found.span() for found in mixed if found["wrapped"] or not decode_base64_text(found[0])]
