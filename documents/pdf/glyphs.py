"""The glyphs of a PDF page, and which of them show."""

import ctypes
import math
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pypdfium2.raw as raw

Box = tuple[float, float, float, float]  # left, top, right and bottom, in points from the top left corner

LONGEST_LIGATURE, MOST_LAYERS, SMALLEST_TYPE = 6, 8, 1.5
EVERYWHERE = -30_000, -30_000, 30_000, 30_000
_BULLETS = "\uf0b7\uf0a7\uf0a8\uf0d8\uf0fc\uf076\uf06e\uf06c"  # in the Symbol and Wingdings fonts


@dataclass(eq=False, slots=True)
class Glyph:
    """A character, a ligature, or a word of a scan."""

    text: str  # empty if it has no Unicode
    box: Box
    outline: Box  # the tight box around its ink
    angle: int  # in degrees clockwise
    gap: str  # before it: nothing, a space that the file has, or a tab where it has only room
    owner: int = 0  # the address of its text object
    shows: bool = True
    clip: Box = EVERYWHERE  # outside which it is not drawn


def address_of(handle: Any) -> int:
    return ctypes.addressof(handle.contents) if handle else 0


def enclose(boxes: list[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def locate(shape: Any, bounds: Box) -> Box:
    """Map a rectangle from the coordinates of the forms that hold an object to the page's."""
    while shape := shape.container:
        bounds = shape.get_matrix().on_rect(*bounds)
    return bounds


def turn(box: Box, angle: int, width: float, height: float) -> Box:
    """Where a box comes to lie when its page is turned clockwise."""
    for _ in range(angle // 90):
        box, width, height = (height - box[3], box[0], height - box[1], box[2]), height, width
    return box


def read_glyphs(page: Any, to_display: Callable[..., Box]) -> Iterator[Glyph]:
    """In the file's order. ActualText need not be what is drawn, so it stands only for a ligature without Unicode."""
    texts = {address_of(text.raw): text for text in page.get_objects([raw.FPDF_PAGEOBJ_TEXT], max_depth=100)}
    actual = {owner: _take_actual_text(text) for owner, text in texts.items()}
    for owner, found in groupby(_read_characters(page, to_display), lambda glyph: glyph.owner):
        own = [_join_ligature(list(letters)) for _, letters in groupby(found, lambda each: (each.box, bool(each.text)))]
        if 0 < len(text := actual.get(owner, "")) <= LONGEST_LIGATURE and not all(glyph.text for glyph in own):
            box, outline = enclose([glyph.box for glyph in own]), enclose([glyph.outline for glyph in own])
            own = [Glyph(text, box, outline, own[0].angle, own[0].gap, owner)]
        clip = to_display(*_find_clip(texts[owner])) if owner in texts else EVERYWHERE
        for glyph in own:
            glyph.clip = clip
        yield from own


def _find_clip(text: Any) -> Box:
    clip, x, y, boxes = raw.FPDFPageObj_GetClipPath(text), ctypes.c_float(), ctypes.c_float(), list[Box]()
    for path in range(raw.FPDFClipPath_CountPaths(clip)):
        steps = range(raw.FPDFClipPath_CountPathSegments(clip, path))
        found = (raw.FPDFPathSegment_GetPoint(raw.FPDFClipPath_GetPathSegment(clip, path, at), x, y) for at in steps)
        corners = [(x.value, y.value, x.value, y.value) for _ in found]
        boxes += [enclose(corners)] if corners else []
    lefts, bottoms, rights, tops = zip(EVERYWHERE, *boxes, strict=True)
    return locate(text, (max(lefts), max(bottoms), min(rights), min(tops)))


def _join_ligature(letters: list[Glyph]) -> Glyph:
    """PDFium gives each of its letters the whole box."""
    letters[0].text = "".join(letter.text for letter in letters)
    return letters[0]


def _take_actual_text(text: Any) -> str:
    buffer, size = (ctypes.c_ubyte * 32)(), ctypes.c_ulong()
    for mark in (raw.FPDFPageObj_GetMark(text, at) for at in range(raw.FPDFPageObj_CountMarks(text))):
        raw.FPDFPageObjMark_GetParamBlobValue(mark, b"ActualText", buffer, len(buffer), size)
        raw.FPDFPageObjMark_RemoveParam(text, mark, b"ActualText")
    found = bytes(buffer)[: size.value]
    return found.decode("utf-16" if found.startswith(b"\xfe\xff") else "latin-1", "ignore")


def _read_characters(page: Any, to_display: Callable[..., Box]) -> Iterator[Glyph]:
    source, gap, matrix, angles = page.get_textpage(), "", raw.FS_MATRIX(), {}
    for at in range(source.count_chars()):
        char = chr(min(raw.FPDFText_GetUnicode(source, at), 0x10FFFF))
        if char.isspace():
            gap = gap or (" " if raw.FPDFText_IsGenerated(source, at) == 0 else "\t")
            continue
        if unicodedata.category(char) in ("Cc", "Co", "Cs", "Cn") or char == "\ufffd":
            char = "•" if char in _BULLETS else "-" * (raw.FPDFText_IsHyphen(source, at) == 1)
        elif raw.FPDFText_HasUnicodeMapError(source, at) == 1:
            char = ""
        if (owner := address_of(raw.FPDFText_GetTextObject(source, at))) not in angles:
            raw.FPDFText_GetMatrix(source, at, matrix)
            angle = math.degrees(math.atan2(matrix.b, matrix.a)) + 180 * (raw.FPDFText_GetFontSize(source, at) < 0)
            angles[owner] = round(page.get_rotation() - angle) % 360
        box, outline = to_display(*source.get_charbox(at, loose=True)), to_display(*source.get_charbox(at))
        yield Glyph(char, box, outline, angles[owner], gap, owner)
        gap = ""
    source.close()


def split_into_layers(glyphs: list[Glyph], width: float, height: float) -> list[list[Glyph]]:
    """Text objects that overlap go in different layers, so that one's ink is not taken for another's."""
    scale = min(1, 2000 / max(width, height))
    taken = np.zeros((MOST_LAYERS, int(height * scale) + 1, int(width * scale) + 1), bool)
    layers: list[list[Glyph]] = [[] for _ in taken]
    for _, found in groupby(glyphs, lambda glyph: glyph.owner):
        own = list(found)
        left, top, right, bottom = (max(0, round(side * scale)) for side in enclose([glyph.outline for glyph in own]))
        room = taken[:, top:bottom, left:right]
        number = next((at for at, layer in enumerate(room) if not layer.any()), -1)
        room[number] = True
        layers[number] += own
    return [layer for layer in layers if layer]


def is_legible(glyph: Glyph, ink: Any, scale: float) -> bool:
    """Whether over half of a glyph shows, both down and across. The tips of letters may stick out from a cover."""
    left, top, right, bottom = (side * scale for side in glyph.outline)
    seen = ink[max(0, int(top)) : max(0, math.ceil(bottom)), max(0, int(left)) : max(0, math.ceil(right))]
    if max(glyph.box[2] - glyph.box[0], glyph.box[3] - glyph.box[1]) < SMALLEST_TYPE:
        return False
    is_solid = glyph.text.isalnum() and glyph.text < "\u0530"  # unlike a colon, or the scripts after Cyrillic
    for axis, size in ((1, bottom - top), (0, right - left)):
        inked = seen.any(axis).nonzero()[0]
        if not len(inked) or (len(inked) if is_solid else inked[-1] + 1 - inked[0]) < 0.55 * size - 1:
            return False
    return True
