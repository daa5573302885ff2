"""A PDF page as it is displayed: its glyphs, and its picture with nothing but what was read."""

import ctypes
from collections import Counter
from collections.abc import Container
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image, ImageChops, ImageDraw, ImageStat

from macgraph.documents.document import PICTURE
from macgraph.documents.pdf.glyphs import (
    Box,
    Glyph,
    address_of,
    is_legible,
    locate,
    read_glyphs,
    split_into_layers,
    turn,
)
from macgraph.documents.pdf.ocr import recognise_glyphs

DOTS_PER_INCH, FEWEST_DOTS, MOST_DOTS, LARGEST_PAGE = 200, 1000, 5000, 14400
SCAN_SHARE = 0.5  # of a page that pictures cover
GARBLED_SHARE = 0.2  # of characters that have no Unicode
LEAST_CONTRAST, SMALLEST_WATERMARK = 12, 40
GREY = (217, 217, 217)


class Page:
    """`glyphs` are its own text, and `scanned` what Tesseract makes of the rest. `covers` are to be painted black."""

    def __init__(self, document: Any, number: int, unit: float, covers: list[Box], left_out: dict[str, int]) -> None:
        self._document, self._number = document, number
        page = document[number]
        page.render(16 / max(page.get_size()))  # this gives highlights and the like an appearance
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)  # what forms and annotations show becomes the page's own
        page.close()
        page = document[number]
        self._unit = min(unit, LARGEST_PAGE / max(page.get_size()))
        self.width, self.height = size = [side * self._unit for side in page.get_size()]
        self.scale = min(max(DOTS_PER_INCH / 72, FEWEST_DOTS / max(size)), MOST_DOTS / max(size))
        self._crop, self._rotation = page.get_bbox(), page.get_rotation()
        self._covers = [self.to_display(*box) for box in covers]
        self.glyphs = list(read_glyphs(page, self.to_display))
        picture = self._render(page)
        self._find_shown(page, picture)
        shown = [glyph for glyph in self.glyphs if glyph.shows]
        illegible = [glyph.box for glyph in shown if not glyph.text]
        shapes = filter(_is_unread, page.get_objects(max_depth=100))
        unread = [(self.to_display(*locate(s, s.get_bounds())), s.type == raw.FPDF_PAGEOBJ_IMAGE) for s in shapes]
        covered = sum((box[2] - box[0]) * (box[3] - box[1]) for box, is_picture in unread if is_picture)
        is_garbled = len(illegible) > GARBLED_SHARE * len(shown)
        self.is_scan = covered >= SCAN_SHARE * self.width * self.height or is_garbled or bool(unread and not shown)
        self.glyphs = [glyph for glyph in self.glyphs if glyph.text]
        self.scanned = self._recognise(picture) if self.is_scan else []
        if self.is_scan:
            self._greyed = [word.outline for word in self.scanned if not word.shows]
            left_out["scanned page(s), but for their legible words"] += 1
        else:
            self._greyed = [*illegible, *(box for box, _ in unread)]
            names = (PICTURE if is_picture else "drawing(s) that may be text" for _, is_picture in unread)
            for name in (*names, *["character(s) without Unicode"] * len(illegible)):
                left_out[name] += 1
        page.close()

    def to_display(self, left: float, bottom: float, right: float, top: float) -> Box:
        """Map a rectangle from the file's coordinates, which know nothing of cropping and rotation."""
        x0, y0, x1, y1 = self._crop
        a, b, c, d = turn((left - x0, y1 - top, right - x0, y1 - bottom), self._rotation, x1 - x0, y1 - y0)
        return min(a, c) * self._unit, min(b, d) * self._unit, max(a, c) * self._unit, max(b, d) * self._unit

    def to_pixels(self, box: Box, margin: int = 0) -> tuple[int, int, int, int]:
        left, top, right, bottom = (round(side * self.scale) for side in box)
        return left - margin, top - margin, right + margin, bottom + margin

    def draw(self) -> Image.Image:
        """The page without its text, with what could not be read greyed, and then the ink of the glyphs that show."""
        page = self._document[self._number]
        picture, bare = self._render(page), self._render(page, only=())
        page.close()
        kept = Image.new("RGB", picture.size, "white") if self.is_scan else bare.copy()
        self._fill(kept, self._greyed, GREY, 1)
        for word in (self.to_pixels(word.outline, 2) for word in self.scanned if word.shows):
            kept.paste(picture.crop(word), word[:2])
        outlines = self._fill(Image.new("1", kept.size), [each.outline for each in self.glyphs if each.shows], 1, 2)
        ink = ImageChops.logical_and(_find_ink(picture, bare), outlines)
        if self.is_scan or self._greyed:  # on a new ground, a letter is as plain or as faint as it was on the old
            picture.paste(ImageChops.subtract(kept, ImageChops.difference(picture, bare)), mask=_find_ink(kept, bare))
        kept.paste(picture, mask=ink)
        return self._fill(kept, self._covers, "black")

    def _find_shown(self, page: Any, picture: Image.Image) -> None:
        """A glyph shows if the page differs without it, and it stands out from its ground and not only other text."""
        bare, layers = self._render(page, only=()), split_into_layers(self.glyphs, self.width, self.height)
        for layer in layers:
            own = {glyph.owner for glyph in layer}
            ink = _find_ink(self._render(page, only=own) if len(layers) > 1 else picture, bare)
            if others := {glyph.owner for glyph in self.glyphs} - own:
                ink = ImageChops.logical_and(ink, _find_ink(picture, self._render(page, only=others)))
            dots = np.asarray(ink)
            for glyph in layer:
                glyph.shows = is_legible(glyph, dots, self.scale)

    def _render(self, page: Any, only: Container[int] | None = None) -> Image.Image:
        """With all of its text, or only with these text objects."""
        for text in page.get_objects([raw.FPDF_PAGEOBJ_TEXT], max_depth=100) if only is not None else ():
            raw.FPDFPageObj_SetIsActive(text, address_of(text.raw) in (only or ()))
        bitmap = page.render(self.scale * self._unit, may_draw_forms=False, draw_annots=False)
        return self._fill(bitmap.to_pil(), self._covers, "black")

    def _fill(self, picture: Image.Image, boxes: list[Box], colour: Any, margin: int = 0) -> Image.Image:
        pen = ImageDraw.Draw(picture)
        for box in boxes:
            pen.rectangle(self.to_pixels(box, margin), colour)
        return picture

    def _recognise(self, picture: Image.Image) -> list[Glyph]:
        """The page's own text is wiped first, since it is known better. A watermark would wipe too much."""
        own = [each.outline for each in self.glyphs if each.shows and each.box[3] - each.box[1] < SMALLEST_WATERMARK]
        paper = tuple(ImageStat.Stat(picture).median)
        return recognise_glyphs(self._fill(picture, own, paper, 2), self.scale)


def _find_ink(picture: Image.Image, without: Image.Image) -> Image.Image:
    """Whatever covers a letter is in both pictures, so only the letters that show differ."""
    difference = ImageChops.difference(picture, without).convert("L")
    return difference.point(lambda level: 255 * (level >= LEAST_CONTRAST), "1")


def _is_unread(shape: Any) -> bool:
    """Pictures, drawings that may be letters in outline or handwriting, and text that is only a stencil."""
    if shape.type == raw.FPDF_PAGEOBJ_TEXT:
        return bool(raw.FPDFTextObj_GetTextRenderMode(shape) >= raw.FPDF_TEXTRENDERMODE_FILL_CLIP)
    if (count := int(raw.FPDFPath_CountSegments(shape))) <= 6:
        return isinstance(shape, pdfium.PdfImage)
    kinds = Counter(raw.FPDFPathSegment_GetType(raw.FPDFPath_GetPathSegment(shape, at)) for at in range(count))
    if kinds[raw.FPDF_SEGMENT_BEZIERTO]:
        return count > 20  # a circle has 13, and a box with round corners 17
    left, bottom, right, top = shape.get_bounds()
    raw.FPDFPath_GetDrawMode(shape, fill := ctypes.c_int(), ctypes.c_int())
    is_a_letter = bool(fill.value) and max(right - left, top - bottom) < 40
    return is_a_letter or kinds[raw.FPDF_SEGMENT_LINETO] > 20 * kinds[raw.FPDF_SEGMENT_MOVETO]
