"""A private value, put at random on a random page, is nowhere in the output for Poppler and Tesseract to find."""

import random
import subprocess
from pathlib import Path

import pikepdf
import pytest
from made_files import extract_text, needs_pdf_tools, pdf, read_pixels, saved, with_picture
from pikepdf import Dictionary, Name

import macgraph

pytestmark = needs_pdf_tools

KEPT = "Statement of the tenant"


class Sheet:
    """A page of 400 by 200 points. Its steps are drawn in any order, and its covers after them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.file = with_picture(pdf(KEPT), "")
        self.page = self.file.pages[0]
        self.x, self.y = self.random.uniform(20, 60), self.random.uniform(70, 120)
        self.size = self.random.choice([10, 11, 12])
        self.steps, self.covers, self.page.Annots = [], [], []
        self.word = "".join(self.random.choice("bdkmrt") + self.random.choice("aeou") for _ in range(5))
        self.number = str(self.random.randrange(510_000_000, 590_000_000))

    def text(self, text, across=0, down=0, state=""):
        return f"q {state} BT /F {self.size} Tf {self.x + across:.2f} {self.y - down:.2f} Td ({text}) Tj ET Q"

    def write(self, *arguments, **options):
        self.steps.append(self.text(*arguments, **options))

    def annotate(self, kind, **entries):
        place = [self.x - 2, self.y - 3, self.x + 150, self.y + self.size]
        self.page.Annots.append(self.file.make_indirect(Dictionary(Subtype=Name(kind), Rect=place, F=4, **entries)))

    @property
    def box(self):
        return self.x - 1, self.y - self.random.uniform(0, 3), 150, self.size + 1

    def finish(self):
        self.random.shuffle(self.steps)
        self.page.contents_add("\n".join(["", *self.steps, *self.covers]).encode())
        self.page.Rotate = self.random.choice([0, 0, 90, 180, 270])
        return saved(self.file)


def under_a_box(sheet):
    sheet.write(sheet.word)
    sheet.covers.append("{} g {} {} {} {} re f".format(sheet.random.choice([0, 0.5, 1]), *sheet.box))
    return sheet.word


def under_other_text(sheet):
    sheet.write(sheet.word)
    sheet.covers += ["q 1 g {} {} {} {} re f Q".format(*sheet.box), sheet.text("WITHHELD HERE")]
    return sheet.word


def under_a_picture(sheet):
    sheet.write(sheet.word)
    sheet.covers.append("q {2} 0 0 {3} {0} {1} cm /Picture Do Q".format(*sheet.box))
    return sheet.word


def under_a_pattern(sheet):
    tile = {"PatternType": 1, "PaintType": 1, "TilingType": 1, "BBox": [0, 0, 400, 200], "XStep": 400, "YStep": 200}
    pictures = Dictionary(XObject=Dictionary(Picture=sheet.page.Resources.XObject.Picture))
    pattern = sheet.file.make_stream(b"400 0 0 200 0 0 cm /Picture Do", Resources=pictures, **tile)
    sheet.page.Resources.Pattern = Dictionary(P=pattern)
    sheet.write(sheet.word)
    sheet.covers.append("/Pattern cs /P scn {} {} {} {} re f".format(*sheet.box))
    return sheet.word


def under_an_annotation(sheet):
    sheet.write(sheet.word)
    kind = sheet.random.choice(["/Square", "/Polygon", "/Highlight", "/FreeText"])
    sheet.annotate(kind, C=[0, 0, 0], IC=[0, 0, 0])
    return sheet.word


def marked_for_redaction(sheet):
    sheet.write(sheet.word)
    sheet.annotate("/Redact", Contents=sheet.word)
    return sheet.word


def not_painted(sheet):
    sheet.page.Resources.ExtGState = Dictionary(Clear=Dictionary(ca=0))
    states = ["3 Tr", "1 g", "0.98 g", "/Clear gs", "0 0 9 9 re W n", "1 0 0 1 500 0 cm", "0.02 0 0 0.02 9 9 cm"]
    sheet.write(sheet.word, state=sheet.random.choice(states))
    sheet.write("Nothing more was said", across=sheet.random.choice([0, 150]))
    return sheet.word


def in_a_hidden_layer(sheet):
    layer = sheet.file.make_indirect(Dictionary(Type=Name.OCG, Name="Draft"))
    sheet.file.Root.OCProperties = Dictionary(OCGs=[layer], D=Dictionary(OFF=[layer]))
    sheet.page.Resources.Properties = Dictionary(L=layer)
    sheet.steps.append(f"/OC /L BDC {sheet.text(sheet.word)} EMC")
    sheet.annotate("/Text", Contents=sheet.word, OC=layer)
    return sheet.word


def half_covered(sheet):
    sheet.write(f"{sheet.word}@example.org")
    sheet.covers.append(f"{sheet.x + 5.5 * sheet.size} {sheet.y - 4} 120 18 re f")
    return sheet.word


def under_other_actual_text(sheet):
    actual = sheet.random.choice(["x", "our contact", f"{sheet.word}@example.org"])
    sheet.steps.append(f"/Span <</ActualText ({actual})>> BDC {sheet.text(sheet.word + '@example.org')} EMC")
    return sheet.word


def beside_its_label(sheet):
    rows = sheet.random.sample([("Passport number", sheet.number), ("Town", "Leeds"), ("Room", "12")], 3)
    across, pitch = sheet.random.uniform(110, 220), sheet.random.uniform(13, 25)
    for at, (label, value) in enumerate(rows):
        sheet.write(label, down=at * pitch)
        sheet.write(value, across, at * pitch)
    return sheet.number


def in_a_table(sheet):
    columns = [("Password", "tulipgarden", sheet.word), ("Name", "Ann Poe", "Bo Li"), ("Town", "Leeds", "Rome")]
    width, pitch = sheet.random.uniform(90, 120), sheet.random.uniform(13, 25)
    for at, column in enumerate(sheet.random.sample(columns, 3)):
        for row, text in enumerate(column):
            sheet.write(text, at * width, row * pitch)
    return sheet.word


def in_a_comb(sheet):
    sheet.write("Passport number", down=-20)
    pitch = sheet.random.uniform(10, 28)
    for at, digit in enumerate(sheet.number):
        sheet.write(digit, at * pitch)
    return sheet.number


def in_a_field(sheet):
    sheet.write("Passport number", down=-18)
    comb = sheet.random.choice([{}, {"Ff": 1 << 24, "MaxLen": 9}])
    sheet.annotate("/Widget", FT=Name.Tx, T="f1", V=sheet.number, DA="/Helv 11 Tf 0 g", **comb)
    sheet.file.Root.AcroForm = Dictionary(Fields=list(sheet.page.Annots), NeedAppearances=True)
    return sheet.number


def wrapped_in_a_cell(sheet):
    for text, across, down in [("Name", 0, -22), ("Email", 90, -22), ("Ann", 0, sheet.random.choice([0, 6, 12]))]:
        sheet.write(text, across, down)
    sheet.write("annabelle.poe@ex", 90)
    sheet.write(f"{sheet.word}.org", 90, 12)
    return sheet.word


PLACES = [
    *(under_a_box, under_other_text, under_a_picture, under_a_pattern, under_an_annotation, marked_for_redaction),
    *(not_painted, in_a_hidden_layer, half_covered, under_other_actual_text),
    *(beside_its_label, in_a_table, in_a_comb, in_a_field, wrapped_in_a_cell),
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("place", PLACES)
def test_the_value_is_nowhere_in_the_output(place, seed):
    sheet = Sheet(f"{place.__name__} {seed}")
    value = place(sheet)
    Path("a.pdf").write_bytes(sheet.finish())
    for out in ("clean.pdf", "clean.txt"):
        assert not macgraph.apply("builtin:identifiers", "a.pdf", out=out, redact=True)["withheld"]
    with pikepdf.open("clean.pdf") as clean:
        notes = [str(note.Contents) for note in clean.pages[0].get("/Annots", ())]
        clean.pages[0].Rotate = -int(sheet.page.Rotate) % 360
        clean.save("upright.pdf")
    in_order = subprocess.check_output(["pdftotext", "-raw", "clean.pdf", "-"], text=True)
    readings = [extract_text("upright.pdf"), read_pixels("upright.pdf"), Path("clean.txt").read_text()]
    assert all(KEPT in reading for reading in readings)
    found = "".join("".join([*readings, in_order, *notes]).split())
    assert not [value[at : at + 5] for at in range(len(value) - 4) if value[at : at + 5] in found]
