"""Copies of a value are read under their source's headings, and what is not marked stays as it was."""

import base64
import datetime
import re
from pathlib import Path

import openpyxl
import pytest
from made_files import docx, pack, paragraph, row, run, sheet_part, unzip, word_part, xlsx

import macgraph
from macgraph.documents.reading_back import read_back

pytestmark = pytest.mark.quick

SHEET = "xl/worksheets/sheet1.xml"
GUESTS = [["Town", "Passport", "Born"], ["Leeds", 548213907, datetime.date(1971, 5, 3)]]


def redact(content, suffix, *patterns):
    """By the built-in identifiers, unless patterns are given. Returns the output's parts."""
    Path(f"in.{suffix}").write_bytes(content)
    rules = [{"pattern": pattern} for pattern in patterns] or "builtin:identifiers"
    assert macgraph.apply(rules, f"in.{suffix}", out=f"out.{suffix}", redact=True)["withheld"] == []
    return unzip(f"out.{suffix}")


def cell(*texts, layout=""):
    return f"<w:tc><w:tcPr>{layout}</w:tcPr>{''.join(map(paragraph, texts))}</w:tc>"


def wide(text, columns):
    return cell(text, layout=f'<w:gridSpan w:val="{columns}"/>')


def control(content, settings=""):
    return f"<w:sdt><w:sdtPr>{settings}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def table(*rows):
    return f"<w:tbl>{''.join(rows)}</w:tbl>"


@pytest.mark.parametrize(
    "body",
    [
        table(row("Town", wide("Password", 2)), row("Leeds", "", ""), row("York", "", "mossgate")),
        table(row(wide("Password", 3), "mossgate"), row(wide("Town", 3), "Leeds")),
        table(row(wide("Password", 2), wide("mossgate", 2)), row("Town", "Leeds", "Floor", "2")),
        table(row("Town", "Floor", "Password"), row("Leeds", wide("mossgate", 2))),
        table(
            row("Town", "Password"), row("Leeds", "x1"), row('<w:trPr><w:gridBefore w:val="1"/></w:trPr>', "mossgate")
        ),
        table(row("Town", "Leeds"), row("Password", "x1"), row(cell("", layout="<w:vMerge/>"), "mossgate")),
        table(row("Town", "Password"), control(row("Leeds", cell("x1", "mossgate")))),
        table(row("Town", "Password"), row("Leeds", f"<w:tc>{control(paragraph('mossgate'))}</w:tc>")),
        control(paragraph("mossgate"), '<w:alias w:val="Password"/>') + paragraph("Leeds"),
        paragraph("In Leeds use ", control(run("moss") + run("gate"), '<w:tag w:val="password"/>')),
        control(paragraph("x1"), '<w:alias w:val="Password"/><w:comboBox><w:listItem w:value="mossgate"/></w:comboBox>')
        + paragraph("Leeds"),
    ],
)
def test_word_gives_a_value_its_heading(body):
    written = redact(docx(body), "docx")["word/document.xml"]
    assert ("moss" in written, "Leeds" in written) == (False, True)


@pytest.mark.parametrize(
    ("rows", "merged"),
    [
        ([["Town", "Password"], ["Leeds", "x1", "mossgate"], ["York", "x2", "mossbank"]], "B1:C1"),
        ([["Town", None, "Leeds"], ["Password", None, "mossgate"]], "A1:B1 A2:B2"),
        ([["Town", "Leeds"], ["Password", "x1"], [None, "mossgate"]], "A2:A3"),
        ([["Passwords"], ["Town", "Floor", "Password"], ["Leeds", 2, "mossgate"]], "A1:C1"),
    ],
)
def test_merged_cells_of_a_sheet_head_all_that_they_span(rows, merged):
    listed = "".join(f'<mergeCell ref="{each}"/>' for each in merged.split())
    written = redact(xlsx(rows, sheet=f"<mergeCells>{listed}</mergeCells>"), "xlsx")[SHEET]
    assert ("moss" in written, "Leeds" in written) == (False, True)


@pytest.mark.parametrize(
    "copy",
    [
        '<autoFilter ref="B1:C2"><filterColumn colId="0"><customFilter val="612904455"/></filterColumn></autoFilter>',
        '<autoFilter ref="A1:C2"><filterColumn colId="2"><customFilter val="26057"/></filterColumn></autoFilter>',
        (
            '<autoFilter ref="C:C"><filterColumn><dateGroupItem year="1971" month="5" day="4"/>'
            "</filterColumn></autoFilter>"
        ),
        '<conditionalFormatting sqref="B2:B9"><cfRule><formula>612904455</formula></cfRule></conditionalFormatting>',
        '<conditionalFormatting sqref="C2"><cfRule><formula>DATE(1971,5,4)</formula></cfRule></conditionalFormatting>',
        '<conditionalFormatting sqref="A2:C9"><cfRule><formula>$C2=26057</formula></cfRule></conditionalFormatting>',
        '<dataValidation sqref="B7:B9 D1"><formula1>"612904455,612904456"</formula1></dataValidation>',
        "<dataValidation><formula1><f>26057</f></formula1><sqref>C2</sqref></dataValidation>",
    ],
)
def test_a_value_that_is_in_no_cell_is_read_as_one_of_its_column(copy):
    written = redact(xlsx(GUESTS, sheet=copy), "xlsx", "date", "national-id")[SHEET]
    assert re.findall("6129|26057|1971", written) == []


def test_a_redacted_date_or_short_number_stays_in_no_formula_name_or_axis():
    gone = ["TODAY()-26056", 'COUNTIF(C:C,"417")', "IF(C3=38,1,0)"]
    kept = ["D2*417", "LEFT(A2,38)", "D2+26057"]
    cells = "".join(f"<c><f>{formula}</f><v>1</v></c>" for formula in gone + kept)
    cells += "<c><f>417</f><v>417</v></c><c><f>B2</f><v>26056</v></c>"
    chart = '<chartSpace><dateAx><scaling><max val="30000"/><min val="26056"/></scaling></dateAx></chartSpace>'
    rows = [["Town", "Born", "PIN", "Floor"], ["Leeds", datetime.date(1971, 5, 3), 417, 2], ["York", None, 38, 3]]
    name = '<definedName name="Start">26056</definedName>'
    content = xlsx(rows, {"xl/charts/chart1.xml": chart}, rows=f"<row/><row>{cells}</row>", book=name)
    parts = redact(content, "xlsx", "date", "password", '"pin" [number]')
    assert re.findall("<f>([^<]*)", parts[SHEET]) == kept
    assert re.findall("26056|>417<", "".join(parts.values())) == []
    assert '<scaling><max val="30000"/></scaling>' in parts["xl/charts/chart1.xml"]


def test_a_pivot_field_with_a_stand_in_holds_distinct_strings_and_the_others_stay():
    flags = 'containsString="0" containsNumber="1" minValue="548213907" maxValue="612904455"'
    harmless = '<sharedItems containsNumber="1"><n v="2"/></sharedItems>'
    fields = (
        f'<cacheField name="Passport"><sharedItems {flags}><n v="548213907"/><n v="612904455"/></sharedItems>'
        '<fieldGroup><rangePr startNum="548213907" groupInterval="10"/></fieldGroup></cacheField>'
        f'<cacheField name="Floor">{harmless}</cacheField>'
    )
    name = "xl/pivotCache/pivotCacheDefinition1.xml"
    written = redact(xlsx(GUESTS, {name: sheet_part("pivotCacheDefinition", fields)}), "xlsx")[name]
    assert '<sharedItems><s v="[REDACTED]"/><s v="[REDACTED] (2)"/></sharedItems>' in written
    assert '<rangePr groupInterval="10"/>' in written
    assert harmless in written


def test_a_pivot_field_without_a_format_has_that_of_its_column():
    field = '<cacheField name="Born" numFmtId="0"><sharedItems><n v="26056"/></sharedItems></cacheField>'
    parts = redact(xlsx(GUESTS, {"xl/pivot.xml": sheet_part("pivotCacheDefinition", field)}), "xlsx", "date")
    assert '<s v="[REDACTED]"/>' in parts["xl/pivot.xml"]


@pytest.mark.parametrize(
    ("layout", "stays"),
    [
        (r"415\-555\-2671", False),
        (r'0\ \k\i\m"@example.org"', False),
        ('"415-555-2671 "0;"415-555-2671 "-0', False),
        (r"[<=9999999]###\-####;\(###\)\ ###\-####", True),
        (r'[$-1010409]#,##0.00\ "EUR";[>=1000000]00000', True),
    ],
)
def test_a_number_format_goes_only_if_its_own_text_is_marked(layout, stays):
    book = openpyxl.Workbook()
    book.active.cell(1, 1, 0).number_format = layout
    book.save("made.xlsx")
    redact(Path("made.xlsx").read_bytes(), "xlsx", "phone", "email", "money", "7-digit")
    assert openpyxl.load_workbook("out.xlsx").active["A1"].number_format == (layout if stays else "General")


def test_a_font_in_a_sheets_footer_withholds_nothing():
    footer = '<headerFooter><oddFooter>&amp;"Times New Roman"Page</oddFooter></headerFooter>'
    assert footer in redact(xlsx([["Mr Roman"]], sheet=footer), "xlsx", "title [name]")[SHEET]


def test_a_chart_in_word_loses_the_points_that_are_marked():
    def points(layout, *values):
        listed = "".join(f"<pt><v>{value}</v></pt>" for value in values)
        return f"<numRef><numCache><formatCode>{layout}</formatCode>{listed}</numCache></numRef>"

    series = f"<tx><v>Passport</v></tx><cat>{points('d/m/yy', 26056)}</cat><val>{points('General', 548213907, 3)}</val>"
    content = docx("", {"word/charts/chart1.xml": f"<chartSpace><ser>{series}</ser></chartSpace>"})
    written = redact(content, "docx", "date", "national-id")["word/charts/chart1.xml"]
    assert re.findall("<v>([^<]*)", written) == ["Passport", "3"]


def test_a_file_in_custom_xml_is_left_out_however_small():
    picture = base64.b64encode(b"GIF89a" + bytes(range(120, 170))).decode()
    content = docx("", {"customXml/item1.xml": f'<staff badge="{picture}"><town>Leeds</town></staff>'})
    assert '<staff badge=""><town>Leeds</town></staff>' in redact(content, "docx")["customXml/item1.xml"]


def test_formulas_names_and_formats_stay_under_rules_that_would_mark_their_syntax():
    names = (
        '<definedName name="_xlnm.Print_Titles" localSheetId="0">Sheet!$1:$1048576</definedName>'
        '<definedName name="Rates">Sheet!$A$1:$B$20</definedName>'
    )
    formula = "<f>IF(LEN(B2)=9,SUM(Rates,$A$1:AB12)*1.5,LOG10(-3.5%))</f>"
    rule = (
        '<conditionalFormatting sqref="B2"><cfRule priority="1"><formula>LEN($B2)&gt;8</formula>'
        "</cfRule></conditionalFormatting>"
    )
    content = xlsx(GUESTS, rows=f"<row><c>{formula}</c></row>", sheet=rule, book=names)
    parts = redact(content, "xlsx", "code", "number", "money")
    assert names in parts["xl/workbook.xml"]
    assert formula in parts[SHEET]
    assert rule in parts[SHEET]
    assert "REDACTED" not in parts["xl/styles.xml"] + parts["xl/theme/theme1.xml"]


def test_formulas_follow_a_defined_name_that_is_redacted():
    names = '<definedName name="Vance_total">Sheet!$B$1</definedName>'
    redact(xlsx([["Ms Ottilie Vance", 3, "=vance_total*2"]], book=names), "xlsx", "title name")
    book = openpyxl.load_workbook("out.xlsx")
    [name] = book.defined_names
    assert re.fullmatch(r"_+REDACTED\w+", name)
    assert (book.defined_names[name].value, book.active["C1"].value) == ("Sheet!$B$1", f"={name}*2")


def test_cells_that_share_a_dropped_formula_keep_their_values():
    shared = (
        '<c t="str"><f t="shared" si="0" ref="A2:B2">A1</f><v>kim@example.org</v></c><c>'
        '<f t="shared" si="0"/><v>3</v></c>'
    )
    redact(xlsx([["kim@example.org", 3]], rows=f"<row>{shared}</row>"), "xlsx")
    assert [cell.value for cell in openpyxl.load_workbook("out.xlsx").active[2]] == ["[REDACTED]", 3]


def test_a_name_or_number_that_is_also_a_setting_withholds_nothing():
    style = '<w:rPr><w:rFonts w:ascii="Georgia"/><w:highlight w:val="green"/><w:spacing w:val="12700"/></w:rPr>'
    body = paragraph("Ms Georgia Green of 12700 met Mr New Roman. ", f"<w:r>{style}<w:t>Green</w:t></w:r>", "house")
    fonts = word_part("fonts", '<w:font w:name="Times New Roman"/>')
    parts = redact(docx(body, {"word/fontTable.xml": fonts}), "docx", "title [name]", "5-digit")
    assert style in parts["word/document.xml"]


@pytest.mark.parametrize(
    ("name", "xml", "phrase"),
    [
        ("word/theme/theme1.xml", '<a any="536-22-8741"/>', "536 22 8741"),
        ("xl/styles.xml", '<a val="548213907"/>', "548213907"),
        ("xl/new.bin", "<a>548213907</a>", "548213907"),
        ("word/new.xml", "<a><b/>Dear Vance</a>", "Vance"),
        ("word/new.xml", "<w:p><w:t>Van</w:t><w:t>ce</w:t></w:p>", "Vance"),
        ("word/new.xml", '<a to="kim&#64;example.org"/>', "kim@example.org"),
        ("word/Tor Brenn.xml", "<a/>", "Tor Brenn"),
    ],
)
def test_the_search_of_an_output_does_not_depend_on_where_text_is_expected(name, xml, phrase):
    content = pack({name: f'<?xml version="1.0"?>{xml}'})
    assert list(read_back(content, "docx", {phrase}))
    assert not list(read_back(content, "docx", {"Okoro", "612904455"}))


@pytest.mark.parametrize("value", ["varnok", "Varnok", "412", "green"])
@pytest.mark.parametrize("attribute", ["guest", "w:guest", 'xmlns:a="urn:acme" a:type'])
def test_a_marked_word_or_number_goes_from_an_unknown_attribute_but_from_no_setting(attribute, value):
    look = '<w:pPr><w:spacing w:after="412"/><w:rPr><w:highlight w:val="green"/></w:rPr></w:pPr>'
    body = f'<w:p {attribute}="{value}" w:other="lobby">{look}{run("Ms Varnok Green has room 412.")}</w:p>'
    written = redact(docx(body), "docx", "title name", '"room" [number]')["word/document.xml"]
    assert look in written
    assert value not in written.replace(look, "")
    assert 'w:other="lobby"' in written


def test_a_marked_word_goes_from_an_unknown_attribute_of_a_row_or_a_cell():
    rows = '<row r="412" guest="varnok"><c r="A412" stay="412"><v>7</v></c></row>'
    written = redact(xlsx([["Ms Varnok has room 412."]], rows=rows), "xlsx", "title name", '"room" [number]')
    assert '<row r="412"><c r="A412"><v>7</v></c></row>' in written[SHEET]


def test_another_program_s_attribute_is_read_under_its_name():
    body = '<w:p xmlns:a="urn:acme" a:password="tulip" a:floor="3"/>'
    assert 'a:password="[REDACTED]" a:floor="3"' in redact(docx(body), "docx")["word/document.xml"]
