"""iCalendar and vCard. A property that is not marked stays as it was written, with its folds."""

import quopri
import re
from itertools import product

from macgraph.documents.document import Document, Piece, Save
from macgraph.documents.text.plain import decode_text
from macgraph.documents.wrapping import FOLD

_LINE = re.compile(r"(?i)(?:[^:\r\n]*QUOTED-PRINTABLE(?:[^\r\n]*=\r?\n)*+)?(?:[^\r\n]|(?:\r\n?|\n)[ \t])++")
_PROPERTY = re.compile(r'(?:[\w\-]+\.)?(?P<name>[\w\-]+)(?P<parameters>(?:;(?:"[^"]*"|[^":;])*+)*+):(?P<value>.*)')
_PARAMETER = re.compile(r';(?:([\w\-]+)=)?((?:"[^"]*"|[^":;])*+)')
_STRUCTURE = re.compile(r"(?i)(?:BEGIN|END):(?:V[A-Z]+|STANDARD|DAYLIGHT)|VERSION:[\d.]+")
_ENCODING = re.compile(r"(?i);(?:ENCODING=)?QUOTED-PRINTABLE(?=[^:]*:)")
_CHARSET = re.compile(r"(?i)(?<=;CHARSET=)[\w\-]+")
_COMPONENT = re.compile(r"(?<!\\);")
_OCTETS = re.compile(rb".{1,74}(?![\x80-\xbf])")


def read_calendar(content: bytes, document: Document) -> Save:
    text, lines = decode_text(content), {}
    contacts: list[tuple[list[Piece], list[Piece]]] = [([], [])]  # the names and addresses of each
    for line in _LINE.finditer(text):
        if _STRUCTURE.fullmatch(unfolded := _unfold(line[0])):
            contacts.append(([], []))
        else:
            lines[line.start()] = _read_property(unfolded, document, *contacts[-1])
            document.add(*lines[line.start()])
    document.owners += (pair for names, addresses in contacts for pair in product(names[:10], addresses))

    def write(line: re.Match[str]) -> str:
        parts = lines.get(line.start(), [])
        if not any(isinstance(part, Piece) and part.replacements for part in parts):
            return line[0]
        written = "".join(part if isinstance(part, str) else " ".join(part.new.splitlines()) for part in parts)
        written = re.sub(r"(?i);ENCODING=(?:b|base64)\b", "", written)  # a stand-in has taken a picture's place
        return ("\r\n " if "\r\n" in text else "\n ").join(map(bytes.decode, _OCTETS.findall(written.encode())))

    return lambda: _LINE.sub(write, text).encode()


def _unfold(line: str) -> str:
    head, colon, value = line.partition(":")
    if not _ENCODING.search(head + colon):
        return FOLD.sub("", line)
    charset, joined = _CHARSET.search(head), FOLD.sub("", re.sub(r"=\r?\n", "", value))
    value = decode_text(quopri.decodestring(joined.encode()), charset[0] if charset else None)
    return _CHARSET.sub("UTF-8", _ENCODING.sub("", head + colon)) + "\\n".join(value.splitlines())


def _read_property(line: str, document: Document, names: list[Piece], addresses: list[Piece]) -> list[Piece | str]:
    """Its values are pieces. The signs between them are only context, so that no mark takes them."""
    if not (found := _PROPERTY.fullmatch(line)):
        return [Piece(line)]
    kind, values = found["name"].upper(), [Piece(each) for each in _COMPONENT.split(found["value"])]
    name = line[: found.end("name")]
    parts: list[Piece | str] = [Piece(name) if kind.startswith("X-") else name]
    for key, value in _PARAMETER.findall(found["parameters"]):
        quote = '"' * (value.startswith('"') and value.count('"') == 2)
        parts += f";{key}{'=' * bool(key)}{quote}", (own := Piece(value.strip(quote))), quote
        document.owners += [(own, values[0])] * (key.upper() == "CN")
    names += values[:3] if kind in ("FN", "N", "NICKNAME") else []
    addresses += values[:1] if kind in ("EMAIL", "TEL") else []
    return [*parts, *(each for at, value in enumerate(values) for each in (";" if at else ":", value))]
