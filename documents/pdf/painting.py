"""A new PDF page: the old one's picture with boxes painted on it, under an invisible layer of the text that is left."""

import io
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby

from pikepdf import Array, Dictionary, Name, Pdf
from PIL import Image, ImageChops, ImageDraw, ImageFont

from macgraph.documents.document import Replacement
from macgraph.documents.pdf.page import NOWHERE, Box, Characters, Page

FONT_CHARACTERS = 255


def add_painted_page(pdf: Pdf, page: Page, replacements: Sequence[Sequence[Replacement]]) -> None:
    """`replacements` are those of each of the page's readings."""
    picture, ink = page.draw()
    painted = [
        (box, "" if at else new, reading.boxes[start:end])
        for reading, own in zip(page.readings, replacements, strict=True)
        for start, end, new in own
        for at, box in enumerate(_join_lines(reading, start, end))
    ]
    for box, new, _ in painted:
        _paint(picture, page.to_pixels(box, 2), new)
    layer = list(_list_characters(page.readings[-1], painted, page, ink))
    added = pdf.add_blank_page(page_size=(min(max(page.width, 3), 14400), min(max(page.height, 3), 14400)))
    fonts, text = _write_layer(pdf, layer, page.readings[-1].angles, page.height)
    added.Resources = Dictionary(XObject=Dictionary(Page=_embed(pdf, picture, page.is_scan)), Font=fonts)
    added.Contents = pdf.make_stream(f"q {page.width:.2f} 0 0 {page.height:.2f} 0 0 cm /Page Do Q\n{text}".encode())


def _list_characters(
    reading: Characters, painted: list[tuple[Box, str, list[Box]]], page: Page, ink: Image.Image
) -> Iterator[tuple[str, Box]]:
    """The stand-ins, and the characters that stay: none that is under a box, whether of now or of earlier."""
    stand_ins = {next(each for each in own if each != NOWHERE): (new, box) for box, new, own in painted if new}
    gone = {each for *_, own in painted for each in own}
    pairs = zip(reading.text, reading.boxes, strict=True)
    for box, sharing in groupby(pairs, key=lambda pair: pair[1]):  # a ligature, or a word of a scan
        if box in stand_ins:
            yield from _spread(*stand_ins.pop(box))
        # On a scan, Tesseract may have misread a phrase that was marked in the page's own text.
        elif page.is_scan and any(_overlap(box, other) for other, *_ in painted):
            continue
        elif box != NOWHERE and box not in gone and _shows(ink, page.to_pixels(box)):
            yield from _spread("".join(char for char, _ in sharing), box)


def _overlap(one: Box, other: Box) -> bool:
    return min(one[2], other[2]) - max(one[0], other[0]) > 1 and min(one[3], other[3]) - max(one[1], other[1]) > 2


def _shows(ink: Image.Image, box: tuple[int, int, int, int]) -> bool:
    left, top, right, bottom = box
    margin = (bottom - top) // 5  # the tips of letters may stick out from under a cover
    return ink.crop((left, top + margin, right, bottom - margin)).getbbox() is not None


def _spread(text: str, box: Box) -> list[tuple[str, Box]]:
    left, top, right, bottom = box
    step = (right - left) / max(1, len(text))
    return [(char, (left + at * step, top, left + (at + 1) * step, bottom)) for at, char in enumerate(text)]


def _join_lines(reading: Characters, start: int, end: int) -> list[Box]:
    """Slanted text is left in characters: one box around a watermark would hide the page."""
    boxes = reading.boxes[start:end]
    if any(box in reading.angles for box in boxes if box != NOWHERE):
        return [box for box in dict.fromkeys(boxes) if box != NOWHERE]
    lines: list[Box] = []
    for left, top, right, bottom in (box for box in boxes if box != NOWHERE):
        last = lines[-1] if lines else NOWHERE
        if last[1] < (top + bottom) / 2 < last[3] and max(left - last[2], last[0] - right) < 2 * (bottom - top):
            lines[-1] = min(left, last[0]), min(top, last[1]), max(right, last[2]), max(bottom, last[3])
        else:
            lines.append((left, top, right, bottom))
    return lines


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


def _write_layer(
    pdf: Pdf, characters: list[tuple[str, Box]], angles: dict[Box, int], height: float
) -> tuple[Dictionary, str]:
    used = list(dict.fromkeys(char for char, _ in characters))
    codes = {char: divmod(at, FONT_CHARACTERS) for at, char in enumerate(used)}
    groups = (used[at : at + FONT_CHARACTERS] for at in range(0, len(used), FONT_CHARACTERS))
    fonts = Dictionary({f"/F{number}": _build_blank_font(pdf, group) for number, group in enumerate(groups)})
    shown = (
        f"/F{codes[char][0]} 1 Tf {_place(box, angles.get(box, 0), height)} Tm <{codes[char][1] + 1:02x}> Tj"
        for char, box in characters
    )
    return fonts, "\n".join(["BT 3 Tr", *shown, "ET"])


def _place(box: Box, angle: int, page_height: float) -> str:
    """The text matrix that fits a character, half an em wide and a fifth below its baseline, into a box."""
    left, bottom, width, height = box[0], page_height - box[3], max(box[2] - box[0], 0.01), max(box[3] - box[1], 0.01)
    matrix = (
        (2 * width, 0, 0, height, left, bottom + 0.2 * height),
        (0, -2 * height, width, 0, left + 0.2 * width, bottom + height),
        (-2 * width, 0, 0, -height, left + width, bottom + 0.8 * height),
        (0, 2 * height, -width, 0, left + 0.8 * width, bottom),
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
