"""Mail, as one message or a mailbox. Each message is built anew, so nothing that was not read is carried over."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from email import message_from_bytes
from email.generator import BytesGenerator
from email.message import EmailMessage, MIMEPart
from mimetypes import guess_extension
from typing import cast

from macgraph.documents import limits
from macgraph.documents.document import PICTURE, Document, Role, Save, UnreadableError
from macgraph.documents.html.page import read_markup
from macgraph.documents.mail.headers import POLICY, decode_header, read_headers
from macgraph.documents.mail.mailbox import save_mailbox, split_mailbox
from macgraph.documents.registry import attach
from macgraph.documents.text.plain import decode_text
from macgraph.store.decoding import UNDECODED

Fill = Callable[[MIMEPart], None]  # gives a new part its content

_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_ENCODINGS = ("", "7bit", "8bit", "binary", "base64", "quoted-printable", "x-uuencode", "uuencode", "uue", "x-uue")
_LEFT_OUT = "A part of this message could not be read, and was left out."


def read_mail(content: bytes, document: Document) -> Save:
    fill = _read_message(content, document)
    return lambda: _write_message(fill)


def read_mailbox(content: bytes, document: Document) -> Save:
    messages = enumerate(split_mailbox(io.BytesIO(content)), 1)
    saves = [save for n, each in messages if (save := attach(document, each, "mail.eml", f"message {n}"))]
    if not saves:
        raise UnreadableError("it holds no message that can be read")
    return lambda: save_mailbox(saves)


def _read_message(content: bytes, document: Document) -> Fill:
    message = message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=POLICY)
    if not message.keys():
        raise UnreadableError("it has no mail headers; to read it as text, give --format text")
    return _read_part(message, document, 0, "body")


def _write_message(fill: Fill) -> bytes:
    fill(message := EmailMessage(POLICY))
    if "MIME-Version" not in message:
        message["MIME-Version"] = "1.0"
    BytesGenerator(written := io.BytesIO(), mangle_from_=False).flatten(message, linesep="\r\n")
    return written.getvalue()


def _read_part(part: MIMEPart, document: Document, depth: int, role: Role) -> Fill:
    if depth > limits.DEEPEST_MAIL:
        raise UnreadableError(f"its parts are nested more than {limits.DEEPEST_MAIL} deep")
    if part.get_content_type() in _ENCRYPTED:
        raise UnreadableError("it is encrypted or wrapped in a signature; save it unwrapped")
    write_headers = read_headers(part, document, role)
    old_name = decode_header(part.get_filename(""))
    name = document.add_file_name(old_name)
    if part.is_multipart():
        fill = _read_parts(part, document, depth, role)
    else:
        fill = _read_leaf(part, old_name, document, role)

    def build(new: MIMEPart) -> None:
        (fill or (lambda empty: empty.set_content(_LEFT_OUT)))(new)
        write_headers(new)
        if fill and (name() or part.is_attachment()):
            named = {"filename": name()} if name() else {}
            new.add_header("Content-Disposition", "inline" if "Content-ID" in part else "attachment", **named)

    return build


def _read_parts(part: MIMEPart, document: Document, depth: int, role: Role) -> Fill | None:
    kind, inner = part.get_content_type(), cast(list[MIMEPart], part.get_payload())
    if kind.startswith("message/") and _transfer_encoding(part) in ("base64", "quoted-printable"):
        encoded = MIMEPart(POLICY)  # the parser took the encoded message for one without headers
        encoded["Content-Transfer-Encoding"] = _transfer_encoding(part)
        encoded.set_payload(b"".join(each.as_bytes() for each in inner).decode("ascii", "surrogateescape").lstrip())
        inner = [message_from_bytes(bytes(encoded.get_payload(decode=True)), policy=POLICY)]
    is_choice = kind == "multipart/alternative"
    fills = [
        _read_part(each, document, depth + 1, "aside" if is_choice and at else role) for at, each in enumerate(inner)
    ]
    kept = ("message/rfc822", "multipart/alternative", "multipart/related")

    def build(new: MIMEPart) -> None:
        new["Content-Type"] = kind if kind in kept else "multipart/mixed"
        for fill in fills:
            fill(child := MIMEPart(POLICY))
            if new.get_content_type() == "message/rfc822":
                child["MIME-Version"] = "1.0"
            new.attach(child)

    return build


def _read_leaf(part: MIMEPart, name: str, document: Document, role: Role) -> Fill | None:
    kind, content = part.get_content_type(), bytes(part.get_payload(decode=True) or b"")
    if _transfer_encoding(part) not in _ENCODINGS:
        raise UnreadableError(f'it has a part in the unknown encoding "{_transfer_encoding(part)}"')
    if kind.startswith("image/") and not document.restores:
        document.left_out[PICTURE] += 1
        return None
    if kind in ("text/plain", "text/html") and not name:
        return _read_body(part, _decode_body(content, part.get_content_charset()), document, role)
    if kind.startswith("multipart/"):
        raise UnreadableError("it is damaged: its parts have no boundaries")
    if kind.startswith("text/") and part.get_content_charset():
        content = _decode_body(content, part.get_content_charset()).encode()
    ending = ".ics" if content.lstrip()[:7].upper() == b"BEGIN:V" else guess_extension(kind) or ""
    if not (save := attach(document, content, name or f"unnamed{ending}")):
        return None
    params = {"charset": "utf-8"} if kind.startswith("text/") else {}
    params |= {"method": method} if (method := str(part.get_param("method", ""))).isalpha() else {}  # of an invitation
    return lambda new: new.set_content(save(), *kind.split("/"), params=params)


def _read_body(part: MIMEPart, text: str, document: Document, role: Role) -> Fill:
    if part.get_content_subtype() == "html":
        save = read_markup(text, document, role)
        return lambda new: new.set_content(save().decode(), "html")
    text = text.replace("\r\n", "\n")
    if str(part.get_param("delsp", "")).lower() == "yes":  # its lines may break in the middle of a word
        text = re.sub(r"(?<!^--) \n>* ?", "", text, flags=re.MULTILINE)
    piece = document.add_text(text, role=role)
    params = {"format": "flowed"} if str(part.get_param("format", "")).lower() == "flowed" else {}
    return lambda new: new.set_content(piece.new, params=params)


def _decode_body(content: bytes, charset: str | None) -> str:
    """Mail programs often declare a charset that is not the one they wrote, and a footer may be added in another."""
    if not content.isascii() and not UNDECODED.search(text := content.decode(errors="surrogateescape")):
        return text
    for encoding in (charset, None):
        with suppress(UnreadableError):
            return decode_text(content, encoding)
    mixed = content.decode(errors="surrogateescape")
    return decode_text(UNDECODED.sub(lambda byte: chr(ord(byte[0]) & 0xFF), mixed).encode())


def _transfer_encoding(part: MIMEPart) -> str:
    return str(part.get("Content-Transfer-Encoding", "")).strip().lower()
