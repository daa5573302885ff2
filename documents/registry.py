"""Which adapter reads a file. Adapters are imported when they are first needed."""

import io
import re
import zipfile
from importlib import import_module
from pathlib import PurePath
from typing import IO, NamedTuple

from macgraph.documents import limits
from macgraph.documents.document import Document, Save, UnreadableError
from macgraph.state.errors import InputError


class Adapter(NamedTuple):
    function: str
    suffixes: tuple[str, ...]
    is_binary: bool = False


_SOURCE_SUFFIXES = (
    ".bio .cfg .conf .conll .conllu .env .ini .iob .iob2 .js .properties .py .sh .sql .toml .ts .xml .yaml .yml"
)
ADAPTERS = {
    "docx": Adapter("office.text.read_word", (".docx", ".docm", ".dotx"), is_binary=True),
    "pdf": Adapter("pdf.file.read_pdf", (".pdf",), is_binary=True),
    "eml": Adapter("mail.message.read_mail", (".eml",)),
    "mbox": Adapter("mail.message.read_mailbox", (".mbox", ".mbx")),
    "html": Adapter("html.page.read_html", (".html", ".htm", ".xhtml")),
    "text": Adapter("text.plain.read_plain", (".txt", ".text", ".md", ".log", *_SOURCE_SUFFIXES.split())),
    "xlsx": Adapter("office.excel.read_excel", (".xlsx", ".xlsm"), is_binary=True),
    "parquet": Adapter("data_files.read_parquet", (".parquet",), is_binary=True),
    "csv": Adapter("data_files.read_csv", (".csv", ".tsv")),
    "json": Adapter("data_files.read_json", (".json", ".jsonl", ".ndjson")),
    "ics": Adapter("text.calendar.read_calendar", (".ics", ".vcf")),
}
DOCUMENTS = ("docx", "pdf", "eml", "mbox", "html")  # a single file of any other kind is read as records
HEAD_BYTES = 8192
ZIP = b"PK\x03\x04"

_BY_SUFFIX = {suffix: kind for kind, adapter in ADAPTERS.items() for suffix in adapter.suffixes}
_BY_START = {b"%PDF-": "pdf", b"PAR1": "parquet"}
_UNSUPPORTED = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file; save it as docx or xlsx, without a password",
    rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": "compressed; unpack it first",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM.{4}\0{4}|RIFF.{4}WEBP|.{4}ftyp(?:hei|avif|mif1)": (
        "a picture; save it as a PDF, which is read as a scan"
    ),
}
_MAIL = re.compile(rb"(From [^\r\n]*\r?\n)?((?:[!-9;-~]+:[^\n]*\n(?:[ \t][^\n]*\n)*+)++)")
_MAIL_HEADER = re.compile(rb"^(?:mime-version|message-id|received|content-type):", re.IGNORECASE | re.MULTILINE)
_HTML = re.compile(rb"\s*<(?:!doctype html|html)\b", re.IGNORECASE)


def detect_kind(head: bytes, name: str) -> str | None:
    """The kind of a file by its first bytes, or else by its name. A zip file is "docx" until it is opened."""
    by_suffix = _BY_SUFFIX.get(PurePath(name).suffix.lower())
    if head.startswith(ZIP):
        return "xlsx" if by_suffix == "xlsx" else "docx"
    if kind := next((kind for start, kind in _BY_START.items() if head.startswith(start)), by_suffix):
        return kind
    if (mail := _MAIL.match(head)) and _MAIL_HEADER.search(mail[2]):
        return "mbox" if mail[1] else "eml"
    return "html" if _HTML.match(head) else None


def identify(file: IO[bytes], head: bytes, name: str) -> str | None:
    """The kind of a file, if an adapter has it. Raises UnreadableError for a known kind that none reads."""
    if problem := next((words for start, words in _UNSUPPORTED.items() if re.match(start, head, re.DOTALL)), None):
        raise UnreadableError(f"it is {problem}")
    if not head.startswith(ZIP):
        return detect_kind(head, name)
    try:
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, ValueError, OSError, NotImplementedError):
        raise UnreadableError("it is a damaged Office or zip file; save it again") from None
    if "xl/workbook.xml" in names:
        return "xlsx"
    if any(each.startswith("word/") for each in names):
        return "docx"
    if "ppt/presentation.xml" in names:
        raise UnreadableError("it is a PowerPoint file, which macgraph does not read; save it as a PDF")
    if "content.xml" in names:
        raise UnreadableError("it is an OpenDocument file, which macgraph does not read; save it as docx, xlsx or PDF")
    raise UnreadableError("it is a zip archive; unpack it first")


def identify_file(content: bytes, name: str) -> str:
    if len(content) > limits.LARGEST_FILE:
        raise UnreadableError(f"it has over {limits.LARGEST_FILE:,} bytes; split it")
    if not (kind := identify(io.BytesIO(content), content[:HEAD_BYTES], name)):
        raise UnreadableError("it is of a kind that macgraph does not read")
    return kind


def read_file(content: bytes, name: str, document: Document) -> Document:
    """Read a whole file into a new document. Raises UnreadableError."""
    document.kind = identify_file(content, name)
    document.save = _read_as(document.kind, content, document)
    return document


def attach(document: Document, content: bytes, name: str, what: str = "") -> Save | None:
    """Read a file within the document's file. One that cannot be read is left out."""
    counts, left_out = (len(document.segments), len(document.authors)), document.left_out.copy()
    document.count_unpacked(len(content))
    document.depth += 1
    try:
        if document.depth > limits.DEEPEST_ATTACHMENT:
            raise UnreadableError(f"it lies within more than {limits.DEEPEST_ATTACHMENT} other files")
        return _read_as(identify_file(content, name), content, document)
    except UnreadableError as cause:
        document.forget_since(*counts)
        document.left_out = left_out
        if document.restores:
            return lambda: content
        document.left_out[(what or f'attachment "{name}"') + f" ({cause})"] += 1
        return None
    finally:
        document.depth -= 1


def _read_as(kind: str, content: bytes, document: Document) -> Save:
    module, function = ADAPTERS[kind].function.rsplit(".", 1)
    read = getattr(import_module(f"macgraph.documents.{module}"), function)
    try:
        save: Save = read(content, document)
    except (UnreadableError, MemoryError):
        raise
    except InputError as error:
        raise UnreadableError(str(error).rstrip(".")) from None
    except RecursionError:
        raise UnreadableError("it is nested too deeply") from None
    except Exception as error:  # parsers of other people's files raise all sorts, with quotations in them
        raise UnreadableError(f"it is damaged, or is not {kind} ({type(error).__name__}); save it again") from None
    return save
