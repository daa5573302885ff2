"""A PDF page as it is displayed: its characters with their boxes, and its picture without what could not be read."""

import ctypes
import math
import unicodedata
from collections import Counter
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL import Image, ImageChops, ImageDraw

from macgraph.documents.document import PICTURE
from macgraph.documents.pdf.ocr import recognise_words

Box = tuple[float, float, float, float]  # left, top, right and bottom, in points from the top left corner

DOTS_PER_INCH, MOST_DOTS = 200, 5000
SCAN_SHARE = 0.5  # of a page that pictures cover
GARBLED_SHARE = 0.2  # of characters that have no Unicode
LEAST_CONFIDENCE, LEAST_CONTRAST = 40, 12
_BULLETS = "\uf0b7\uf0a7\uf0a8\uf0d8\uf0fc\uf076\uf06e\uf06c"  # in the Symbol and Wingdings fonts
GREY = (217, 217, 217)
NOWHERE: Box = (0, 0, 0, 0)


class Characters(NamedTuple):
    text: str
    boxes: list[Box]
    angles: dict[Box, int]  # in degrees clockwise, where that is not 0


class Page:
    """`readings` are its own text and, for a scan, what Tesseract makes of it. The last is what a reader sees."""

    def __init__(self, document: Any, number: int, left_out: dict[str, int]) -> None:
        self._document, self._number = document, number
        page = document[number]
        page.render(16 / max(page.get_size()))  # this gives highlights and the like an appearance
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)  # what forms and annotations show becomes the page's own
        page.close()
        page = document[number]
        self.width, self.height = page.get_size()
        self.scale = min(DOTS_PER_INCH / 72, MOST_DOTS / max(self.width, self.height))
        self._crop, self._rotation = page.get_bbox(), page.get_rotation()
        own, self._illegible = self._read_characters(page)
        unread = [(self._locate(each), each.type) for each in _list_unread(page)]
        covered = sum(_area(box) for box, kind in unread if kind == raw.FPDF_PAGEOBJ_IMAGE) / (self.width * self.height)
        is_garbled = len(self._illegible) > GARBLED_SHARE * len(own.text)
        self.is_scan = covered >= SCAN_SHARE or is_garbled or bool(unread and not own.text.strip())
        self.readings = [own]
        if self.is_scan:
            self.readings.append(self._recognise(page))
            left_out["scanned page(s), but for their legible words"] += 1
        else:
            names = (PICTURE if kind == raw.FPDF_PAGEOBJ_IMAGE else "drawing(s) that may be text" for _, kind in unread)
            for name in (*names, *["character(s) without Unicode"] * len(self._illegible)):
                left_out[name] += 1
        page.close()

    def to_display(self, left: float, bottom: float, right: float, top: float) -> Box:
        """Map a rectangle from the file's coordinates, which know nothing of cropping and rotation."""
        x0, y0, x1, y1 = self._crop
        turned = {
            0: (left - x0, y1 - top, right - x0, y1 - bottom),
            90: (bottom - y0, left - x0, top - y0, right - x0),
            180: (x1 - right, bottom - y0, x1 - left, top - y0),
            270: (y1 - top, x1 - right, y1 - bottom, x1 - left),
        }
        a, b, c, d = turned[self._rotation]
        return min(a, c), min(b, d), max(a, c), max(b, d)

    def to_pixels(self, box: Box, margin: int = 0) -> tuple[int, int, int, int]:
        left, top, right, bottom = (round(side * self.scale) for side in box)
        return left - margin, top - margin, right + margin, bottom + margin

    def draw(self) -> tuple[Image.Image, Image.Image]:
        """The page's picture, and a mask of the letters that show in it. What could not be read is greyed."""
        page = self._document[self._number]
        picture = self._render(page)
        kept = Image.new("RGB", picture.size, "white")
        if self.is_scan:
            for word in {self.to_pixels(box, 2) for box in self.readings[-1].boxes if box != NOWHERE}:
                kept.paste(picture.crop(word), word[:2])
            ink = kept.convert("L").point(lambda level: 255 * (level < 255 - LEAST_CONTRAST))
        else:
            for text in page.get_objects([raw.FPDF_PAGEOBJ_TEXT], max_depth=100):
                raw.FPDFPageObj_SetIsActive(text, False)
            # Whatever covers a letter is in both pictures, so only the letters that show differ.
            difference = ImageChops.difference(picture, self._render(page)).convert("L")
            ink = difference.point(lambda level: 255 * (level >= LEAST_CONTRAST))
            kept.paste(picture)
            for shape in _list_unread(page):
                ImageDraw.Draw(kept).rectangle(self.to_pixels(self._locate(shape), 1), GREY)
            kept.paste(picture, mask=ink)
        for box in self._illegible:
            ImageDraw.Draw(kept).rectangle(self.to_pixels(box, 2 * self.is_scan), GREY)
        page.close()
        return kept, ink

    def _render(self, page: Any) -> Image.Image:
        picture: Image.Image = page.render(self.scale, may_draw_forms=False, draw_annots=False).to_pil().convert("RGB")
        return picture

    def _read_characters(self, page: Any) -> tuple[Characters, list[Box]]:
        source = page.get_textpage()
        text, boxes, illegible, angles = [], [], [], {}
        for at in range(source.count_chars()):
            char = chr(min(raw.FPDFText_GetUnicode(source, at), 0x10FFFF))
            if char == "\r":
                continue
            char = "•" if char in _BULLETS else char
            box = NOWHERE if char.isspace() else self.to_display(*source.get_charbox(at, loose=True))
            if angle := round(math.degrees(max(0, raw.FPDFText_GetCharAngle(source, at))) + self._rotation) % 360:
                angles[box] = angle
            if raw.FPDFText_IsHyphen(source, at) == 1:
                text += ["-", "\n"]
                boxes += [box, NOWHERE]
                continue
            has_no_meaning = unicodedata.category(char) in ("Cc", "Co", "Cs", "Cn") or char == "\ufffd"
            if not char.isspace() and (has_no_meaning or raw.FPDFText_HasUnicodeMapError(source, at) == 1):
                illegible.append(box)
                char, box = " ", NOWHERE
            text.append(char)
            boxes.append(box)
        source.close()
        return Characters("".join(text), boxes, angles), illegible

    def _recognise(self, page: Any) -> Characters:
        text, boxes, self._illegible = "", [], []
        for word in recognise_words(self._render(page)):
            left, top, right, bottom = (side / self.scale for side in word.box)
            if word.confidence < LEAST_CONFIDENCE:  # the rules cannot be trusted to know a misread value
                self._illegible.append((left, top, right, bottom))
                continue
            text += word.gap + word.text
            boxes += [NOWHERE] * len(word.gap) + [(left, top, right, bottom)] * len(word.text)
        return Characters(text, boxes, {})

    def _locate(self, shape: Any) -> Box:
        bounds = shape.get_bounds()
        while shape := shape.container:
            bounds = shape.get_matrix().on_rect(*bounds)
        return self.to_display(*bounds)


def _list_unread(page: Any) -> list[Any]:
    """Pictures, and drawings that may be letters in outline or handwriting."""
    shapes = page.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH], max_depth=100)
    return [shape for shape in shapes if isinstance(shape, pdfium.PdfImage) or _may_be_writing(shape)]


def _may_be_writing(path: Any) -> bool:
    if (count := int(raw.FPDFPath_CountSegments(path))) <= 6:
        return False
    kinds = Counter(raw.FPDFPathSegment_GetType(raw.FPDFPath_GetPathSegment(path, at)) for at in range(count))
    if kinds[raw.FPDF_SEGMENT_BEZIERTO]:
        return count > 20  # a circle has 13, and a box with round corners 17
    left, bottom, right, top = path.get_bounds()
    raw.FPDFPath_GetDrawMode(path, fill := ctypes.c_int(), ctypes.c_int())
    is_a_letter = bool(fill.value) and max(right - left, top - bottom) < 40
    return is_a_letter or kinds[raw.FPDF_SEGMENT_LINETO] > 20 * kinds[raw.FPDF_SEGMENT_MOVETO]


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
