"""The strings of any JSON within a text, fenced or not. Only what comes before a place counts, so streams agree."""

import json
from bisect import bisect_right
from functools import lru_cache

import regex

_REACH = 1000  # characters before a place in which JSON within a string is looked for
_OPEN_STRING = r'(?P<string>"(?:[^"\\\n]|\\.)*+)'
_WORD_BEFORE = regex.compile(r"(?r)[\w\\]*")  # with any escapes
_NEXT_ITEM = regex.compile(r'(?<!\\)", ?"')
_JSON = regex.compile(
    rf"""(?x)(?:[{{\[]|(?<!\\){_OPEN_STRING}"\s*:)
    (?:[\s\d{{}}\[\],:.+\-eE]|true|false|null|(?=")(?<=[{{\[,:]\s*){_OPEN_STRING}"?)*+"""
)


def string_depth(text: str, at: int) -> int:
    """How many strings a place is in: two, if one of them spells JSON in its turn."""
    strings = _find_strings(text)
    if not (number := bisect_right(strings, (at,))) or strings[number - 1][1] <= at:
        return 0
    start = max(strings[number - 1][0] + 1, at - _REACH)
    before = text[start:at].lstrip('\\"') if text[start - 1] == "\\" else text[start:at]
    inner = unescape(before) if '\\"' in before else ""
    if start == at - _REACH and (item := _NEXT_ITEM.search(inner)):  # a list's bracket is out of reach
        inner = '["' + inner[item.end() :]
    return 1 + string_depth(inner + " ", len(inner)) if inner else 1


def drop_before(text: str, at: int) -> str:
    """The text without most of what precedes a place. From that place on, `string_depth` says what it did."""
    cut = word.start() if (word := _WORD_BEFORE.match(text, 0, max(0, at - _REACH - 2))) else 0
    around = next((found for found in _JSON.finditer(text) if found.start() < cut < found.end()), None)
    if not around:
        return text[cut:]
    ends = [end for start, end in around.spans("string") if start < cut]
    return '["' + text[min(cut, ends[-1]) :] if ends else text[around.start() :]


def escape(value: str, depth: int = 1) -> str:
    return escape(json.encoder.encode_basestring(value)[1:-1], depth - 1) if depth > 0 else value


def unescape(value: str, depth: int = 1) -> str:
    try:
        return unescape(json.loads(f'"{value}"'), depth - 1) if depth else value
    except ValueError:
        return value


@lru_cache(maxsize=2)
def _find_strings(text: str) -> list[tuple[int, int]]:
    return [place for found in _JSON.finditer(text) for place in found.spans("string")]
