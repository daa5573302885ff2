"""PDF. The output is a new file, to which only what was read is added: pages, notes, outline and attachments."""

import io
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pikepdf
import pypdfium2 as pdfium
from pikepdf import AttachedFileSpec, Dictionary, Name, OutlineItem, Pdf

from macgraph.documents import limits
from macgraph.documents.document import Document, Piece, Save, UnreadableError
from macgraph.documents.pdf.page import Page
from macgraph.documents.pdf.painting import add_painted_page
from macgraph.documents.records.fields import pick_unused_name
from macgraph.documents.registry import attach

Add = Callable[[Pdf], None]  # puts something into the new file

PDFIUM_LOCK = threading.RLock()  # the library allows one call at a time, whatever the file
_PROPERTIES = ("/Title", "/Subject", "/Keywords", "/Author")


def read_pdf(content: bytes, document: Document) -> Save:
    if document.restores:
        raise UnreadableError("values cannot be put back on a painted page; use the original, or save its text")
    try:
        source = pikepdf.open(io.BytesIO(content))
    except pikepdf.PasswordError:
        raise UnreadableError("it needs a password; save a copy without one") from None
    if len(source.pages) > limits.MOST_PAGES:
        raise UnreadableError(f"it has over {limits.MOST_PAGES:,} pages; split it")
    if "/XFA" in source.Root.get("/AcroForm", {}) and source.Root.get("/NeedsRendering"):
        raise UnreadableError("it is a dynamic XFA form; print it to a new PDF")
    with PDFIUM_LOCK:
        rendered = pdfium.PdfDocument(_normalise(source, document))
        rendered.init_forms()
        pages = [Page(rendered, number, document.left_out) for number in range(len(rendered))]
        outline = _read_outline(rendered, document)
    if any(page.is_scan for page in pages) and not any(page.readings[-1].text.strip() for page in pages):
        raise UnreadableError("it has only pictures, with no legible text")
    pieces = [
        [document.add_text(each.text, is_body=each is page.readings[-1]) for each in page.readings] for page in pages
    ]
    additions = [outline, *_read_properties(source, document), *_read_attachments(source, document)]
    for number, page in enumerate(pages):
        additions += _read_annotations(source.pages[number], page, number, document)

    def save() -> bytes:
        with PDFIUM_LOCK, pikepdf.new() as pdf:
            for page, own in zip(pages, pieces, strict=True):
                add_painted_page(pdf, page, [piece.replacements for piece in own])
            for add in additions:
                add(pdf)
            pdf.save(written := io.BytesIO(), deterministic_id=True)
        return written.getvalue()

    return save


def _normalise(source: Pdf, document: Document) -> bytes:
    """The file with inherited page sizes spelled out, for flattening, and no text or picture in a fill pattern."""
    for tile in (each for each in source.objects if isinstance(each, pikepdf.Stream) and each.get("/PatternType") == 1):
        if any(key in tile.get("/Resources", {}) for key in ("/XObject", "/Font")):  # drawn, but never listed
            tile.write(b"")
            document.left_out["background pattern(s)"] += 1
    source.save(saved := io.BytesIO(), fix_metadata_version=False, compress_streams=False)
    return saved.getvalue()


def _read_outline(rendered: Any, document: Document) -> Add:
    entries = [
        (entry.level, document.add_text(entry.get_title()), (target := entry.get_dest()) and target.get_index())
        for entry in rendered.get_toc()
    ]

    def add(pdf: Pdf) -> None:
        if not entries:
            return
        with pdf.open_outline() as outline:
            levels = [outline.root]
            for level, title, page in entries:
                levels[level].append(item := OutlineItem(title.new, page if (page or 0) < len(pdf.pages) else None))
                levels[level + 1 :] = [item.children]

    return add


def _read_properties(source: Pdf, document: Document) -> Iterator[Add]:
    for key in (key for key in _PROPERTIES if key in source.docinfo):
        value = str(source.docinfo[key])
        piece = document.add_author(value) if key == "/Author" else document.add_text(value)
        yield partial(_add_property, key, piece)


def _add_property(key: str, value: Piece, pdf: Pdf) -> None:
    pdf.docinfo[key] = value.new


def _read_attachments(source: Pdf, document: Document) -> list[Add]:
    files = [(file.filename or name, file) for name, file in source.attachments.items()]
    return [add for name, file in files for add in _read_attachment(name, file.get_file().read_bytes(), document)]


def _read_attachment(name: str, content: bytes, document: Document) -> Iterator[Add]:
    if save := attach(document, content, name):
        named = document.add_file_name(name)

        def add(pdf: Pdf) -> None:
            unused = pick_unused_name(named(), list(pdf.attachments))
            pdf.attachments[unused] = AttachedFileSpec(pdf, save(), filename=unused)

        yield add


def _read_annotations(source: pikepdf.Page, page: Page, number: int, document: Document) -> Iterator[Add]:
    for annotation in (each for each in source.obj.get("/Annots", ()) if isinstance(each, Dictionary)):
        kind = annotation.get("/Subtype")
        if kind == "/Widget":  # the page shows its value, and its name says what that is
            field = annotation if "/V" in annotation else annotation.get("/Parent", Dictionary())
            if isinstance(value := field.get("/V"), pikepdf.String):
                document.add_text(str(value), [str(field.get("/T", ""))])
        elif kind == "/FileAttachment" and isinstance(file := annotation.get("/FS"), Dictionary) and "/EF" in file:
            yield from _read_attachment(str(file.get("/UF", file.get("/F"))), file.EF.F.read_bytes(), document)
        if kind not in ("/Widget", "/Popup") and "/Rect" in annotation:
            yield _read_note_or_link(annotation, page, number, document)


def _read_note_or_link(annotation: Dictionary, page: Page, number: int, document: Document) -> Add:
    left, top, right, bottom = page.to_display(*map(float, annotation.Rect))
    address = document.add_text(str(annotation.get("/A", Dictionary()).get("/URI", "")))
    note = document.add_text(
        str(annotation.get("/Contents", "")) * (annotation.get("/Subtype") != "/Link"), is_body=True
    )

    def add(pdf: Pdf) -> None:
        if note.text.strip():
            place = [right, page.height - top, right + 14, page.height - top + 14]
            new = Dictionary(Subtype=Name.Text, Rect=place, Contents=note.new)
        elif address.text and not address.replacements:
            place = [left, page.height - bottom, right, page.height - top]
            new = Dictionary(
                Subtype=Name.Link, Rect=place, Border=[0, 0, 0], A=Dictionary(S=Name.URI, URI=address.text)
            )
        else:
            return
        holder = pdf.pages[number].obj
        holder.Annots = [*holder.get("/Annots", ()), pdf.make_indirect(new)]

    return add
