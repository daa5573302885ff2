"""Second readings of a scan's words. Tesseract takes O for 0 or rn for m with full confidence."""

import re
from collections import defaultdict

from macgraph.documents.document import Document, Piece, Replacement
from macgraph.documents.pdf.layout import Word

_LIKE_DIGITS = "OoDQIil|!SsBZz"
_AS_DIGITS, _AS_LETTERS = str.maketrans(_LIKE_DIGITS, "00001111155822"), str.maketrans("0158|©®", "olsbl@@")
_NUMBER = re.compile(rf"(?:(?<![A-Za-z])[{_LIKE_DIGITS}.\-]+)?\d[\d{_LIKE_DIGITS}.\-]*")
_AMONG_LETTERS = re.compile(r"(?<![\d@])[0158|©®](?=[A-Za-z])|(?<=[a-z])[0158©®](?!\d)")
_COMMA_FOR_A_DOT = re.compile(r"(?<=\w)[,;:](?=\w)")
_SHAPES = {"rn": "m", "cl": "d", "vv": "w", **dict(zip("0i1|!58c2", "ollllsbez", strict=True))}
_CONFUSED = re.compile("|".join(map(re.escape, _SHAPES)) + r"|\W")
_SHORTEST_SHAPE = 4


class _Reading(Piece):
    """What a word may really say. A mark on it takes the whole word."""

    def __init__(self, text: str, word: Word) -> None:
        self.text, self.replacements, self._word = text, (), word

    @property
    def new(self) -> str:
        return self._word.new

    def replace(self, replacements: list[Replacement]) -> None:
        if replacements:
            self._word.replace([(0, len(self._word.text), replacements[0][2])])


def add_second_readings(document: Document, words: list[Word], first_segment: int) -> None:
    """Read the segments again with likely slips undone, and each word as any other in the file that looks like it."""
    scanned = [word for word in words if not word.glyphs[0].owner]
    readings: dict[Piece | str, Piece] = {w: _Reading(new, w) for w in scanned if (new := _correct(w.text)) != w.text}
    for segment in document.segments[first_segment:] if readings else ():
        if not readings.keys().isdisjoint(segment.parts):
            document.add(*(readings.get(part, part) for part in segment.parts), headings=segment.headings, role="aside")
    spellings: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for word in words if scanned else ():
        spellings[_find_shape(word.text)].setdefault(_strip(word.text), word.text)
    for word in (word for word in scanned if len(_find_shape(word.text)) >= _SHORTEST_SHAPE):
        for plain, other in spellings[_find_shape(word.text)].items():
            if plain != _strip(word.text):
                document.add(_Reading(other, word), role="aside")


def _correct(word: str) -> str:
    letters, digits = sum(map(str.isalpha, word)), sum(map(str.isdigit, word))
    if letters < 3 or digits > 2:
        return _NUMBER.sub(lambda number: number[0].translate(_AS_DIGITS), word)
    word = _AMONG_LETTERS.sub(lambda sign: sign[0].translate(_AS_LETTERS), word)
    return _COMMA_FOR_A_DOT.sub(".", word) if "@" in word else word


def _strip(word: str) -> str:
    return re.sub(r"\W", "", word.lower())


def _find_shape(word: str) -> str:
    return _CONFUSED.sub(lambda found: _SHAPES.get(found[0], ""), word.lower().strip("!|"))
