"""A new PDF page: the old one's picture with boxes painted on it, under an invisible layer of the text that is left."""

import io
import zlib

from pikepdf import Array, Dictionary, Name, Pdf
from PIL import Image, ImageChops, ImageDraw, ImageFont

from macgraph.documents.pdf.glyphs import Box, Glyph, enclose
from macgraph.documents.pdf.layout import Word
from macgraph.documents.pdf.page import Page

FONT_CHARACTERS = 255
GRID = 36  # points


def add_painted_page(pdf: Pdf, page: Page, words: list[Word]) -> None:
    picture, layer = page.draw(), []
    for new, glyphs in _list_runs(page, words):
        if new is None:
            layer += [(glyph.text, glyph.box if glyph.owner else glyph.outline, glyph.angle) for glyph in glyphs]
            continue
        for at, box in enumerate(_join_lines(glyphs)):
            box = _widen(box, page, picture) if glyphs[0].angle % 180 == 0 else box
            _paint(picture, page.to_pixels(box, 2), "" if at else new)
            layer.append(("" if at else new, box, glyphs[0].angle))
    added = pdf.add_blank_page(page_size=(max(page.width, 3), max(page.height, 3)))
    fonts, text = _write_layer(pdf, layer, page.height)
    added.Resources = Dictionary(XObject=Dictionary(Page=_embed(pdf, picture, page.is_scan)), Font=fonts)
    added.Contents = pdf.make_stream(f"q {page.width:.2f} 0 0 {page.height:.2f} 0 0 cm /Page Do Q\n{text}".encode())


def _list_runs(page: Page, words: list[Word]) -> list[tuple[str | None, list[Glyph]]]:
    """The glyphs that show, in runs: those that stay, and those that go, with their stand-in."""
    marks: dict[Glyph, str] = {}
    for word in (word for word in words if word.replacements):
        glyphs = [glyph for glyph in word.glyphs for _ in glyph.text]
        for start, end, new in sorted(word.replacements, key=lambda each: (each[0], not each[2], -each[1])):
            for at in range(start, end):
                marks.setdefault(glyphs[at], "" if at > start else new)
    # Tesseract may have misread a phrase that was marked in the invisible text that a scan came with.
    unseen = [glyph.box for glyph in marks if glyph.owner and not glyph.shows]
    marks = {word: "" for word in page.scanned if any(_overlap(word.outline, box) for box in unseen)} | marks
    runs: list[tuple[str | None, list[Glyph]]] = []
    for glyph in (glyph for word in words for glyph in word.glyphs):
        if glyph.shows or (glyph in marks and not glyph.owner):
            if not runs or marks.get(glyph) or (glyph in marks) == (runs[-1][0] is None):
                runs.append((marks.get(glyph), []))
            runs[-1][1].append(glyph)
    return runs


def _overlap(one: Box, other: Box) -> bool:
    return min(one[2], other[2]) - max(one[0], other[0]) > 1 and min(one[3], other[3]) - max(one[1], other[1]) > 2


def _join_lines(glyphs: list[Glyph]) -> list[Box]:
    """Slanted text is left in characters: one box around a watermark would hide the page."""
    lines: list[Box] = []
    for glyph in glyphs:
        left, top, right, bottom = box = enclose([glyph.box, glyph.outline]) if glyph.owner else glyph.outline
        is_level = lines and glyph.angle % 180 == 0 and lines[-1][1] < (top + bottom) / 2 < lines[-1][3]
        if is_level and max(left - lines[-1][2], lines[-1][0] - right) < 2 * (bottom - top):
            box = enclose([lines.pop(), box])
        lines.append(box)
    return lines


def _widen(box: Box, page: Page, picture: Image.Image) -> Box:
    """Take each side out to a line of a coarse grid, as far as the paper is blank, to hide the phrase's length."""
    left, top, right, bottom = box
    margin = (bottom - top) / 4

    def reach(side: float, goal: float) -> float:
        step = 1 if goal > side else -1
        start = at = side + step * margin / 2
        while (goal - at) * step > -margin and 0 < at < page.width:
            strip = page.to_pixels((min(start, at), top + margin, max(start, at) + 0.5, bottom - margin))
            if not picture.crop(strip).getcolors(1):
                return at - step * margin if abs(at - side) > 4 * margin else side
            at += step
        return min(goal, page.width)

    return reach(left, left - left % GRID), top, reach(right, right + -right % GRID), bottom


def _paint(picture: Image.Image, box: tuple[int, int, int, int], label: str) -> None:
    (pen := ImageDraw.Draw(picture)).rectangle(box, "black")
    size = min(0.7 * (box[3] - box[1]), 1.4 * (box[2] - box[0]) / max(1, len(label)))
    if label.isascii() and size >= 8:
        middle = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        pen.text(middle, " ".join(label.split()), "white", ImageFont.load_default(size), anchor="mm")


def _embed(pdf: Pdf, picture: Image.Image, is_scan: bool) -> object:
    is_grey = not ImageChops.difference(picture, picture.convert("L").convert("RGB")).getbbox()
    picture = picture.convert("L") if is_grey else picture
    if is_scan:
        picture.save(packed := io.BytesIO(), "JPEG", quality=80)
    return pdf.make_stream(
        packed.getvalue() if is_scan else zlib.compress(picture.tobytes()),
        Filter=Name.DCTDecode if is_scan else Name.FlateDecode,
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=picture.width,
        Height=picture.height,
        ColorSpace=Name.DeviceGray if is_grey else Name.DeviceRGB,
        BitsPerComponent=8,
    )


def _write_layer(pdf: Pdf, texts: list[tuple[str, Box, int]], height: float) -> tuple[Dictionary, str]:
    used = list(dict.fromkeys(char for text, *_ in texts for char in text))
    codes = {char: divmod(at, FONT_CHARACTERS) for at, char in enumerate(used)}
    groups = (used[at : at + FONT_CHARACTERS] for at in range(0, len(used), FONT_CHARACTERS))
    fonts = Dictionary({f"/F{number}": _build_blank_font(pdf, group) for number, group in enumerate(groups)})
    shown = (
        f"{_place(box, angle, len(text), height)} Tm "
        + " ".join(f"/F{codes[char][0]} 1 Tf <{codes[char][1] + 1:02x}> Tj" for char in text)
        for text, box, angle in texts
        if text
    )
    return fonts, "\n".join(["BT 3 Tr", *shown, "ET"])


def _place(box: Box, angle: int, count: int, page_height: float) -> str:
    """The text matrix that fits characters, each half an em wide and a fifth below its baseline, into a box."""
    left, bottom, width, height = box[0], page_height - box[3], max(box[2] - box[0], 0.01), max(box[3] - box[1], 0.01)
    matrix = (
        (2 * width / count, 0, 0, height, left, bottom + 0.2 * height),
        (0, -2 * height / count, width, 0, left + 0.2 * width, bottom + height),
        (-2 * width / count, 0, 0, -height, left + width, bottom + 0.8 * height),
        (0, 2 * height / count, -width, 0, left + 0.8 * width, bottom),
    )[round(angle / 90) % 4]
    return " ".join(f"{number:.2f}" for number in matrix)


def _build_blank_font(pdf: Pdf, characters: list[str]) -> object:
    """A font that draws nothing, and says which character each of its codes is."""
    pairs = [f"<{code:02x}> <{char.encode('utf-16-be').hex()}>" for code, char in enumerate(characters, 1)]
    blocks = (pairs[at : at + 100] for at in range(0, len(pairs), 100))
    to_unicode = (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /Text def /CMapType 2 def\n"
        "1 begincodespacerange <00> <ff> endcodespacerange\n"
        + "".join(f"{len(block)} beginbfchar\n{' '.join(block)}\nendbfchar\n" for block in blocks)
        + "endcmap CMapName currentdict /CMap defineresource pop end end"
    )
    font = Dictionary(
        Type=Name.Font,
        Subtype=Name.Type3,
        FontBBox=[0, -200, 500, 800],
        FontMatrix=[0.001, 0, 0, 0.001, 0, 0],
        CharProcs=Dictionary(blank=pdf.make_stream(b"500 0 0 -200 500 800 d1")),
        Encoding=Dictionary(Differences=Array([1, *[Name.blank] * len(characters)])),
        FirstChar=1,
        LastChar=len(characters),
        Widths=[500] * len(characters),
        ToUnicode=pdf.make_stream(to_unicode.encode()),
    )
    return pdf.make_indirect(font)
