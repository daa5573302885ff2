"""Word, Excel, PDF and mail files that the tests make for themselves."""

import io
import os
import re
import shutil
import subprocess
import zipfile
from email.message import EmailMessage

import openpyxl
import pikepdf
import pytest
from PIL import Image, ImageDraw, ImageFont

needs_pdf_tools = pytest.mark.skipif(
    not (shutil.which("pdftotext") and shutil.which("tesseract")) and not os.environ.get("MACGRAPH_TESTS_SKIP_NOTHING"),
    reason="Poppler or Tesseract is not installed",
)

PEOPLE = ["Mark people. Pattern: `title name`", "Mark e-mail addresses. Pattern: `email`"]
_RELATIONSHIP = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_NAMESPACES = (
    f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{_RELATIONSHIP}" '
    'xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing"'
)


def run(text, bold=False):
    return f'<w:r>{"<w:rPr><w:b/></w:rPr>" * bold}<w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs):
    return "<w:p>" + "".join(each if each.startswith("<") else run(each) for each in runs) + "</w:p>"


def row(*cells):
    """A row of a Word table. A cell is a text, or its XML."""
    return "<w:tr>" + "".join(c if c.startswith("<") else f"<w:tc>{paragraph(c)}</w:tc>" for c in cells) + "</w:tr>"


def word_part(tag, content):
    return f"<w:{tag} {_NAMESPACES}>{content}</w:{tag}>"


def docx(body, parts=None, links=()):
    """`links` are the document's relationships, as a type and a target; the first has the id rId1."""
    package = "http://schemas.openxmlformats.org/package/2006"
    listed = "".join(
        f'<Relationship Id="rId{n}" Type="{_RELATIONSHIP}/{kind}" Target="{target}"'
        + ' TargetMode="External"' * (kind == "hyperlink")
        + "/>"
        for n, (kind, target) in enumerate(links, 1)
    )
    files = {
        "[Content_Types].xml": f'<Types xmlns="{package}/content-types"><Default Extension="xml" '
        'ContentType="application/xml"/></Types>',
        "word/document.xml": word_part("document", f"<w:body>{body}</w:body>"),
        "word/_rels/document.xml.rels": f'<Relationships xmlns="{package}/relationships">{listed}</Relationships>',
    }
    return pack(files | (parts or {}))


def sheet_part(tag, content):
    return f'<{tag} xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">{content}</{tag}>'


def xlsx(table, parts=None, rows="", sheet="", book=""):
    """A table in a workbook, with more XML as further rows, after the rows, and as defined names."""
    made = openpyxl.Workbook()
    for values in table:
        made.active.append(values)
    made.save(written := io.BytesIO())
    files, cells = unzip(written), "xl/worksheets/sheet1.xml"
    files[cells] = files[cells].replace("</sheetData>", f"{rows}</sheetData>{sheet}")
    files["xl/workbook.xml"] = re.sub(
        "<definedNames ?/>", f"<definedNames>{book}</definedNames>", files["xl/workbook.xml"]
    )
    return pack(files | (parts or {}))


def pack(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def unzip(file):
    with zipfile.ZipFile(io.BytesIO(file) if isinstance(file, bytes) else file) as archive:
        return {name: archive.read(name).decode("utf-8", "replace") for name in archive.namelist()}


def pdf(*lines, more=""):
    """One page of 400 by 200 points, with a line of 14-point text every 30 from the top."""
    file = pikepdf.new()
    page = file.add_blank_page(page_size=(400, 200))
    font = pikepdf.Dictionary(Type=pikepdf.Name.Font, Subtype=pikepdf.Name.Type1, BaseFont=pikepdf.Name.Helvetica)
    page.Resources = pikepdf.Dictionary(Font=pikepdf.Dictionary(F=font), XObject=pikepdf.Dictionary())
    text = "".join(f"BT /F 14 Tf 20 {170 - 30 * at} Td ({line}) Tj ET\n" for at, line in enumerate(lines))
    page.Contents = file.make_stream((text + more).encode())
    return file


def with_picture(file, text):
    """Give a PDF the picture /Picture, which shows a text."""
    picture = Image.new("L", (1200, 600), 255)
    ImageDraw.Draw(picture).text((60, 250), text, 0, ImageFont.load_default(56))
    file.pages[0].Resources.XObject.Picture = file.make_stream(
        picture.tobytes(),
        Subtype=pikepdf.Name.Image,
        Width=1200,
        Height=600,
        ColorSpace=pikepdf.Name.DeviceGray,
        BitsPerComponent=8,
    )
    return file


def saved(file, **options):
    file.save(written := io.BytesIO(), **options)
    return written.getvalue()


def extract_text(path):
    """By Poppler, which macgraph does not use."""
    return " ".join(subprocess.check_output(["pdftotext", path, "-"], text=True).split())


def read_pixels(path):
    """What Tesseract sees on the first page, as Poppler draws it."""
    page = subprocess.check_output(["pdftoppm", "-r", "200", "-gray", "-singlefile", path])
    return subprocess.run(
        ["tesseract", "stdin", "stdout", "--psm", "11"], input=page, capture_output=True
    ).stdout.decode()


def mail(body, *attachments, **headers):
    message = EmailMessage()
    for name, value in ({"From": "desk@example.org", "Subject": "Hello"} | headers).items():
        message[name] = value
    message.set_content(body)
    for name, content in attachments:
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message
