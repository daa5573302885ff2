"""The records of a job as documents for the rules, and back again, rewritten."""

import mimetypes
from collections import Counter, deque
from collections.abc import Iterator
from pathlib import PurePosixPath

from macgraph.documents import limits
from macgraph.documents.document import Document
from macgraph.documents.opaque import explain_unreadable, find_blobs
from macgraph.documents.outputs import TABLES, TEXTS, Output, OutputRecord
from macgraph.documents.records import keys
from macgraph.documents.records.fields import Fields, RecordDocument
from macgraph.documents.records.json_files import parse_nested
from macgraph.documents.records.record import Record, normalise_key, replace_surrogates
from macgraph.documents.registry import ADAPTERS
from macgraph.documents.view import BREAK
from macgraph.engine.record_marks import group_marks, rewrite_segments
from macgraph.engine.redacted_files import rewrite_file
from macgraph.engine.rewriters import Redaction, Rewriter
from macgraph.engine.treatments.rewriting import Mark, redact_text
from macgraph.labels.marks import are_marks
from macgraph.labels.native import names_of
from macgraph.labels.texts import Documents
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json

# Annotations quote the text in pieces, and their offsets would no longer hold.
ANNOTATION_FIELDS = frozenset({"spans", "tokens", "entities", "ents", "annotations", "predictions"})

_LEFT_OUT = '"{key}" can quote the text, and was left out of {n} record(s); --keep keeps it as it is.'
_BLOBS = "{n} file(s) in Base64 cannot be read, and were replaced."


class RedactedRecords:
    """Redacts records: `examples` yields the texts to read, and `written` takes their answers in order."""

    def __init__(self, source: Documents, output: Output, rewriter: Rewriter, kept: Fields) -> None:
        self._source, self._rewriter, self._kept = source, rewriter, kept
        self._redacts = isinstance(rewriter, Redaction)
        self._left_out = ANNOTATION_FIELDS | source.quoting_keys
        self._suspect = self._left_out | {*keys.ANSWER["label"]}
        self._has_header = source.columns is not None and output.form in TABLES
        self._adds_ids = not self._has_header and output.form not in ("object", "chat")
        self._writes_text, self._names_files = output.form in TEXTS, source.format in TEXTS
        self._writes_no_name = self._names_files and output.form in ("text", "file")
        self._writes_files = output.form in ("folder", "file")
        self._pending: deque[tuple[RecordDocument, list[Mark], Document | None]] = deque()
        self._warning_counts: Counter[tuple[str, str]] = Counter()  # by warning and field
        self.unread: list[dict[str, str]] = []
        self.left_out: list[dict[str, Json]] = []

    def examples(self) -> Iterator[Example]:
        for record in self._source.records:
            name, origin = names_of(record)
            document = RecordDocument(self._select_fields(record), self._kept, self._source.text_keys)
            text = replace_surrogates(document.text)
            if self._redacts and (
                problem := explain_unreadable(text, bool(record.document)) or _explain_too_long(text)
            ):
                if self._source.format == "text":
                    raise InputError(f"{record.file} cannot be redacted: {problem}.")
                self.unread.append({"id": name, "cause": problem})
                continue
            blobs: list[Mark] = [(start, end, "") for start, end in find_blobs(text) if self._redacts]
            if blobs:
                self._warning_counts[_BLOBS, ""] += len(blobs)
                text = redact_text(text, blobs, lambda blob, _: " " * len(blob))
            self._pending.append((document, blobs, record.document))
            yield Example(
                name, text, (), origin, cells=record.document.cells if record.document and self._writes_files else ()
            )
        self.unread += self._source.unread

    def skip(self) -> None:
        self._pending.popleft()

    def written(self, example: Example, answer: Json) -> OutputRecord:
        """Raises WithheldError."""
        document, blobs, file = self._pending.popleft()
        by_segment = group_marks(document, (*self._rewriter.list_marks(example.text, answer), *blobs))
        content = None
        if file and self._writes_files:
            is_read = bool(file.text) and not self._kept.include(".text")
            content = rewrite_file(file, by_segment.pop(0, []) if is_read else [], self._rewriter)
        if file and file.left_out:
            self.left_out.append({"id": example.id, "parts": file.list_left_out()})
        changed = rewrite_segments(document, by_segment, self._rewriter)
        renamed = document.renamed(changed)
        header = {key: renamed.pop(key) for key in [*renamed] if key in document.record} if self._has_header else {}
        record = document.rewritten(changed, renamed)
        written = self._build_output(example, record, header)
        return written if content is None else written._replace(content=content)

    def warnings(self) -> list[str]:
        unmet = [f'No record has a field "{name}" to keep.' for name in self._kept.never_met()]
        return [warning.format(key=key, n=n) for (warning, key), n in self._warning_counts.items()] + unmet

    def _select_fields(self, record: Record) -> dict[str, Json]:
        if self._names_files:
            return self._file_fields(record)
        if not self._redacts or self._suspect.isdisjoint(record.fields):
            return record.source
        left_out = [key for key, value in record.source.items() if self._is_annotation(key, value, record)]
        self._warning_counts.update((_LEFT_OUT, key) for key in left_out)
        return {key: value for key, value in record.source.items() if key not in left_out}

    def _file_fields(self, record: Record) -> dict[str, Json]:
        """A file's fields: its text, and the parts of its path without the suffix, which must be kept."""
        path = PurePosixPath(record.source["id"])
        stem = path.name.removesuffix(_known_suffix(path.name))
        text = record.document.text if record.document and self._writes_files else record.source["text"]
        return {"id": [] if self._writes_no_name else [*path.parent.parts, stem], "text": text}

    def _is_annotation(self, key: str, value: Json, record: Record) -> bool:
        name = normalise_key(key)
        if name not in self._suspect or name in self._source.text_keys or self._kept.include(f".{name}"):
            return False
        if name in self._left_out:
            return isinstance(parse_nested(value, record.where), list | tuple | dict)
        return are_marks(value)

    def _build_output(self, example: Example, record: dict[str, Json], header: dict[str, str]) -> OutputRecord:
        ids = [key for key in record if key == "id" or normalise_key(key) == "id"]
        if self._names_files:
            *folders, stem = [part.replace("/", "_") for part in record["id"]] or [""]
            record["id"] = "/".join([*folders, stem + _known_suffix(example.id)])
        elif not ids and self._adds_ids:
            record = {"id": example.id} | record  # its number, by which a withheld record would be listed
        if not self._writes_text:
            return OutputRecord(example.id, "", "", record, header)
        texts = [record[key] for key in record if normalise_key(key) in self._source.text_keys]
        name = str(record[ids[0]]) if ids and record[ids[0]] not in (None, "") else example.id
        others = [value for key, value in record.items() if normalise_key(key) != "id"]
        return OutputRecord(example.id, name, BREAK.join(_iter_strings(texts or others)), record, header)


def _known_suffix(name: str) -> str:
    """The file name's suffix, if it is a known one: what follows the dot in tor.brenn is part of the name."""
    suffix = PurePosixPath(name).suffix
    is_read = any(suffix.lower() in adapter.suffixes for adapter in ADAPTERS.values())
    return suffix if is_read or suffix.lower() in mimetypes.types_map else ""


def _explain_too_long(text: str) -> str | None:
    longest = limits.LONGEST_TO_REDACT
    return f"it has over {longest:,} characters; split it" if len(text) > longest else None


def _iter_strings(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _iter_strings(inner)
    elif value is not None:
        yield str(value)
