import datetime
import io
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from made_files import docx, paragraph, run, unzip, word_part
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

import macgraph
from macgraph.documents import limits
from macgraph.documents.office import text as office_text

pytestmark = pytest.mark.quick

NAMED = paragraph("Ms Ottilie Vance paid.")


def texts(xml):
    return re.findall(r"<w:(?:t|delText|instrText)\b[^>]*>([^<]*)", xml)


def test_a_phrase_split_across_runs_is_replaced_and_the_formatting_stays(redact_file):
    out, _ = redact_file("a.docx", docx(paragraph("Ask Ms Ott", run("ilie Va", True), run("nce, now.", True))))
    xml = unzip(out)["word/document.xml"]
    assert texts(xml) == ["Ask [REDACTED]", "", ", now."]
    assert xml.count("<w:b/>") == 2


@pytest.mark.parametrize(
    ("body", "parts", "links"),
    [
        (f"<w:tbl><w:tr><w:tc>{paragraph('Vance')}</w:tc></w:tr></w:tbl>", {}, ()),
        (paragraph(f"<w:r><w:pict><w:txbxContent>{paragraph('Van', 'ce')}</w:txbxContent></w:pict></w:r>"), {}, ()),
        (
            paragraph("<w:del><w:r><w:delText>Van</w:delText></w:r></w:del>", f"<w:ins>{run('x ')}</w:ins>", "ce"),
            {},
            (),
        ),
        (
            paragraph(
                "<w:r><w:instrText>HYPERLINK mailto:van</w:instrText><w:instrText>ce@example.org</w:instrText></w:r>"
            ),
            {},
            (),
        ),
        (paragraph('<w:r><wp:docPr id="1" name="P" descr="Vance at home"/></w:r>'), {}, ()),
        (paragraph('<w:bookmarkStart w:id="1" w:name="Ottilie_Vance"/>'), {}, ()),
        ("", {}, [("hyperlink", "https://example.org/staff/ottilie-vance")]),
        ("", {"word/header1.xml": word_part("hdr", paragraph("Vance"))}, ()),
        ("", {"word/footnotes.xml": word_part("footnotes", paragraph("Vance"))}, ()),
        ("", {"word/comments.xml": word_part("comments", paragraph("Vance"))}, ()),
        ("", {"docProps/core.xml": "<core><title>For Vance</title></core>"}, ()),
        ("", {"customXml/item1.xml": '<case client="Vance"><next>Vance</next></case>'}, ()),
        ("", {"word/embeddings/inner.docx": docx(paragraph("Vance"))}, ()),
    ],
    ids="table box deleted field alt bookmark link header note comment title custom embedded".split(),  # noqa: SIM905
)
def test_a_name_goes_from_every_place_in_a_word_file(redact_file, body, parts, links):
    out, result = redact_file("a.docx", docx(NAMED + body, parts, links))
    assert result["written"] == 1
    written = "".join(unzip(out).values())
    if "word/embeddings/inner.docx" in parts:
        written = "".join(unzip(zipfile.ZipFile(out).read("word/embeddings/inner.docx")).values())
    assert "van" not in written.lower()
    assert "REDACTED" in written


def test_authors_go_though_no_rule_marks_them(redact_file):
    changed = paragraph(f'<w:ins w:id="1" w:author="Ilse Brandt">{run("Hello")}</w:ins>')
    out, _ = redact_file("a.docx", docx(changed, {"docProps/core.xml": "<core><creator>Ilse Brandt</creator></core>"}))
    assert "Brandt" not in "".join(unzip(out).values())
    assert texts(unzip(out)["word/document.xml"]) == ["Hello"]


def test_pictures_and_unknown_objects_are_left_out_and_named(redact_file):
    parts = {"word/media/id.png": "PASSPORT", "word/embeddings/x.bin": "OBJECT", "docProps/thumbnail.jpeg": "PAGE"}
    links = [("image", "media/id.png"), ("oleObject", "embeddings/x.bin")]
    out, result = redact_file("a.docx", docx(NAMED + '<w:altChunk r:id="rId2"/>', parts, links))
    assert not re.search("PASSPORT|OBJECT|PAGE|rId2", "".join(unzip(out).values()))
    [picture, attachment] = result["left_out"][0]["parts"]
    assert (picture, attachment[:18]) == ("1 picture(s)", 'attachment "x.bin"')


def test_a_file_in_which_a_marked_phrase_survives_is_withheld(redact_file, monkeypatch):
    monkeypatch.setattr(office_text, "write_run", lambda element, text: None)
    out, result = redact_file("a.docx", docx(NAMED))
    assert not out.exists()
    assert "still in it when it was read again" in result["withheld"][0]["cause"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (docx("<w:p>"), "it is damaged"),
        (docx("", {"word/x.xml": '<!DOCTYPE a [<!ENTITY b "Ms Vance">]><a>&b;</a>'}), "declares XML entities"),
        (docx("", {"word/big.xml": " " * 200_000}), "unpacks to over 100,000 bytes"),
        (b"\xd0\xcf\x11\xe0 locked", "password-protected"),
    ],
    ids=["damaged", "entities", "bomb", "password"],
)
def test_a_word_file_that_cannot_be_read_is_refused(redact_file, monkeypatch, content, cause):
    monkeypatch.setattr(limits, "LARGEST_UNPACKED", 100_000)
    with pytest.raises(macgraph.InputError, match=cause):
        redact_file("a.docx", content)


def workbook():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Guest", "Nights", "Agent", "Born"])
    sheet.append(["Ms Ottilie Vance", 3, "Mr Ilse Brandt", datetime.date(1980, 5, 17)])
    sheet.append(['="Dear " & "Vance"', "=B2*2", "Ms Ottilie Vance", 4111111111111111])
    sheet["A2"].font, sheet["B2"].comment = Font(bold=True), Comment("Tam Okoro: Vance asked twice", "Tam Okoro")
    sheet["B2"].hyperlink, sheet.oddHeader.center.text = "mailto:ov@example.org", "Vance file"
    other = book.create_sheet("Vance bills")
    other["A1"], other.sheet_state = "Pay Vance", "hidden"
    book.save(written := io.BytesIO())
    return written.getvalue()


def test_a_workbook_keeps_its_sheets_comments_formulas_and_formatting(redact_file):
    out, _ = redact_file("a.xlsx", workbook())
    assert not re.search("Vance|Okoro|ov@", "".join(unzip(out).values()))
    first, second = openpyxl.load_workbook(out)
    assert [cell.value for cell in first[2]] == ["[REDACTED]", 3, "[REDACTED]", datetime.datetime(1980, 5, 17)]
    assert (first["A2"].font.bold, first["B3"].value) == (True, "=B2*2")
    assert first["B2"].comment.text == "[REDACTED]: [REDACTED] asked twice"
    assert (second.title, second["A1"].value) == ("(REDACTED) bills", "Pay [REDACTED]")


def test_a_kept_column_stays_though_it_shares_a_string_with_another(redact_file):
    out, result = redact_file("a.xlsx", workbook(), keep=["agent"])
    sheet = openpyxl.load_workbook(out).active
    assert [sheet[cell].value for cell in ("A2", "C2", "C3")] == ["[REDACTED]", "Mr Ilse Brandt", "Ms Ottilie Vance"]
    assert result["warnings"] == []


def test_references_follow_a_renamed_sheet_and_a_tables_columns_stay_apart(redact_file):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Mr Tor Brenn"
    for row in (["Ms Roe", "Ms Doe"], [1, 2]):
        sheet.append(row)
    sheet.add_table(Table(displayName="Sums", ref="A1:B2"))
    (chart := BarChart()).add_data(Reference(sheet, 1, 2, 2, 2))
    sheet.add_chart(chart)
    book.create_sheet("Total")["A1"] = "=SUM('Mr Tor Brenn'!A2:B2)"
    book.save(written := io.BytesIO())
    first, total = openpyxl.load_workbook(redact_file("a.xlsx", written.getvalue())[0])
    assert total["A1"].value == "=SUM('(REDACTED)'!A2:B2)"
    assert first.tables["Sums"].column_names == [cell.value for cell in first[1]] == ["[REDACTED]", "[REDACTED] (2)"]


@pytest.mark.parametrize("suffix", ["docx", "xlsx", "html"])
@pytest.mark.parametrize(
    "rows",
    [
        [["User", "Password"], ["kim", "blue horse"]],
        [["Staff export", "March"], ["Id", "Password", "Team"], ["a", "blue horse", "b"]],
        [["User", "kim"], ["Password:", "blue horse"]],
    ],
)
def test_a_cell_is_read_under_its_labels(suffix, rows):
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save("a.xlsx")
    elif suffix == "docx":
        cells = ("".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in row) for row in rows)
        Path("a.docx").write_bytes(docx(f"<w:tbl><w:tr>{'</w:tr><w:tr>'.join(cells)}</w:tr></w:tbl>"))
    else:
        Path("a.html").write_text("<table>" + "".join(f"<tr><td>{'<td>'.join(row)}" for row in rows))
    out = Path(macgraph.apply("builtin:identifiers", f"a.{suffix}", out=f"b.{suffix}", redact=True)["out"])
    written = out.read_text() if suffix == "html" else "".join(unzip(out).values())
    assert ("horse" in written, written.count("REDACTED")) == (False, 1 + (suffix == "xlsx"))  # and its author


def test_dates_and_numbers_are_read_as_they_are_shown():
    Path("a.xlsx").write_bytes(workbook())
    rules = [{"text": "Mark dates.", "pattern": "date"}, {"text": "Mark cards.", "pattern": "card"}]
    macgraph.apply(rules, "a.xlsx", out="b.xlsx", redact=True)
    assert [cell.value for cell in openpyxl.load_workbook("b.xlsx").active["D"]] == ["Born", "[REDACTED]", "[REDACTED]"]


@pytest.mark.parametrize(
    "between", ["<w:r><w:tab/></w:r>", "<w:r><w:tab/><w:tab/></w:r>", " | "], ids=["tab", "tabs", "bar"]
)
def test_paragraphs_that_are_set_out_as_a_table_have_its_headings(between):
    rows = [("Name", "SSN", "Password"), ("Ann", "536228741", "heronwood"), ("Bo", "536228742", "an iris")]
    Path("a.docx").write_bytes(docx("".join(paragraph(a, between, b, between, c) for a, b, c in rows)))
    macgraph.apply("builtin:identifiers", "a.docx", out="clean.docx", redact=True)
    left = [text for text in texts(unzip("clean.docx")["word/document.xml"]) if text != " | "]
    assert left == [*rows[0], "Ann", "[REDACTED]", "[REDACTED]", "Bo", "[REDACTED]", "[REDACTED]"]
