"""Escapes in the widest sense: all that is written in one way and read in another, from `\\n` to a colour code."""

import base64
import html
import json
import re
import string
import unicodedata
from collections.abc import Callable
from contextlib import suppress

import regex

# For a percent-encoded space or quote. It parts words, but does not end the link that it stands in.
LINK_SPACE = "\xa0"
SHORTEST_BASE64 = 20

_INLINE_TAGS = (
    "a|abbr|b|bdi|bdo|big|br|cite|code|del|em|font|i|ins|kbd|mark|q|s|small|span|strong|sub|sup|time|tt|u|wbr"
)
_QUOTED = r"""\\*"[^"<]{0,4000}+"|'[^'<]{0,4000}+'|[^\s"'<>]++"""
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\p{Cf}\x00-\x08\x0e-\x1b\x7f]"
_LINE_END = r"[ \t]{0,2}(?:\r?\n|(?:\\r)?\\n)(?:[ \t>]|\\t){0,24}+"
_SECRET = r"(?i:pass(?:word|wd|phrase)?|pwd|secret|token|key)"
_STRESS = r"(?:\*{1,3}+|_{1,2}+|~~|`)"

ESCAPE = regex.compile(
    rf"""(?V1x)(?=[^a-zA-Z0-9 ,.\n\xc0-\u0131])(?:  # the first line changes no result, and saves most of the time
      (?P<colour>(?:\x1b|\\+(?:u001[bB]|x1[bB]|033|e))\[[0-9;?]*+[a-zA-Z])
    | (?P<tag></?(?i:{_INLINE_TAGS})(?P<attributes>(?:\s++[\w:\-]++=(?:{_QUOTED}))++)?\s*+/?>)
    | (?P<stress>
          (?<![\w*]){_STRESS}(?=\w[^\n*_~`]{{0,120}}+(?<=\S)[*_~`])
        | {_STRESS}(?![\w*])(?<=(?<!\w)[*_~`]\w[^\n*_~`]{{0,120}}(?<=\S)[*_~`]{{1,3}})
        | \[(?=[^\[\]\n]{{1,120}}+\]\()
      )
    | (?P<literal>  # in "password: Xk7\nq2", it is no line break
          \\++[nrtf](?=[^\s:=@\\"']{{0,64}}?[a-zA-Z])(?=[^\s:=@\\"']{{1,64}}+(?:["'\r\n]|$)|\w{{0,64}}?\d[^\s:=@]{{0,64}}+\s)
          (?<={_SECRET}(?:["']?[ ]?[:=]|[ ]is)[ ]?[^\s,]{{1,64}}\\[nrtf])
      )
    | (?P<unicode>\\++u[dD][89abAB][[:xdigit:]]{{2}}\\++u[dD][c-fC-F][[:xdigit:]]{{2}}|\\++u[[:xdigit:]]{{4}})
    | (?P<bytes>\\++x[c-fC-F][[:xdigit:]](?:\\++x[89abAB][[:xdigit:]]){{1,3}}|\\++x[[:xdigit:]]{{2}})
    | (?P<escape>\\++[nrtf"'/_*@.]|\\{{2,}}+)
    | (?P<percent>%(?:25)?(?:[c-fC-F][[:xdigit:]](?:%(?:25)?[89abAB][[:xdigit:]]){{1,3}}|[0-7][[:xdigit:]]))
    | (?P<entity>&(?:amp;){{0,3}}(?:\#[0-9]{{1,7}}|\#[xX][[:xdigit:]]{{1,6}}|[a-zA-Z][a-zA-Z0-9]{{1,30}});)
    | (?P<hyphenation>(?<=\p{{Ll}})[\-‐\xad]{_LINE_END}(?=\p{{Ll}}))
    | (?P<wrapping>(?<=[\p{{L}}\d])[\-‐]{_LINE_END}(?=[\p{{Lu}}\d]))
    | (?P<invisible>{_INVISIBLE}(?:(?!\x1b){_INVISIBLE})*+)
    | (?P<footnote>(?<![⁰¹²³⁴-⁹])[⁰¹²³⁴-⁹]{{1,3}}+(?![⁰¹²³⁴-⁹]))
    | (?P<character>
          [[\p{{NFKC_QC=N}}&&[\p{{L}}\p{{Zs}}\uff01-\uff5e\ufe50-\ufe6b⁰¹²³⁴-⁹①-⑨]]--[ªºµ，；！？（）]]
        | [[\p{{Nd}}‐‑‒−]--[0-9]]
      )
    )"""
)
_BASE64 = re.compile(rf"(?:(?<![A-Za-z0-9+/\\])|(?<=\\[nt]))[A-Za-z0-9+/]{{{SHORTEST_BASE64},}}+={{0,2}}")
MARKUP = ("colour", "tag", "stress")  # kinds that a redacted text needs, to stay well formed

_IS_INVISIBLE = regex.compile(_INVISIBLE)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}
_DASHES = str.maketrans("‐‑‒−", "----")
_LAST_HYPHEN = re.compile(r"-[ \t]{0,2}\r?\n")
_TAG_NAME = regex.compile(r"\w+")
_ESCAPE_STARTS = bytes(code for code in range(128) if chr(code) in "\\%&<*_`~[" or _IS_INVISIBLE.match(chr(code)))
_BASE64_TO_X = bytes.maketrans((string.ascii_letters + string.digits + "+/").encode(), b"x" * 64)


def may_have_escapes(text: str) -> bool:
    """A quick prefilter for ESCAPE, which is False for most texts."""
    if not text.isascii() or len(text.encode().translate(None, _ESCAPE_STARTS)) < len(text):
        return True
    return "\n" in text and bool(_LAST_HYPHEN.search(text))


def may_have_base64(text: str, digits: int = SHORTEST_BASE64) -> bool:
    return b"x" * digits in text.encode(errors="replace").translate(_BASE64_TO_X)


def find_base64_texts(text: str) -> list[tuple[int, int, str]]:
    found = _BASE64.finditer(text) if may_have_base64(text) else ()
    return [(*each.span(), decoded) for each in found if (decoded := decode_base64_text(each[0]))]


def unescape(kind: str, written: str) -> str:
    return _DECODERS[kind](written) if kind in _DECODERS else ""


def decode_base64_text(written: str) -> str | None:
    try:
        text = base64.b64decode(written + "==").decode()
    except ValueError:
        return None
    return text if "".join(text.split()).isprintable() else None


def _decode_character(written: str) -> str:
    visible = _IS_INVISIBLE.sub("", written)
    plain = unicodedata.normalize("NFKC", visible).translate(_DASHES)
    return str(unicodedata.decimal(plain)) if len(plain) == 1 and plain.isdecimal() else plain


def _unescape_again(char: str) -> str:
    """Unescape a character that an escape gave, which may be an escape in its turn, such as a no-break space."""
    found = ESCAPE.fullmatch(char) if len(char) == 1 else None
    return unescape(str(found.lastgroup), char) if found else char


def _decode_unicode(written: str) -> str:
    return _unescape_again(json.loads('"' + regex.sub(r"\\+", r"\\", written) + '"'))


def _decode_bytes(written: str) -> str:
    raw = bytes.fromhex(regex.sub(r"\\+x|%(?:25(?=[[:xdigit:]]{2}))?", "", written))
    with suppress(UnicodeError):
        return _unescape_again(raw.decode())
    return raw.decode("latin-1")


def _decode_percent(written: str) -> str:
    char = _decode_bytes(written)
    return LINK_SPACE if char.isspace() or char in ('"', "<", ">") else char


def _decode_entity(written: str) -> str:
    single = regex.sub(r"^&(?:amp;)+(?=.)", "&", written)
    return _unescape_again(html.unescape(single))


def _decode_tag(written: str) -> str:
    return {"br": "\n", "sup": " "}.get(_TAG_NAME.findall(written)[0].lower(), "")


_DECODERS: dict[str, Callable[[str], str]] = {
    "tag": _decode_tag,
    "literal": str,
    "unicode": _decode_unicode,
    "bytes": _decode_bytes,
    "escape": lambda written: _ESCAPED.get(written[-1], written[-1]),
    "percent": _decode_percent,
    "entity": _decode_entity,
    "wrapping": lambda written: "-",
    "footnote": lambda written: " ",
    "character": _decode_character,
}
