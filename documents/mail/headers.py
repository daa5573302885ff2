"""A mail's headers, decoded for the rules and written so that mail programs still parse them."""

import re
from collections.abc import Callable
from email.headerregistry import HeaderRegistry
from email.message import MIMEPart
from email.policy import default
from email.utils import formataddr, quote, unquote

from macgraph.documents.document import Document, Piece
from macgraph.documents.text.plain import decode_text

_ADDRESSES = frozenset(
    {"from", "to", "cc", "bcc", "reply-to", "sender", "resent-from", "resent-to", "resent-cc", "resent-bcc"}
)
_SHOWN = frozenset({"from", "to", "cc", "bcc", "subject", "date"})
# The form of the old message, and signatures and keys that no longer hold for the new one.
_DROPPED = re.compile(r"(?i)content-(?!id|description|location)|mime-version|arc-|autocrypt|.*-signature|x-face|face$")
_IDS = frozenset({"message-id", "content-id", "in-reply-to", "references"})
_VALID_ADDRESS = re.compile(r"[\w.+\-'=&/#]+@[\w.\-]+", re.ASCII)
_NOWHERE = "@redacted.invalid"
# One address at a time, since the standard parser gives up on a whole list for one fault, such as a semicolon.
_MAILBOX = re.compile(
    r"""(?P<name>"(?:[^"\\]|\\.){0,300}+"|[^<>,;:"]{0,300}+)\s*<(?P<angled>[^<>]{1,300}+)>
    | (?P<bare>(?:"[^"]{1,300}+"|[^\s<>,;:"@]{1,300}+)@[^\s<>,;]++)(?:\s*\((?P<comment>[^)]{0,300}+)\))?""",
    re.VERBOSE,
)
_REGISTRY = HeaderRegistry()
# A strict parser drops what it finds malformed, such as a stand-in, so only MIME's own headers are parsed.
_REGISTRY.registry = {name: kind for name, kind in _REGISTRY.registry.items() if name.startswith(("content-", "mime-"))}

POLICY = default.clone(header_factory=_REGISTRY, refold_source="none")


def decode_header(raw: str) -> str:
    if re.search("[\udc80-\udcff]", raw):  # bytes that were not encoded as they should have been
        raw = decode_text(raw.encode(errors="surrogateescape"))
    return " ".join(str(POLICY.header_factory("x", " ".join(raw.split()))).split())


def read_headers(part: MIMEPart, document: Document, is_body: bool) -> Callable[[MIMEPart], None]:
    writers = [_read_header(name, raw, document, is_body) for name, raw in part.raw_items() if not _DROPPED.match(name)]

    def write(new: MIMEPart) -> None:
        for write_header in writers:
            write_header(new)

    return write


def _read_header(name: str, raw: str, document: Document, is_body: bool) -> Callable[[MIMEPart], None]:
    is_body, plain = is_body and name.lower() in _SHOWN, name.lower()
    holds_addresses = plain in _ADDRESSES or (plain.endswith(("-to", "-from", "-cc", "-sender")) and "<" in raw)
    pairs = list(map(_read_mailbox, _MAILBOX.finditer(" ".join(raw.split())))) if holds_addresses else []
    if not pairs:
        document.add(f"{name}: " * is_body, value := Piece(decode_header(raw)), is_body=is_body)
        return lambda new: _set_header(new, name, value.new, is_raw=plain in _IDS)
    people = [(Piece(decode_header(person)), Piece(decode_header(address))) for person, address in pairs]
    listed = [part for person, address in people for part in (", ", person, " <" if person.text else "<", address, ">")]
    document.add(f"{name}: ", *listed[1:], is_body=is_body)
    document.owners += people
    return lambda new: new.set_raw(name, ",\n ".join(_format_address(*pair) for pair in people))


def _read_mailbox(found: re.Match[str]) -> tuple[str, str]:
    address = found["angled"] or found["bare"]
    person = unquote((found["name"] or found["comment"] or "").strip())
    return person, unquote(address.removesuffix(_NOWHERE)) if address.endswith(_NOWHERE) else address


def _set_header(part: MIMEPart, name: str, value: str, is_raw: bool) -> None:
    value = " ".join(value.split())
    if is_raw and value.isascii():  # a long id would be folded as encoded words, and match nothing
        part.set_raw(name, value.replace(" ", "\n "))
    else:
        part[name] = value


def _format_address(person: Piece, address: Piece) -> str:
    written = " ".join(address.new.split()).encode("ascii", "replace").decode()
    is_valid = _VALID_ADDRESS.fullmatch(written)
    return formataddr((" ".join(person.new.split()), written if is_valid else f'"{quote(written)}"{_NOWHERE}'))
