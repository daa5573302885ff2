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
from macgraph.documents.pdf.glyphs import Box, enclose
from macgraph.documents.pdf.misreadings import add_second_readings
from macgraph.documents.pdf.page import Page
from macgraph.documents.pdf.painting import add_painted_page
from macgraph.documents.pdf.segments import Tables, add_page
from macgraph.documents.records.fields import pick_unused_name
from macgraph.documents.registry import attach

Add = Callable[[Pdf], None]  # puts something into the new file

PDFIUM_LOCK = threading.RLock()  # the library allows one call at a time, whatever the file
_PROPERTIES = ("/Title", "/Subject", "/Keywords", "/Author")
_DO = pikepdf.Operator("Do")
# PDFium forgets the clip of a text that it does not cut, unless there are several. These two cut nothing.
_TWO_CLIPS = b"-30000 -30000 60000 60000 re W n -30001 -30001 60002 60002 re W n\n"
_INVISIBLE, _HIDDEN = 1, 2 | 32  # flags of an annotation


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
    covers = [list(_prepare_annotations(page)) for page in source.pages]
    with PDFIUM_LOCK:
        rendered = pdfium.PdfDocument(_normalise(source, document))
        rendered.init_forms()
        units = [float(page.obj.get("/UserUnit", 1)) for page in source.pages]
        pages = [Page(rendered, at, units[at], covers[at], document.left_out) for at in range(len(rendered))]
        outline = _read_outline(rendered, document)
    is_legible = any(glyph.shows for page in pages for glyph in (*page.glyphs, *page.scanned))
    if any(page.is_scan for page in pages) and not is_legible:
        raise UnreadableError("it has only pictures, with no legible text")
    tables: Tables = []
    first_segment = len(document.segments)
    words = [add_page(document, page, tables) for page in pages]
    add_second_readings(document, [word for own in words for word in own], first_segment)
    additions = [outline, *_read_properties(source, document), *_read_attachments(source, document)]
    for number, page in enumerate(pages):
        additions += _read_annotations(source.pages[number], page, number, document)

    def save() -> bytes:
        with PDFIUM_LOCK, pikepdf.new() as pdf:
            for page, own in zip(pages, words, strict=True):
                add_painted_page(pdf, page, own)
            for add in additions:
                add(pdf)
            pdf.save(written := io.BytesIO(), deterministic_id=True)
        return written.getvalue()

    return save


def _list_annotations(page: pikepdf.Page) -> list[Dictionary]:
    return [each for each in page.obj.get("/Annots") or () if isinstance(each, Dictionary)]


def _prepare_annotations(page: pikepdf.Page) -> Iterator[Box]:
    """Make them flatten as a viewer shows them. Yields the redaction marks, and the covers that pdfium cannot draw."""
    for each in _list_annotations(page):
        kind, flags, look = each.get("/Subtype"), int(each.get("/F", 0)), each.get("/AP", Dictionary()).get("/N")
        each.F = flags & ~_INVISIBLE | 2 * bool(flags & _HIDDEN)
        if "/OC" in each and isinstance(look, pikepdf.Stream):
            look.OC = each.OC
        fill = {"/Polygon": "/IC", "/FreeText": "/C"}.get(str(kind), "/None")
        is_thick = kind in ("/Line", "/PolyLine") and each.get("/BS", Dictionary()).get("/W", 1) > 3
        is_dark = kind == "/Highlight" and max(map(float, each.get("/C", ())), default=1) < 0.2
        is_a_cover = is_thick or is_dark or len(each.get(fill, ()))
        if kind == "/Redact" or (is_a_cover and look is None and not flags & _HIDDEN):
            numbers = [float(number) for number in each.get("/QuadPoints") or each.Rect]
            corners = [(x, y, x, y) for x, y in zip(numbers[::2], numbers[1::2], strict=False)]
            yield from (enclose(corners[at : at + 4]) for at in range(0, len(corners), 4))


def _normalise(source: Pdf, document: Document) -> bytes:
    """The file with inherited page sizes spelled out, for flattening, and no text in a fill pattern or a mask."""
    holder: Any
    for holder in (each for each in source.objects if isinstance(each, pikepdf.Stream | Dictionary)):
        if holder.get("/PatternType") == 1:
            document.left_out["background pattern(s)"] += _wipe(holder, is_mask=False)
        for state in holder.get("/Resources", {}).get("/ExtGState", {}).values():
            if isinstance(mask := state and state.get("/SMask"), Dictionary) and "/G" in mask:
                document.left_out["background pattern(s)"] += _wipe(mask.G, is_mask=True)
    for page in source.pages:
        page.contents_add(_TWO_CLIPS, prepend=True)
    source.save(saved := io.BytesIO(), fix_metadata_version=False, compress_streams=False)
    return saved.getvalue()


def _wipe(stream: Any, is_mask: bool) -> bool:
    """pdfium draws this but does not list what is in it. An opaque picture may be a cover, so it turns grey."""
    kept, changed = [], False
    for step in pikepdf.parse_content_stream(stream):
        inner = stream.get("/Resources", {}).get("/XObject", {}).get(step.operands[0]) if step.operator == _DO else None
        if inner is not None and inner.get("/Subtype") == "/Form":
            changed |= _wipe(inner, is_mask)
        elif str(step.operator) in ("Tj", "TJ", "'", '"') or (inner is not None and not is_mask):
            kept.append(b"q 0.85 g 0 0 1 1 re f Q" * (inner is not None and "/SMask" not in inner))
            changed = True
            continue
        kept.append(pikepdf.unparse_content_stream([step]))
    stream.write(b"\n".join(kept))
    return changed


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
    for annotation in _list_annotations(source):
        kind = annotation.get("/Subtype")
        if kind == "/Widget":  # the page shows its value, and its name says what that is
            field = annotation if "/V" in annotation else annotation.get("/Parent", Dictionary())
            if isinstance(value := field.get("/V"), pikepdf.String):
                document.add_text(str(value), [str(field[key]) for key in ("/TU", "/T") if key in field])
        elif kind == "/FileAttachment" and isinstance(file := annotation.get("/FS"), Dictionary) and "/EF" in file:
            yield from _read_attachment(str(file.get("/UF", file.get("/F"))), file.EF.F.read_bytes(), document)
        if kind != "/Widget" and "/T" in annotation:
            document.add_author(str(annotation.T))
        is_drawn = kind == "/FreeText" and "/AP" in annotation  # then its text is on the page, or is covered
        is_hidden = int(annotation.F) & _HIDDEN or "/OC" in annotation
        if kind not in ("/Widget", "/Popup", "/Redact") and "/Rect" in annotation and not (is_drawn or is_hidden):
            yield _read_note_or_link(annotation, page, number, document)


def _read_note_or_link(annotation: Dictionary, page: Page, number: int, document: Document) -> Add:
    left, top, right, bottom = page.to_display(*map(float, annotation.Rect))
    address = document.add_text(str(annotation.get("/A", Dictionary()).get("/URI", "")))
    note = document.add_text(
        str(annotation.get("/Contents", "")) * (annotation.get("/Subtype") != "/Link"), role="body"
    )
    unseen = (glyph.outline for glyph in page.glyphs if not glyph.shows)
    is_covered = any(left < (a + c) / 2 < right and top < (b + d) / 2 < bottom for a, b, c, d in unseen)

    def add(pdf: Pdf) -> None:
        if note.text.strip():
            place = [right, page.height - top, right + 14, page.height - top + 14]
            new = Dictionary(Subtype=Name.Text, Rect=place, Contents=note.new)
        elif address.text and not address.replacements and not is_covered:
            place = [left, page.height - bottom, right, page.height - top]
            new = Dictionary(
                Subtype=Name.Link, Rect=place, Border=[0, 0, 0], A=Dictionary(S=Name.URI, URI=address.text)
            )
        else:
            return
        holder = pdf.pages[number].obj
        holder.Annots = [*holder.get("/Annots", ()), pdf.make_indirect(new)]

    return add
