import subprocess

import pikepdf
import pytest
from made_files import extract_text, needs_pdf_tools, pdf, read_pixels, saved, with_picture
from pikepdf import Dictionary, Name, OutlineItem

import macgraph
from macgraph.documents.pdf import ocr
from macgraph.documents.pdf import painting as pdf_painting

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
