"""A second reading of a written file, by other parsers and with no knowledge of where its text should be."""

import io
import zipfile
from collections.abc import Iterator
from email import message_from_bytes
from email.header import decode_header, make_header
from html.parser import HTMLParser
from xml.etree import ElementTree

from macgraph.documents.registry import detect_kind, identify_file
from macgraph.documents.view import BREAK

_FRAMING = ("content-type", "content-transfer-encoding", "mime-version")


def read_back(content: bytes, kind: str) -> Iterator[str]:
    if kind in ("docx", "xlsx"):
        yield from _read_package(content)
    elif kind == "pdf":
        yield from _read_pdf(content)
    elif kind in ("eml", "mbox"):
        for message in content.split(b"\nFrom MAILER-DAEMON ") if kind == "mbox" else [content]:
            yield from _read_mail(message.partition(b"\n")[2] if kind == "mbox" else message)
    elif kind == "html":
        (parser := _PageTexts()).feed(content.decode())
        parser.close()
        yield from parser.texts
    elif kind == "parquet":
        import pyarrow.parquet as pq

        table = pq.read_table(io.BytesIO(content))
        yield from (*table.column_names, *(str(value) for column in table.columns for value in column.to_pylist()))
    else:
        yield content.decode()


def _read_inner(content: bytes, name: str) -> Iterator[str]:
    yield name
    yield from read_back(content, identify_file(content, name if detect_kind(b"", name) else "part.txt"))


def _read_package(content: bytes) -> Iterator[str]:
    from macgraph.documents.office.text import holds_words

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            if not name.lower().endswith((".xml", ".rels", ".vml")):
                yield from () if name.endswith(".png") else _read_inner(archive.read(name), name.rpartition("/")[2])
                continue
            for element in ElementTree.fromstring(archive.read(name)).iter():
                tag = element.tag.rpartition("}")[2]
                for key, value in element.items():
                    is_link = key == "Target" and element.get("TargetMode")
                    yield value if is_link or holds_words(name, tag, key.rpartition("}")[2], value) else ""
                if tag in ("p", "is", "si", "text"):
                    yield "".join(_list_run_texts(element))
                elif (text := element.text or "").strip("-0123456789, \n") and tag not in ("Application", "Template"):
                    yield text


def _list_run_texts(paragraph: ElementTree.Element) -> Iterator[str]:
    for element in paragraph.iter():
        tag = element.tag.rpartition("}")[2]
        yield element.text or "" if tag in ("t", "text") else {"p": BREAK, "tab": " ", "br": " "}.get(tag, "")


def _read_pdf(content: bytes) -> Iterator[str]:
    import pypdfium2 as pdfium

    from macgraph.documents.pdf.file import PDFIUM_LOCK
    from macgraph.documents.pdf.ocr import recognise_words

    with PDFIUM_LOCK, pdfium.PdfDocument(content) as document:
        texts = [*document.get_metadata_dict().values(), *(entry.get_title() for entry in document.get_toc())]
        for page in document:
            texts += [page.get_textpage().get_text_bounded(), *_read_notes(page)]
            if any(
                "DCTDecode" in picture.get_filters() for picture in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])
            ):
                texts.append("".join(word.gap + word.text for word in recognise_words(page.render(200 / 72).to_pil())))
        for file in map(document.get_attachment, range(document.count_attachments())):
            texts += _read_inner(bytes(file.get_data()), file.get_name())
    yield from texts


def _read_notes(page: object) -> Iterator[str]:
    import ctypes

    import pypdfium2.raw as raw

    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, number)
        text = ctypes.create_string_buffer(size := raw.FPDFAnnot_GetStringValue(note, b"Contents", None, 0))
        raw.FPDFAnnot_GetStringValue(note, b"Contents", ctypes.cast(text, ctypes.POINTER(ctypes.c_ushort)), size)
        raw.FPDFPage_CloseAnnot(note)
        yield text.raw.decode("utf-16-le", "replace")


def _read_mail(content: bytes) -> Iterator[str]:
    for part in message_from_bytes(content).walk():
        yield from (str(make_header(decode_header(v))) for name, v in part.items() if name.lower() not in _FRAMING)
        if isinstance(payload := part.get_payload(decode=True), bytes):
            yield from _read_inner(payload, part.get_filename(".x.html" * (part.get_content_subtype() == "html")))


class _PageTexts(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.texts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        from macgraph.documents.html.page import holds_words

        self.texts += [value for name, value in attrs if value and holds_words(name, value)]

    def handle_data(self, data: str) -> None:
        self.texts.append(data)

    handle_comment = handle_data
