"""A private value in random places of a Word or Excel file is in no part of the output."""

import random
import re
from pathlib import Path

import pytest
from made_files import docx, paragraph, row, run, sheet_part, unzip, word_part, xlsx

import macgraph

pytestmark = pytest.mark.quick

CHART = 'xmlns="http://schemas.openxmlformats.org/drawingml/2006/chart"'
DRAWING = 'xmlns="http://schemas.openxmlformats.org/drawingml/2006/main"'
# Each place is a part, and the XML that holds the value there.
SHARED_PLACES = [
    ("docProps/core.xml", "<title>About {0}</title>"),
    ("docProps/app.xml", "<Company>{0}</Company>"),
    ("docProps/app.xml", "<Template>{0} letter.dotx</Template>"),
    ("docProps/custom.xml", '<property pid="2" name="Ref"><lpwstr>{0}</lpwstr></property>'),
    ("customXml/item1.xml", '<entry ref="{0}"/>'),
    ("customXml/item1.xml", "<f>{0}</f>"),
    ("customXml/item1.xml", "<br/>{0}"),
    ("charts/chart1.xml", f'<strLit {CHART}><pt idx="0"><v>{{0}}</v></pt></strLit>'),
    ("charts/chart1.xml", f'<numFmt {CHART} formatCode="0 &quot;{{0}}&quot;"/>'),
    ("charts/chartEx1.xml", '<lvl><pt idx="0">{0}</pt></lvl>'),
    ("drawings/drawing1.xml", f"<p {DRAWING}><r><t>{{1}}</t></r><r><t>{{2}}</t></r></p>"),
    ("drawings/drawing1.xml", '<cNvPr id="2" name="Box" descr="{0}"/>'),
    ("theme/theme1.xml", f'<clrScheme {DRAWING} name="{{0}}"/>'),
    ("future.xml", "<note>{0}</note>"),
]
WORD_PLACES = [
    ("body", paragraph(run("{1}"), run("{2}", bold=True))),
    ("body", paragraph("<w:del><w:r><w:delText>{0}</w:delText></w:r></w:del>")),
    ("body", paragraph('<w:fldSimple w:instr="QUOTE {0}"/>')),
    ("body", paragraph('<w:hyperlink w:tooltip="{0}"/>')),
    ("body", paragraph('<w:smartTag><w:smartTagPr><w:attr w:name="x" w:val="{0}"/></w:smartTagPr></w:smartTag>')),
    (
        "body",
        '<w:sdt><w:sdtPr><w:comboBox w:lastValue="{0}"><w:listItem w:value="{0}"/></w:comboBox></w:sdtPr></w:sdt>',
    ),
    ("body", paragraph('<w:r><w:ffData><w:ddList><w:listEntry w:val="{0}"/></w:ddList></w:ffData></w:r>')),
    ("body", paragraph('<w:r><w:ffData><w:statusText w:val="{0}"/></w:ffData></w:r>')),
    ("word/numbering.xml", '<w:lvl><w:lvlText w:val="{0} %1."/></w:lvl>'),
    ("word/settings.xml", '<w:docVar w:name="last" w:val="{0}"/>'),
    ("word/settings.xml", '<w:mailMerge><w:mailSubject w:val="{0}"/></w:mailMerge>'),
    ("word/styles.xml", '<w:style w:customStyle="1" w:styleId="Own"><w:name w:val="{0}"/></w:style>'),
    ("word/footer1.xml", paragraph("{0}")),
    ("word/glossary/document.xml", paragraph("{1}", "{2}")),
]
EXCEL_PLACES = [
    ("rows", '<row><c><f>"{0}"&amp;A1</f></c></row>'),
    ("rows", '<row><c t="inlineStr"><is><r><t>{1}</t></r><r><rPr><b/></rPr><t>{2}</t></r></is></c></row>'),
    ("sheet", '<scenarios><scenario name="S"><inputCells r="C1" val="{0}"/></scenario></scenarios>'),
    (
        "sheet",
        '<autoFilter ref="A1:B2"><filterColumn colId="1"><filters><filter val="{0}"/>'
        "</filters></filterColumn></autoFilter>",
    ),
    (
        "sheet",
        '<conditionalFormatting sqref="C1">'
        '<cfRule type="containsText" priority="1" text="{0}"/></conditionalFormatting>',
    ),
    (
        "sheet",
        '<conditionalFormatting sqref="C2"><cfRule type="expression" priority="2">'
        '<formula>C2="{0}"</formula></cfRule></conditionalFormatting>',
    ),
    (
        "sheet",
        '<dataValidations><dataValidation sqref="C:C" error="{0}">'
        '<formula1>"a,{0}"</formula1></dataValidation></dataValidations>',
    ),
    ("sheet", '<hyperlinks><hyperlink ref="A1" location="{0}" display="{0}"/></hyperlinks>'),
    ("sheet", "<headerFooter><oddFooter>&amp;L{0}&amp;R&amp;P</oddFooter></headerFooter>"),
    ("book", '<definedName name="Last">"{0}"</definedName>'),
    ("xl/sharedStrings.xml", "<si><t>{0}</t></si>"),
    ("xl/comments1.xml", "<comment><text><t>{0}</t></text></comment>"),
    (
        "xl/pivotCache/pivotCacheDefinition1.xml",
        '<cacheField name="F"><sharedItems><s v="{0}"/></sharedItems></cacheField>',
    ),
    ("xl/pivotCache/pivotCacheRecords1.xml", '<r><s v="{0}"/></r>'),
    ("xl/pivotTables/pivotTable1.xml", '<item n="{0}" x="0"/>'),
    ("xl/externalLinks/externalLink1.xml", "<sheetData><row><cell><v>{0}</v></cell></row></sheetData>"),
    ("xl/revisions/revisionLog1.xml", '<rcc><oc r="A1"><v>{0}</v></oc></rcc>'),
    ("xl/connections.xml", '<parameter name="p" string="{0}"/>'),
]


def invent(chance):
    """A value, and the heading without which it is not private."""
    word = "".join(chance.choices("bdfgklmnprstvz", k=9))
    return chance.choice(
        [
            (f"{word}@example.org", ""),
            (f"415-555-{chance.randint(2000, 9999)}", ""),
            ("4012 8888 8888 1881", ""),
            (str(chance.randint(500_000_001, 699_999_999)), "Passport"),
            (word, "Password"),
        ]
    )


@pytest.mark.parametrize("suffix", ["docx", "xlsx"])
@pytest.mark.parametrize("seed", range(25))
def test_a_value_in_random_places_is_nowhere_in_the_output(suffix, seed):
    chance = random.Random(f"{suffix}{seed}")
    value, heading = invent(chance)
    cut, held = chance.randrange(1, len(value)), {}
    for part, xml in chance.sample(SHARED_PLACES + (WORD_PLACES if suffix == "docx" else EXCEL_PLACES), 10):
        held[part] = held.get(part, "") + xml.format(value, value[:cut], value[cut:])
    table = [["Town", heading or "Floor"], ["Leeds", value if heading else "2"]]
    if suffix == "docx":
        body = f"<w:tbl>{''.join(row(*texts) for texts in table)}</w:tbl>{held.pop('body', '')}"
        content = docx(body, {part: word_part("part", xml) for part, xml in held.items()})
    else:
        own = {place: held.pop(place, "") for place in ("rows", "sheet", "book")}
        content = xlsx(table, {part: sheet_part("part", xml) for part, xml in held.items()}, **own)
    Path(f"in.{suffix}").write_bytes(content)

    result = macgraph.apply("builtin:identifiers", f"in.{suffix}", out=f"out.{suffix}", redact=True)

    assert result["withheld"] == []
    parts = unzip(f"out.{suffix}")
    assert [name for name, xml in parts.items() if value in xml or value in re.sub("<[^>]*>", "", xml)] == []
    assert "Leeds" in "".join(parts.values())
