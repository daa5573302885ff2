"""A page's glyphs as words, lines, paragraphs and cells, by where they stand and not by the order they are drawn in."""

import cmath
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from statistics import median

from macgraph.documents.document import Piece
from macgraph.documents.field_names import read_label
from macgraph.documents.pdf.glyphs import Box, Glyph, enclose

# Distances are in heights of a line.
SPACE, CELL_GAP, COMB_GAP, WORD_GAP, WIDEST_STRETCH = 0.12, 0.8, 3, 1.5, 5
_COMB = re.compile(r"2?1(?:2?1){3,}2?")  # the lengths of words, where two wide letters may touch
_BULLET, _LEADER = re.compile(r"[•·▪●◦*]|\d{1,2}[.)]"), re.compile(r"[._…]{4}$")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


class Word(Piece):
    """Its sides are measured as if its line ran from left to right."""

    def __init__(self, glyphs: list[Glyph], order: int) -> None:
        super().__init__("".join(glyph.text for glyph in glyphs))
        self.glyphs, self.order, self.shows, self.gap = glyphs, order, glyphs[0].shows, glyphs[0].gap
        self.is_right_to_left = bool(_RIGHT_TO_LEFT.search(self.text))
        angle = glyphs[0].angle
        self.angle = round(angle / 90) * 90 % 360 if (angle + 5) % 90 <= 10 else angle
        self.left, self.right, self.middle, self.height = self._measure(enclose([glyph.box for glyph in glyphs]))
        start, end, middle, height = self._measure(glyphs[0].clip)
        self.meets_clip = self.left < start + self.height / 2 or self.right > end - self.height / 2
        self.meets_clip &= abs(self.middle - middle) < height / 2
        if self.meets_clip:  # what is cut off stays in its cell
            self.left, self.right = (min(max(side, start + 0.1), end - 0.1) for side in (self.left, self.right))

    def _measure(self, box: Box) -> tuple[float, float, float, float]:
        left, top, right, bottom = box
        centre = complex(left + right, top + bottom) / 2 * cmath.rect(1, -math.radians(self.angle))
        width, height = (bottom - top, right - left) if round(self.angle / 90) % 2 else (right - left, bottom - top)
        return centre.real - width / 2, centre.real + width / 2, centre.imag, max(height, 0.1)


@dataclass(eq=False)
class Line:
    """The words of a row that stand together: a line of one column, or of one cell."""

    words: list[Word]
    row: list["Line"]
    above: "Line | None" = None  # the nearest

    def __post_init__(self) -> None:
        self.left, self.right = self.words[0].left, max(word.right for word in self.words)
        self.middle, self.height = median(w.middle for w in self.words), median(w.height for w in self.words)
        runs = [(is_back, list(run)) for is_back, run in groupby(self.words, lambda word: word.is_right_to_left)]
        if any(is_back for is_back, _ in runs):
            self.words = [word for is_back, run in runs[::-1] for word in (run[::-1] if is_back else run)]
            for _, run in runs:
                run[0].gap = " "
        self.text = "".join(" " * bool(word.gap) + word.text for word in self.words).strip()

    @property
    def leading(self) -> float:
        """The room between it and the line above."""
        above = self.above
        return (self.middle - above.middle - above.height / 2) / self.height - 0.5 if above else math.inf

    def overlap(self, other: "Line | Word") -> float:
        return min(self.right, other.right) - max(self.left, other.left)


def is_label(text: str) -> bool:
    return bool((label := read_label(text)) and (label.is_name or label.has_colon))


def split_words(glyphs: list[Glyph]) -> list[Word]:
    groups = [glyphs[:1]]
    for last, glyph in pairwise(glyphs):
        (a, b, c, d), (left, top, right, bottom) = last.box, glyph.box
        along, across = max(left - c, a - right), max(top - d, b - bottom)
        along, across, size = (across, along, right - left) if glyph.angle % 180 else (along, across, bottom - top)
        is_apart = along > WORD_GAP * size or (across > -size / 4 and along > -size / 4)
        is_back = glyph.angle == 0 and right <= a + size / 10 and not _RIGHT_TO_LEFT.search(last.text + glyph.text)
        glyph.gap = "\t" if _is_parted(last, glyph) else glyph.gap
        if glyph.gap or glyph.shows != last.shows or is_apart or (is_back and right - left > size / 10):
            groups.append([])
        groups[-1].append(glyph)
    return [Word(group, order) for order, group in enumerate(groups) if group]


def _is_parted(one: Glyph, other: Glyph) -> bool:
    """Whether a clip's side runs between two glyphs. A spreadsheet's cells touch where it cuts their texts short."""
    if one.clip == other.clip:
        return False
    # A glyph that is cut off may lie in the next cell, so each counts only as far as its own clip reaches.
    for glyph, (left, top, right, bottom) in ((one, other.clip), (other, one.clip)):
        x, y = (
            min(max((glyph.box[n] + glyph.box[n + 2]) / 2, glyph.clip[n] + 1), glyph.clip[n + 2] - 1) for n in (0, 1)
        )
        if not (left < x < right and top < y < bottom):
            return True
    return False


def find_rows(words: list[Word]) -> Iterator[list[Line]]:
    """From the top down, for each direction of writing."""
    # In a file that writes its spaces, words that line up without one begin cells, however close these are.
    has_spaces = 4 * sum(word.gap == " " for word in words) > sum(_is_next(*pair) for pair in pairwise(words))
    starts = Counter(round(word.left) for word in words if has_spaces and word.gap != " ")
    for _, found in groupby(sorted(words, key=lambda word: word.angle), lambda word: word.angle):
        above: list[Line] = []
        rows = [sorted(own, key=lambda word: word.left) for own in _group_by_height(list(found))]
        justified = set(_find_justified(rows))
        for own in rows:
            row = _split_row(own, starts, above[0].row if above else [], justified)
            for line in row:
                line.above = next((each for each in above if each.overlap(line) > 0), None)
            above = [*row, *above[:100]]
            yield row


def _is_next(last: Word, word: Word) -> bool:
    height = min(last.height, word.height)
    return abs(word.middle - last.middle) < height / 2 and abs(word.left - last.right) < CELL_GAP * height


def _group_by_height(words: list[Word]) -> list[list[Word]]:
    runs = [words[:1]]  # what is drawn in one go stays together, though it slopes or has a superscript
    for last, word in pairwise(words):
        runs += [] if _is_next(last, word) else [[]]
        runs[-1].append(word)
    rows: list[list[Word]] = []
    for run in sorted(runs, key=lambda run: run[0].middle):
        if not rows or abs(run[0].middle - rows[-1][0].middle) > 0.4 * min(run[0].height, rows[-1][0].height):
            rows.append([])
        rows[-1] += run
    return rows


def _find_justified(rows: list[list[Word]]) -> Iterator[Word]:
    """The words after a stretched space: lines share both margins, and each has even spaces of its own width."""
    widths = defaultdict(list)
    for row in rows:
        edges = [at + 1 for at, pair in enumerate(pairwise(_list_rooms(row))) if abs(pair[0] - pair[1]) > SPACE]
        for run in (row[start : end + 1] for start, end in pairwise([0, *edges, len(row)])):
            if sum(word.text[0].isalpha() for word in run) > 3:
                widths[round(run[0].left), round(run[-1].right)].append(median(_list_rooms(run)))
    for left, right in (margins for margins, own in widths.items() if max(own) - min(own) > SPACE):
        for run in ([word for word in row if left - 2 < word.left and word.right < right + 2] for row in rows):
            rooms = _list_rooms(run)
            is_flush = rooms and run[0].left < left + 3 * run[0].height and run[-1].right > right - 2  # or indented
            yield from run[1:] if is_flush and max(rooms) < min(min(rooms) + 2 * SPACE, WIDEST_STRETCH) else ()


def _list_rooms(words: list[Word]) -> list[float]:
    return [(word.left - last.right) / max(last.height, word.height) for last, word in pairwise(words)]


def _split_row(words: list[Word], starts: Counter[int], above: list[Line], justified: set[Word]) -> list[Line]:
    """This sets each word's gap by the layout: nothing, a space, or a tab at the start of a cell."""
    rooms = [math.inf, *_list_rooms(words)]
    spaced = [word.gap == " " or word.is_right_to_left for word in words]
    above = above if len(above) > 2 and len(words) <= 2 * len(above) else []  # a row of a table, by its looks
    clipped = {word.glyphs[0].owner for word in words if word.meets_clip}
    words[0].gap, column = "\t", _find_column(words[0], above)
    for at, (last, word) in enumerate(pairwise(words), 1):
        room, follows, before = rooms[at], word.order == last.order + 1, words[max(0, at - 4) : at]
        is_justified = spaced[at] and room < 2 and sum(abs(room - each) < 0.03 for each in rooms[at - 1 : at + 2]) > 1
        reached, column = column, _find_column(word, above) or column
        is_aligned = (not spaced[at] and starts[round(word.left)] > 1) or column is not (reached or column)
        owner = last.glyphs[-1].owner
        changes_type = (not owner or owner != word.glyphs[0].owner) and abs(word.height / last.height - 1) > 0.05
        is_filled_in = (not follows or changes_type) and is_label(last.text)
        is_close = is_aligned or (is_filled_in and any(each.gap == "\t" for each in before))
        is_close &= not (owner == word.glyphs[0].owner and owner in clipped)
        is_edge = room > (COMB_GAP if _BULLET.fullmatch(last.text) else SPACE if is_close else CELL_GAP)
        is_edge &= word not in justified and (is_close or not is_justified)
        is_edge |= word.text[0].isalnum() and bool(_LEADER.search("".join(each.text for each in before)))
        is_edge |= _is_parted(last.glyphs[-1], word.glyphs[0])
        word.gap = "\t" if is_edge else " " * (room > SPACE or room < -0.5 or (follows and bool(word.gap)))
    _join_combs(words, rooms, spaced)
    row: list[Line] = []
    edges = [at for at, word in enumerate(words) if word.gap == "\t"]
    row += (Line(words[start:end], row) for start, end in pairwise([*edges, len(words)]))
    return row


def _find_column(word: Word, row: list[Line]) -> Line | None:
    return max((line for line in row if line.overlap(word) > 0), key=lambda line: line.overlap(word), default=None)


def _join_combs(words: list[Word], rooms: list[float], spaced: list[bool]) -> None:
    """Letters that stand one to a box are a word, and an empty box is a space."""
    lengths = (str(min(len(word.text), 9)) for word in words)
    for start, end in pairwise([*(at for at, room in enumerate(rooms) if room > COMB_GAP), len(words)]):
        for comb in _COMB.finditer("".join(islice(lengths, end - start))):
            boxes = range(start + comb.start() + 1, start + comb.end())
            usual, has_spaces = median(rooms[at] for at in boxes), not all(spaced[at] for at in boxes)
            is_a_leader = 2 * sum(words[at].text == "." for at in boxes) > len(boxes)
            for at in () if is_a_leader else boxes:
                words[at].gap = " " * (rooms[at] > 1.5 * usual + 0.3 or (has_spaces and spaced[at]))
