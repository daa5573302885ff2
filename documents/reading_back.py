"""A search of every part of a written file, which knows nothing of where its adapter looked for text."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from email import message_from_bytes
from email.header import decode_header, make_header
from html.parser import HTMLParser

import ahocorasick

from macgraph.documents.registry import detect_kind, identify_file
from macgraph.documents.view import View

Found = Iterator[tuple[str, bool]]  # strings, and whether each is markup

_LEFT_OUT = re.compile(r"[\W_]+")
# A font may be called Georgia and a width be 12700, so markup is searched only for what no program writes by chance.
_DISTINCTIVE = re.compile(r"\d(?:\D{0,2}\d){8}|@|[^\W\d]{2}\s+[^\W\d]{2}|\w{20}")
_STOCK = re.compile(  # the names of programs, fonts and styles, which may be several words
    rb"<Application>[^<]*|<(?:\w+:)?(?:r?[fF]onts?|name|altName|latin|lsdException) [^>]*| xmlns[:\w]*=\"[^\"]*"
)
_ATTRIBUTE = re.compile(rb'="([^"<]{7,})"')
_TEXT = re.compile(rb"</?(?:\w+:)?+(?!t[ >]|v>\d{1,8}<)(\w++)[^>]*+>([^<]++)")
_CODE = re.compile(rb"(?i)f|definedName|formatCode|language|sqref|\w*(?:formula\d?|align|Id|Header|Footer|\w\wText)")
_RUN = re.compile(rb"<(?:\w+:)?t(?: [^>]*)?>([^<]*)|<(/?)(?:\w+:)?(?:p|is|si|text|tab|br|cr|noBreakHyphen)[ />]")
_SLICE_BYTES = 1_000_000  # of a worksheet at a time, since the search takes several times that in memory
_PDF_WORDS = ("/Contents", "/Title", "/Subject", "/Keywords", "/Author", "/T", "/V")


def read_back(content: bytes, kind: str, phrases: Collection[str]) -> Iterator[str]:
    """The strings of a file that have the letters and digits of one of the phrases."""
    automaton = ahocorasick.Automaton(ahocorasick.STORE_INTS)
    for phrase in phrases:
        automaton.add_word(key := _fold(phrase), bool(_DISTINCTIVE.search(phrase)) or automaton.get(key, 0))
    automaton.make_automaton()
    for text, is_markup in _read_file(content, kind) if len(automaton) else ():
        if any(is_distinctive or not is_markup for _, is_distinctive in automaton.iter(_fold(text))):
            yield text


def _fold(text: str) -> str:
    return _LEFT_OUT.sub("", View(text).text.casefold())


def _read_file(content: bytes, kind: str) -> Found:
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
        yield from parser.found
    elif kind == "parquet":
        import pyarrow.parquet as pq

        table = pq.read_table(io.BytesIO(content))
        values = (str(value) for column in table.columns for value in column.to_pylist())
        yield from ((text, False) for text in (*table.column_names, *values))
    else:
        yield content.decode(), False


def _read_inner(content: bytes, name: str) -> Found:
    yield name, False
    yield from _read_file(content, identify_file(content, name if detect_kind(b"", name) else "part.txt"))


def _read_package(content: bytes) -> Found:
    """By its bytes, with no parser."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            yield name, True
            if not (part := archive.read(name)).startswith(b"<?xml"):
                yield from () if part.startswith(b"\x89PNG") else _read_inner(part, name.rpartition("/")[2])
                continue
            start = 0
            while (end := part.find(b"</row>", start + _SLICE_BYTES)) >= 0:
                yield from _read_xml(part[start:end])
                start = end
            yield from _read_xml(part[start:])


def _read_xml(part: bytes) -> Found:
    part = _STOCK.sub(b" ", part)
    yield from ((value.decode(), True) for value in set(_ATTRIBUTE.findall(part)))
    for tag, text in {found.groups() for found in _TEXT.finditer(part)}:
        yield text.decode(), bool(_CODE.fullmatch(tag)) or not text.strip(b"-0123456789., \n") or text[:1] == b"#"
    runs = (found[1] if found[1] is not None else b"\0" if found[2] else b" " for found in _RUN.finditer(part))
    yield from ((text, False) for text in set(b"".join(runs).decode().split("\0")))


def _read_pdf(content: bytes) -> Found:
    import pikepdf
    import pypdfium2 as pdfium

    from macgraph.documents.pdf.file import PDFIUM_LOCK
    from macgraph.documents.pdf.ocr import recognise_glyphs
    from macgraph.documents.pdf.page import DOTS_PER_INCH

    with PDFIUM_LOCK, pdfium.PdfDocument(content) as document:
        texts = [page.get_textpage().get_text_bounded() for page in document]
        for page in document:
            pictures = page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])
            if any("DCTDecode" in picture.get_filters() for picture in pictures):  # only a scan is written as JPEG
                words = recognise_glyphs(page.render(DOTS_PER_INCH / 72).to_pil())
                texts.append("".join(word.gap + word.text for word in words))
    yield from ((text, False) for text in texts)
    with pikepdf.open(io.BytesIO(content)) as file:
        waiting = [("", each) for each in file.objects]
        for key, value in waiting:  # which grows
            if isinstance(value, pikepdf.String):
                yield str(value), key not in _PDF_WORDS
            elif isinstance(value, pikepdf.Dictionary | pikepdf.Stream | pikepdf.Array):
                inner = [(key, each) for each in value] if isinstance(value, pikepdf.Array) else value.items()
                waiting += [pair for pair in inner if not getattr(pair[1], "is_indirect", False)]
        for name, attached in file.attachments.items():
            yield from _read_inner(attached.get_file().read_bytes(), name)


def _read_mail(content: bytes) -> Found:
    for part in message_from_bytes(content).walk():
        for name, value in part.items():
            yield str(make_header(decode_header(value))), name.lower().startswith(("content-t", "mime-"))
        if isinstance(payload := part.get_payload(decode=True), bytes):
            yield from _read_inner(payload, part.get_filename(".x.html" * (part.get_content_subtype() == "html")))


class _PageTexts(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[tuple[str, bool]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.found += [(value, name not in ("alt", "title", "href", "value")) for name, value in attrs if value]

    def handle_data(self, data: str) -> None:
        self.found.append((data, False))

    handle_comment = handle_data
