"""A mail's headers, decoded for the rules and written so that mail programs still parse them."""

import hmac
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from email import header
from email.errors import MessageError
from email.headerregistry import HeaderRegistry
from email.message import MIMEPart
from email.policy import default
from email.utils import formataddr, parsedate_to_datetime, quote, unquote
from functools import lru_cache
from urllib import parse

from macgraph.documents.document import Document, Piece, Role
from macgraph.documents.text.plain import decode_text

Write = Callable[[], str]  # a part of a header as it is now to be written

_ADDRESSES = re.compile(r"(?:resent-)?(?:from|to|cc|bcc|reply-to|sender)|return-path")
_SHOWN = frozenset({"from", "to", "cc", "bcc", "subject", "date"})
# The form of the old message, and signatures and keys that no longer hold for the new one.
_DROPPED = re.compile(r"(?i)content-(?!id|description|location)|mime-version|arc-|autocrypt|.*-signature|x-face|face$")
_IDS = frozenset({"message-id", "resent-message-id", "content-id", "in-reply-to", "references"})
_VALID_ADDRESS = re.compile(r"[\w+\-'=&/#$%]+(?:\.[\w+\-'=&/#$%]+)*@[\w\-]+(?:\.[\w\-]+)*")
# A stand-in is no address, id or date, so it is wrapped in one. Restoring unwraps it.
_NOWHERE, _NEVER = "@redacted.invalid", "Thu, 01 Jan 1970 00:00:00 +0000"
_SHARED_STAND_IN = re.compile(r"\[[A-Z_]+\]|\*\*")  # a placeholder or a mask
_ID_KEY = secrets.token_bytes(32)
_WORD = r"=\?[^\s?]++\?\w\?[^\s?]*+\?="
# One address at a time, since the standard parser gives up on a whole list for one fault, such as a semicolon.
_MAILBOX = re.compile(
    rf"""(?![\s,;:])(?:
      (?: (?P<name>(?:{_WORD}|"(?:[^"\\]|\\.){{0,300}}+"|[^<>,;:"]){{0,300}}+|(?:{_WORD}|[^<>;:"@]){{1,300}}+)
          <(?P<angled>[^<>]{{1,300}}+)>
        | (?P<bare>(?:"[^"]{{1,300}}+"|(?!{_WORD})[^\s<>,;:"@]{{1,300}}+)@[^\s<>,;(]++)
      )(?:\s*\((?P<comment>[^)]{{0,300}}+)\))?
    | (?:{_WORD}|"[^"]{{0,300}}+"|[^,;:])++(?P<group>(?=:))?)""",
    re.VERBOSE,
)
_ID = re.compile(r"<([^<>]++)>|\([^()]*+\)|\S+")
_STRAY_BREAK = re.compile(r"[\r\n\v\f\x1c-\x1e]++(?![ \t])")


class _Registry(HeaderRegistry):
    """Python's own makes a new class for every header that it meets, which is slow and is freed late."""

    __getitem__ = lru_cache(maxsize=1024)(HeaderRegistry.__getitem__)


_REGISTRY = _Registry()
# A strict parser drops what it finds malformed, such as a stand-in, so only MIME's own headers are parsed.
_REGISTRY.registry = {name: kind for name, kind in _REGISTRY.registry.items() if name.startswith(("content-", "mime-"))}

POLICY = default.clone(header_factory=_REGISTRY, refold_source="none")


def decode_header(raw: str) -> str:
    if re.search("[\udc80-\udcff]", raw):  # bytes that were not encoded as they should have been
        raw = decode_text(raw.encode(errors="surrogateescape"))
    return " ".join(str(POLICY.header_factory("x", " ".join(raw.split()))).split())


def read_headers(part: MIMEPart, document: Document, role: Role) -> Callable[[MIMEPart], None]:
    writers = [_read_header(name, raw, document, role) for name, raw in part.raw_items() if not _DROPPED.match(name)]

    def write(new: MIMEPart) -> None:
        for write_header in writers:
            write_header(new)

    return write


def _read_header(name: str, raw: str, document: Document, role: Role) -> Callable[[MIMEPart], None]:
    plain, raw = name.lower(), _STRAY_BREAK.sub(" ", raw)
    role = role if plain in _SHOWN else "aside"
    parts: list[Piece | str] = [f"{name}: " * (role == "body")]
    if plain in _IDS:
        write = _read_each(_ID, raw, lambda found: _read_id(found, parts))
    elif _ADDRESSES.fullmatch(plain) or (plain.endswith(("-to", "-from", "-cc", "-sender")) and "<" in raw):
        write = _read_each(_MAILBOX, raw, lambda found: _read_mailbox(found, parts, document))
    else:
        is_date, text = plain in ("date", "resent-date"), decode_header(raw)
        parts.append(value := Piece(text[len(_NEVER) + 2 : -1] if text.startswith(f"{_NEVER} (") else text))
        write = _keep_or(raw, [value], lambda: _format_date(value) if is_date else _encode(value, name))
    document.add(*parts, role=role)
    return lambda new: new.set_raw(name, write().encode(errors="surrogateescape").decode("ascii", "surrogateescape"))


def _read_each(item: re.Pattern[str], raw: str, read: Callable[[re.Match[str]], Write]) -> Write:
    """Only separators and white space stand between the items."""
    writers = {found.start(): read(found) for found in item.finditer(raw)}
    return lambda: item.sub(lambda found: writers[found.start()](), raw)


def _read_mailbox(found: re.Match[str], parts: list[Piece | str], document: Document) -> Write:
    parts += ["; "] * (len(parts) > 1)
    if not (written := found["angled"] or found["bare"]):  # a group's name, or a name with no address
        parts.append(name := Piece(decode_header(unquote(found[0].strip()))))
        is_group = found["group"] is not None
        return _keep_or(found[0], [name], lambda: f"{_format_name(name)} " if is_group else _format_address(name))
    names = (unquote(each.strip()) for each in (found["name"], found["comment"]) if each)
    name = Piece(decode_header(" ".join(names)))
    address = Piece(decode_header(unquote(written.removesuffix(_NOWHERE))))
    parts += name, " <" if name.text else "<", address, ">"
    # A name that only repeats the mailbox's may be a role, such as Billing. The engine tells that, as in any text.
    if not (name.text.isalpha() and name.text == address.text.partition("@")[0].capitalize()):
        document.owners.append((name, address))
    form = "{} <{}>" if name.text else "{}<{}>" if found["angled"] else "{}{}"
    return _keep_or(found[0], [name, address], lambda: form.format(_format_name(name), _format_address(address)))


def _read_id(found: re.Match[str], parts: list[Piece | str]) -> Write:
    text = decode_header(found[1] or found[0])
    parts += "<", (own := Piece(parse.unquote(text.removesuffix(_NOWHERE)) if _NOWHERE in text else text)), "> "

    def write() -> str:
        is_valid = own.new.isascii() and _VALID_ADDRESS.fullmatch(own.new)
        # Mail programs drop a message whose id they have seen. Without the key, no guess at the old id can be checked.
        tag = f"-{hmac.digest(_ID_KEY, own.text.encode(errors='replace'), 'sha256')[:8].hex()}"
        tag *= bool(_SHARED_STAND_IN.search(own.new))
        written = own.new if is_valid else parse.quote(own.new).replace(".", "%2E") + tag + _NOWHERE
        return f"({' '.join(own.new.strip('()').split())})" if found[0][0] == "(" else f"<{written}>"

    return _keep_or(found[0], [own], write)


def _keep_or(raw: str, pieces: list[Piece], write: Write) -> Write:
    """What is not marked stays as it was written, unless some of it could not be decoded, and so was not read."""
    try:
        str(header.make_header(header.decode_header(raw)) if "=?" in raw else raw)
    except (MessageError, LookupError, ValueError):
        return write
    return lambda: write() if any(piece.replacements for piece in pieces) else raw


def _encode(value: Piece, name: str) -> str:
    return str(POLICY.fold(name, POLICY.header_factory(name, " ".join(value.new.split())))).partition(":")[2].strip()


def _format_name(name: Piece) -> str:
    return formataddr((" ".join(name.new.split()), "")).removesuffix(" <>")


def _format_address(address: Piece) -> str:
    written = " ".join(address.new.split())
    return written if _VALID_ADDRESS.fullmatch(written) else f'"{quote(written)}"{_NOWHERE}'


def _format_date(date: Piece) -> str:
    written = " ".join(date.new.split())
    with suppress(ValueError):
        parsedate_to_datetime(written)
        return written
    return f"{_NEVER} ({written})"
