import subprocess
from pathlib import Path

import pikepdf
import pytest
from made_files import extract_text, needs_pdf_tools, pdf, read_pixels, saved, with_picture
from pikepdf import Dictionary, Name, OutlineItem
from PIL import Image, ImageDraw, ImageFont

import macgraph
from macgraph.documents.document import Document
from macgraph.documents.pdf import ocr
from macgraph.documents.pdf import painting as pdf_painting
from macgraph.documents.registry import read_file

pytestmark = needs_pdf_tools

LINES = ("Ms Ottilie Vance stayed two nights.", "The bill went to Vance today.")
SCAN = "q 400 0 0 200 0 0 cm /Picture Do Q"


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_text_is_gone_from_the_layer_and_the_picture_and_the_rest_stays(redact_file, rotation):
    file = pdf(*LINES)
    turns = {0: "1 0 0 1 0 0", 90: "0 1 -1 0 200 0", 180: "-1 0 0 -1 400 200", 270: "0 -1 1 0 0 400"}
    page = file.pages[0]
    page.contents_add(f"1 0 0 1 50 70 cm {turns[rotation]} cm".encode(), prepend=True)
    page.MediaBox, page.Rotate = [0, 0, 900, 900], rotation
    page.CropBox = [50, 70, 250, 470] if rotation % 180 else [50, 70, 450, 270]
    out, _ = redact_file("a.pdf", saved(file))
    assert extract_text(out) == "[REDACTED] stayed two nights. The bill went to [REDACTED] today."
    seen = read_pixels(out)
    assert "two nights" in seen
    assert "Vance" not in seen


def test_forms_notes_outline_properties_and_attachments_are_redacted(redact_file):
    file = pdf(*LINES)
    field = file.make_indirect(
        Dictionary(
            Subtype=Name.Widget,
            FT=Name.Tx,
            T="guest",
            V="Mr Tam Okoro",
            DA="/Helv 12 Tf 0 g",
            Rect=[20, 40, 200, 60],
            F=4,
        )
    )
    note = Dictionary(Subtype=Name.Text, Contents="Ask Vance", T="Ilse Brandt", Rect=[300, 20, 320, 40])
    link = Dictionary(Subtype=Name.Link, A=Dictionary(S=Name.URI, URI="mailto:ov@example.org"), Rect=[0, 0, 9, 9])
    file.pages[0].Annots, file.Root.AcroForm = [field, note, link], Dictionary(Fields=[field], NeedAppearances=True)
    with file.open_outline() as outline:
        outline.root.append(OutlineItem("About Vance", 0))
    with file.open_metadata() as xmp:
        xmp["dc:title"], xmp["dc:creator"] = "Vance bill", ["Ilse Brandt"]
    file.attachments["vance.txt"] = pikepdf.AttachedFileSpec(file, b"Call Vance.", filename="vance.txt")
    out, _ = redact_file("a.pdf", saved(file))
    with pikepdf.open(out) as clean:
        unpacked = saved(clean, qdf=True).lower()
        assert not [word for word in (b"vance", b"okoro", b"brandt", b"ov@") if word in unpacked]
        assert [str(note.Contents) for note in clean.pages[0].Annots] == ["Ask [REDACTED]"]
        assert (clean.docinfo.Title, clean.Root.Outlines.First.Title) == ("[REDACTED] bill", "About [REDACTED]")
        assert clean.attachments["[REDACTED].txt"].get_file().read_bytes() == b"Call [REDACTED]."
    assert extract_text(out).count("[REDACTED]") == 3
    assert "Okoro" not in read_pixels(out)


def test_text_under_an_earlier_black_box_does_not_come_back(redact_file):
    out, _ = redact_file("a.pdf", saved(pdf("Open words.", "Covered words.", more="10 130 300 30 re f")))
    assert extract_text(out) == "Open words."


@pytest.mark.parametrize(
    "cover", ["q 170 0 0 24 15 132 cm /Picture Do Q", "15 132 m " + "15 156 l 185 156 l 185 132 l 15 132 l " * 8 + "f"]
)
def test_text_under_a_picture_or_a_drawing_stays_hidden(redact_file, cover):
    out, _ = redact_file("a.pdf", saved(with_picture(pdf("The tenant is", "Heronwood", more=cover), "")))
    assert extract_text(out) == "The tenant is"
    assert "Heronwood" not in read_pixels(out)


def test_a_picture_beside_text_is_left_out_and_named(redact_file):
    file = with_picture(pdf(LINES[0], more="q 250 0 0 125 0 0 cm /Picture Do Q"), "Mr Tam Okoro")
    out, result = redact_file("a.pdf", saved(file))
    assert "Okoro" in read_pixels("a.pdf")
    assert "Okoro" not in read_pixels(out)
    assert result["left_out"] == [{"id": "a.pdf", "parts": ["1 picture(s)"]}]


def test_a_scan_goes_through_tesseract(redact_file):
    out, _ = redact_file("a.pdf", saved(with_picture(pdf(more=SCAN), "Today Mr Tam Okoro paid the bill")))
    assert extract_text(out) == "Today [REDACTED] paid the bill"
    assert "Okoro" not in read_pixels(out)


def test_a_name_that_tesseract_misreads_does_not_stay_under_its_box(redact_file):
    file = with_picture(pdf(r"We saw G\374nther M\374ller here today"), "")
    file.pages[0].Resources.Font.F.Encoding = Name.WinAnsiEncoding
    file.pages[0].contents_add(SCAN.encode(), prepend=True)
    out, _ = redact_file("a.pdf", saved(file), always=["Günther Müller"])
    assert extract_text(out).replace("[REDACTED] ", "") == "We saw here today"


def test_text_that_runs_down_the_page_can_still_be_searched(redact_file):
    file = pdf(*LINES)
    file.pages[0].Rotate = 90
    assert "stayed two nights" in extract_text(redact_file("a.pdf", saved(file))[0])


def test_a_scan_whose_boxes_were_not_painted_is_withheld(redact_file, monkeypatch):
    monkeypatch.setattr(pdf_painting, "_paint", lambda *_: None)
    _, result = redact_file("a.pdf", saved(with_picture(pdf(more=SCAN), "Today Mr Tam Okoro paid the bill")))
    assert (result["out"], len(result["withheld"])) == (None, 1)


def test_a_scan_is_refused_without_tesseract(redact_file, monkeypatch):
    monkeypatch.setattr(ocr.shutil, "which", lambda name: None)
    with pytest.raises(macgraph.InputError, match="needs Tesseract"):
        redact_file("a.pdf", saved(with_picture(pdf("Scanned on Monday", more=SCAN), "Mr Tam Okoro")))


def test_a_password_is_named(redact_file):
    with pytest.raises(macgraph.InputError, match="needs a password"):
        redact_file("a.pdf", saved(pdf(*LINES), encryption=pikepdf.Encryption(user="open", owner="up")))


def test_a_page_keeps_a_size_that_it_inherits(redact_file):
    file = pdf(*LINES)
    file.pages[0].Annots = [Dictionary(Subtype=Name.Square, Rect=[1, 1, 30, 30], F=4)]
    file.Root.Pages.MediaBox = file.pages[0].MediaBox
    del file.pages[0].obj["/MediaBox"]
    out, _ = redact_file("a.pdf", saved(file))
    assert "400 x 200 pts" in subprocess.check_output(["pdfinfo", out], text=True)


def at(x, y, text, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET\n"


def table(*rows, top=170):
    return "".join(at(20 + 120 * n, top - 18 * m, text) for m, row in enumerate(rows) for n, text in enumerate(row))


def body_of(file):
    return read_file(saved(file), "a.pdf", Document()).body


def redact_identifiers(file):
    Path("a.pdf").write_bytes(saved(file))
    assert not macgraph.apply("builtin:identifiers", "a.pdf", out="clean.pdf", redact=True)["withheld"]
    return extract_text("clean.pdf")


def scan(*texts, angle=0):
    """Each text has its place in pixels before it."""
    picture = Image.new("L", (1200, 600), 255)
    for x, y, text in texts:
        ImageDraw.Draw(picture).text((x, y), text, 0, ImageFont.load_default(36))
    picture = picture.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    width, height = picture.width / 3, picture.height / 3
    file = with_picture(pdf(more=f"q {width} 0 0 {height} 0 0 cm /Picture Do Q"), "")
    file.pages[0].MediaBox, stream = [0, 0, width, height], file.pages[0].Resources.XObject.Picture
    stream.write(picture.tobytes())
    stream.Width, stream.Height = picture.size
    return file


def test_two_columns_read_as_prose_though_they_are_drawn_line_by_line():
    left = ["The tenant paid with the card 4012", "8888 8888 1881 at the front desk", "on Monday."]
    right = ["Nothing else was said there that", "day, as far as the clerk can now", "recall."]
    file = pdf(more="".join(at(20, 170 - 12 * n, left[n]) + at(210, 170 - 12 * n, right[n]) for n in range(3)))
    assert body_of(file).splitlines() == [*left, *right]
    assert "8888" not in redact_identifiers(file)


def test_a_table_keeps_its_header_overleaf_and_its_harmless_figures():
    file = pdf(more=table(["Name", "Passport", "Revenue"], ["Ann Poe", "548213907", "4155552671"]))
    file.pages.extend(pdf(more=table(["Bo Li", "548213908", "2128689901"]) + at(20, 130, "Signed today")).pages)
    words = redact_identifiers(file).split()
    assert [word for word in words if word.isdigit()] == ["4155552671", "2128689901"]
    assert words.count("[REDACTED]") == 2


@pytest.mark.parametrize(
    "form",
    [
        at(20, 150, "Password . . . . . . . . . . heronwood") + at(20, 130, "Town . . . . . . . . . . . . . . Leeds"),
        at(20, 150, "Password ______________") + at(20, 130, "Town") + at(75, 151, "heronwood") + at(75, 130, "Leeds"),
        table(["Name", "Room"], ["Ann Poe", "12"], ["Town", "Password"], ["Leeds", "heronwood"]),
        table(["Name:", "Ann Poe"], ["Password:", "heronwood"], ["Lives in", "Leeds"]),
        table(["Town"], ["Leeds"], ["Password"], ["heronwood"]),
        at(20, 150, "Password ") + at(70, 150, "heronwood", 8) + at(150, 150, "Town ") + at(180.5, 150, "Leeds", 8),
    ],
    ids=["dots", "written on a line", "labels above", "labels beside", "one column", "two on a line"],
)
def test_a_form_gives_a_value_its_own_label(form):
    text = redact_identifiers(pdf(more=form))
    assert ("heronwood" in text, "Leeds" in text, text.count("[REDACTED]")) == (False, True, 1)


@pytest.mark.parametrize("cover", ["10 171.5 300 7 re f", "10 160 300 17 re f"], ids=["the middle", "all but the tips"])
def test_letters_that_stick_out_from_a_cover_are_not_read(cover):
    assert body_of(pdf("HILL FARM", "Open words", more=cover)) == "Open words"


@pytest.mark.parametrize(
    "more",
    [
        "10 174 300 1 re f",
        at(20, 170, "Struck: a = b; _x_", 14),
        "q 0.8 g 0.9 0.4 -0.4 0.9 0 0 cm BT /F 60 Tf 80 90 Td (COPY) Tj ET Q " + at(20, 170, "Struck: a = b; _x_", 14),
    ],
    ids=["struck out", "drawn twice", "watermark"],
)
def test_text_that_shows_through_is_kept(more):
    assert "Struck: a = b; _x_" in body_of(pdf("Struck: a = b; _x_", more=more))


def test_a_link_or_a_free_text_that_is_covered_is_not_written():
    file = pdf("Open words", "Heronwood", more="10 130 300 30 re f")
    link = Dictionary(S=Name.URI, URI="https://example.org/heronwood")
    look = file.make_stream(b"", Subtype=Name.Form, BBox=[0, 0, 9, 9])
    file.pages[0].Annots = [
        Dictionary(Subtype=Name.Link, A=link, Rect=[20, 135, 100, 155], Border=[0, 0, 0]),
        Dictionary(Subtype=Name.FreeText, Contents="Heronwood", AP=Dictionary(N=look), Rect=[20, 135, 100, 155]),
        Dictionary(Subtype=Name.Text, Contents="Heronwood", F=32, Rect=[300, 20, 320, 40]),
    ]
    assert redact_identifiers(file) == "Open words"
    with pikepdf.open("clean.pdf") as clean:
        assert "/Annots" not in clean.pages[0]


def test_text_that_is_a_mask_or_a_stencil_is_left_out():
    file = pdf("Open words", more="q /Masked gs 0 60 400 40 re f Q q BT 7 Tr /F 14 Tf 20 30 Td (ov@example.org) Tj ET")
    page = file.pages[0]
    page.contents_add(b" 0 20 400 30 re f Q")
    group = {"Group": Dictionary(S=Name.Transparency), "Resources": Dictionary(Font=page.Resources.Font)}
    mask = file.make_stream(at(20, 70, "ov@example.org", 14).encode(), Subtype=Name.Form, BBox=page.MediaBox, **group)
    page.Resources.ExtGState = Dictionary(Masked=Dictionary(SMask=Dictionary(S=Name.Alpha, G=mask)))
    redact_identifiers(file)
    assert (read_pixels("a.pdf").count("example"), read_pixels("clean.pdf").count("example")) == (2, 0)


def test_actual_text_stands_for_a_ligature_that_has_no_unicode():
    ligature = "/Span <</ActualText <feff00660069>>> BDC /G 14 Tf (a) Tj EMC /F 14 Tf"
    file = pdf(more=f"BT /F 14 Tf 20 170 Td (The of) Tj {ligature} (ce is shut) Tj ET")
    fonts = file.pages[0].Resources.Font
    fonts.G = Dictionary(fonts.F)
    fonts.G.ToUnicode = file.make_stream(b"1 beginbfchar <61> <e000> endbfchar")
    assert body_of(file) == "The office is shut"


def test_a_page_in_other_units_keeps_its_size():
    file = pdf(*LINES)
    file.pages[0].contents_add(b"0.05 0 0 0.05 0 0 cm", prepend=True)
    file.pages[0].MediaBox, file.pages[0].UserUnit = [0, 0, 20, 10], 20
    assert "stayed two nights" in redact_identifiers(file)
    assert "400 x 200 pts" in subprocess.check_output(["pdfinfo", "clean.pdf"], text=True)


def test_light_text_on_a_dark_picture_stays_legible():
    file = with_picture(pdf(more=f"{SCAN} 1 g " + at(20, 150, "Write to ov@example.org today", 14)), "")
    file.pages[0].Resources.XObject.Picture.Decode = [1, 0]
    assert redact_identifiers(file) == "Write to [REDACTED] today"
    assert "Write to" in read_pixels("clean.pdf")


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_a_scanned_form_is_read_whichever_way_up_it_is(angle):
    lines = [
        (60, 60, "The card 4012 8888 8888 1881 was refused"),
        (60, 160, "Passport number"),
        (600, 160, "548213907"),
    ]
    text = redact_identifiers(scan(*lines, (60, 240, "Town"), (600, 240, "Leeds"), angle=angle))
    assert {"refused", "Leeds"} < set(text.split())
    assert (text.count("[REDACTED]"), any(map(str.isdigit, text))) == (2, False)


def test_a_scan_hides_what_its_invisible_text_has_under_a_box_or_a_mark():
    file = scan((60, 60, "The witness is"), (400, 60, "Heronwood"), (60, 160, "She lives in"), (400, 160, "Oakhaven"))
    file.pages[0].contents_add(f" 130 162 90 22 re f 3 Tr {at(134, 168, 'Heronwood')}".encode())
    file.pages[0].Annots = [Dictionary(Subtype=Name.Redact, Rect=[130, 130, 220, 150])]
    assert redact_identifiers(file) == "The witness is She lives in"


def test_the_author_of_a_comment_goes_from_the_page():
    file = pdf("Checked by Tam Okoro on Monday")
    file.pages[0].Annots = [Dictionary(Subtype=Name.Highlight, T="Tam Okoro", C=[1, 1, 0], Rect=[20, 20, 60, 40])]
    assert redact_identifiers(file) == "Checked by [REDACTED] on Monday"


def test_text_under_a_nearly_opaque_picture_is_no_plainer_than_it_was():
    file = with_picture(pdf("", "Heronwood", more="q /Dim gs 170 0 0 24 15 132 cm /Picture Do Q"), "")
    file.pages[0].Resources.ExtGState = Dictionary(Dim=Dictionary(ca=0.92))
    file.pages[0].Resources.XObject.Picture.Decode = [1, 0]
    redact_identifiers(file)
    with pikepdf.open("clean.pdf") as clean:
        darkest, _ = pikepdf.PdfImage(clean.pages[0].Resources.XObject.Page).as_pil_image().convert("L").getextrema()
    assert darkest > 180


def test_cells_a_space_apart_are_told_apart_by_their_header():
    header = at(20, 170, "Name") + at(100, 170, "Password") + at(170, 170, "Town")
    text = redact_identifiers(pdf(more=header + at(20, 155, "Annabelle M. Poe heronwoodglen Leeds")))
    assert ("heronwood" in text, "Poe" in text, "Leeds" in text) == (False, True, True)


def test_justified_lines_without_spaces_are_no_table():
    lines = ["each member has an account and its", "password must then change", "monthly with no other exception"]
    lines += ["notwithstanding representations", "says about your secret here"]
    drawn = ""
    for number, line in enumerate(lines):
        room = (210 - 6 * len(line.replace(" ", ""))) / line.count(" ") * 100
        words = f" {-room:.0f} ".join(f"({word})" for word in line.split())
        drawn += f"BT /F 10 Tf 20 {170 - 12 * number} Td [{words}] TJ ET\n"
    file = pdf(more=drawn)
    file.pages[0].Resources.Font.F.BaseFont = Name.Courier
    document = read_file(saved(file), "a.pdf", Document())
    assert (document.body.splitlines(), document.cells) == (lines, ())


def test_a_cell_that_is_centred_beside_wrapped_ones_keeps_its_header():
    rows = table(["Name", "Town", "Password"], ["Ann Poe", "Leeds", "heronwood"])
    wrapped = at(20, 132, "Bo") + at(20, 121, "Li") + at(140, 132, "Upper") + at(140, 121, "Hutt")
    text = redact_identifiers(pdf(more=rows + wrapped + at(260, 126.5, "two words")))
    assert (text.count("[REDACTED]"), "words" in text, "Hutt" in text) == (2, False, True)


def test_close_rows_with_empty_cells_are_not_one_row():
    rows = [["Name", "Spouse", "Town", "Password"], *(["Ann", "", "Leeds", f"heron{n}"] for n in "abc")]
    drawn = (at(20 + 90 * n, 170 - 12 * m, text) for m, row in enumerate(rows) for n, text in enumerate(row))
    assert body_of(pdf(more="".join(drawn))).splitlines()[1:] == [f"Ann Leeds heron{n}" for n in "abc"]


def test_a_word_with_a_ligature_can_still_be_searched():
    file = pdf(more="BT /F 14 Tf 20 170 Td (The o) Tj /G 14 Tf (W) Tj /F 14 Tf (ice is shut) Tj ET")
    fonts = file.pages[0].Resources.Font
    fonts.G = Dictionary(fonts.F)
    fonts.G.ToUnicode = file.make_stream(b"1 beginbfchar <57> <00660066> endbfchar")
    assert redact_identifiers(file) == "The office is shut"


@pytest.mark.parametrize("angle", [-4, 3, 183])
def test_a_table_that_was_scanned_askew_keeps_its_columns(angle):
    rows = [["Name", "Town", "Password"], ["Ann Poe", "Leeds", "heronwood"], ["Tom Long", "Dover", "tulipfield"]]
    cells = ((60 + 420 * n, 100 + 60 * m, text) for m, row in enumerate(rows) for n, text in enumerate(row))
    text = redact_identifiers(scan(*cells, angle=angle))
    assert sorted(text.split()) == sorted(" ".join([*rows[0], *rows[1][:2], *rows[2][:2]]).split() + ["[REDACTED]"] * 2)


def test_a_value_does_not_take_the_label_of_the_one_above_it():
    rows = [["Employee", "Ann Poe", "SSN", "536228741"], ["Department", "Sales", "Badge no.", "88123456"]]
    drawn = (at(20 + 90 * n, 170 - 20 * m, text) for m, row in enumerate(rows) for n, text in enumerate(row))
    assert redact_identifiers(pdf(more="".join(drawn))).count("[REDACTED]") == 1


def test_a_number_goes_whole_from_a_scan_if_part_of_it_was_misread(redact_file, monkeypatch):
    read = ocr._run_tesseract

    def misread(picture):
        return [row | {"text": "41I1", "conf": "65"} if row["text"] == "4111" else row for row in read(picture)]

    monkeypatch.setattr(ocr, "_run_tesseract", misread)
    out, _ = redact_file("a.pdf", saved(with_picture(pdf(more=SCAN), "Paid with 4111 2222 3333 today")))
    assert extract_text(out) == "Paid with today"
    assert "2222" not in read_pixels(out)


@pytest.mark.parametrize("shift", [0, -14], ids=["flush left", "centred"])
@pytest.mark.parametrize("heading", ["Password", "Passwo", "Password for the portal"])
def test_a_spreadsheet_s_clipped_cells_stay_apart_though_they_touch(heading, shift):
    rows = [
        ("Department", heading, "Social sec", "Town"),
        ("Accounts receivable", "tulipgardenwalks", "536228741", "Rome"),
        ("Human resources", "maple syrup river", "536228742", "Oslo"),
    ]
    width = 41 if heading == "Passwo" else 56
    lefts = [20, 76, 76 + width, 132 + width]
    cells = (
        f"q {left} 0 {right - left} 200 re W n BT /F 11 Tf {left + 0.5 + shift * (len(text) > 10)} {170 - 14 * at} Td "
        f"({text}) Tj ET Q "
        for at, row in enumerate(rows)
        for left, right, text in zip(lefts, [*lefts[1:], 400], row, strict=True)
    )
    Path("a.pdf").write_bytes(saved(pdf(more="".join(cells))))
    macgraph.apply("builtin:identifiers", "a.pdf", out="b.pdf", redact=True)
    seen = extract_text("b.pdf") + read_pixels("b.pdf")
    assert [part for part in ("garde", "syru", "5362", "receivable") if part in seen] == []
    assert ("Rome" in seen, "Oslo" in seen) == (True, True)


@pytest.mark.parametrize(
    ("line", "slips", "left"),
    [
        ("Paid 4111 1111 1111 1111 today", {"4111": "4l1I"}, "Paid [REDACTED] today"),
        ("Ring 212-555-0187 today", {"212-555-0187": "212-5S5-O187"}, "Ring [REDACTED] today"),
        ("Ask kim@example.org today", {"kim@example.org": "kim©example,0rg"}, "Ask [REDACTED] today"),
        ("Mr Tam Varnok paid, as Vamok says", {}, "[REDACTED] paid, as [REDACTED] says"),
        ("Ms Ilse Roe paid, as Else says", {"Else": "llse"}, "[REDACTED] paid, as [REDACTED] says"),
        ("Ms Lisa Roe paid, as Lina says", {"Lina": "Li5a"}, "[REDACTED] paid, as [REDACTED] says"),
        ("Model B52 sold 105 times", {}, "Model B52 sold 105 times"),
    ],
)
def test_a_value_goes_though_tesseract_is_sure_of_a_misreading(people, monkeypatch, line, slips, left):
    read = ocr._run_tesseract

    def misread(picture):
        return [row | {"text": slips.get(row["text"], row["text"]), "conf": "96"} for row in read(picture)]

    monkeypatch.setattr(ocr, "_run_tesseract", misread)
    Path("a.pdf").write_bytes(saved(with_picture(pdf(more=SCAN), line)))
    macgraph.apply([people, "builtin:identifiers"], "a.pdf", out="b.txt", redact=True)
    assert " ".join(Path("b.txt").read_text().split()) == left


def test_a_box_with_room_beside_it_does_not_show_its_phrase_s_length(redact_file):
    pictures = set()
    for name in ("Ms Ottilie Vance", "Ms Otto Vance"):
        out, _ = redact_file("a.pdf", saved(pdf("Dear guest", f"Signed: {name}", "Thanks")))
        with pikepdf.open(out) as clean:
            row = pikepdf.PdfImage(clean.pages[0].Resources.XObject.Page).as_pil_image().crop((0, 135, 1111, 136))
        assert row.histogram()[0] > 250
        pictures.add(row.tobytes())
    assert len(pictures) == 1
