"""The records of a job as documents for the rules, and back again with stand-ins."""

import mimetypes
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from macgraph.formats.documents.inputs import Documents
from macgraph.formats.documents.opaque import explain_unreadable, find_blobs
from macgraph.formats.documents.outputs import TABLES, TEXTS, Output, OutputRecord
from macgraph.formats.documents.records import Fields, RecordDocument
from macgraph.formats.documents.view import BREAK
from macgraph.formats.files import keys, limits
from macgraph.formats.files.json_files import parse_nested
from macgraph.formats.files.records import Record, normalise_key, replace_surrogates
from macgraph.formats.files.text_files import SUFFIXES
from macgraph.formats.labels.marks import are_marks
from macgraph.formats.labels.native import names_of
from macgraph.redaction.rewriting import Mark, redact_text
from macgraph.redaction.stand_ins import StandIn
from macgraph.rules.everyday_words import is_everyday, is_never_a_name
from macgraph.rules.pattern.tokens import TITLES
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json

# Annotations quote the text in pieces, and their offsets would no longer hold.
ANNOTATION_FIELDS = frozenset({"spans", "tokens", "entities", "annotations", "predictions"})

_LEFT_OUT = '"{key}" can quote the text, and was left out of {n} record(s); --keep keeps it as it is.'
_BLOBS = "{n} file(s) in Base64 cannot be read, and were replaced."
_WORD = re.compile(r"[^\W_]+")


class RedactedRecords:
    """Redacts records: `examples` yields the texts to read, and `written` takes their answers in order."""

    def __init__(self, source: Documents, output: Output, stand_in: StandIn, keep: Sequence[str]) -> None:
        self._source, self._stand_in, self._kept = source, stand_in, Fields(keep)
        self._left_out = ANNOTATION_FIELDS | source.quoting_keys
        self._suspect = self._left_out | {*keys.ANSWER["label"]}
        self._has_header = source.columns is not None and output.form in TABLES
        self._adds_ids = not self._has_header and output.form not in ("object", "chat")
        self._writes_text, self._names_files = output.form in TEXTS, source.format in TEXTS
        self._writes_no_name = self._names_files and output.form == "text"
        self._pending: deque[tuple[RecordDocument, list[Mark]]] = deque()
        self._warning_counts: Counter[tuple[str, str]] = Counter()  # by warning and field
        self.unread: list[dict[str, str]] = []

    def examples(self) -> Iterator[Example]:
        for record in self._source.records:
            name, origin = names_of(record)
            document = RecordDocument(self._select_fields(record), self._kept, self._source.text_keys)
            text = replace_surrogates(document.text)
            if problem := explain_unreadable(text) or _explain_too_long(text):
                if self._source.format == "text":
                    raise InputError(f"{record.file} cannot be redacted: {problem}.")
                self.unread.append({"id": name, "cause": problem})
                continue
            blobs: list[Mark] = [(start, end, "") for start, end in find_blobs(text)]
            if blobs:
                self._warning_counts[_BLOBS, ""] += len(blobs)
                text = redact_text(text, blobs, lambda blob, _: " " * len(blob))
            self._pending.append((document, blobs))
            yield Example(name, text, (), origin)
        self.unread += [{"id": name, "cause": "it is not a .txt, .text or .md file"} for name in self._source.skipped]

    def skip(self) -> None:
        self._pending.popleft()

    def written(self, example: Example, answer: Json) -> OutputRecord:
        document, blobs = self._pending.popleft()
        labels = answer.get("labels") or [""] * len(answer["spans"])
        by_segment: dict[int, list[Mark]] = {}
        for (start, end), label in (*zip(answer["spans"], labels, strict=True), *((blob[:2], "") for blob in blobs)):
            for number, place in document.segments_in(start, end):
                by_segment.setdefault(number, []).append((*place, label or ""))
        changed = {
            number: redact_text(document.segment(number), marks, self._stand_in)
            for number, marks in by_segment.items()
            if not (document.is_key(number) and _is_field_name(document.segment(number), example.text))
        }
        renamed = document.renamed(changed)
        header = {key: renamed.pop(key) for key in [*renamed] if key in document.record} if self._has_header else {}
        record = document.rewritten(changed, renamed)
        return self._build_output(example, record, header)

    def warnings(self) -> list[str]:
        unmet = [f'No record has a field "{name}" to keep.' for name in self._kept.never_met()]
        return [warning.format(key=key, n=n) for (warning, key), n in self._warning_counts.items()] + unmet

    def _select_fields(self, record: Record) -> dict[str, Json]:
        if self._names_files:
            return self._file_fields(record.source)
        if self._suspect.isdisjoint(record.fields):
            return record.source
        left_out = [key for key, value in record.source.items() if self._is_annotation(key, value, record)]
        self._warning_counts.update((_LEFT_OUT, key) for key in left_out)
        return {key: value for key, value in record.source.items() if key not in left_out}

    def _file_fields(self, source: dict[str, Json]) -> dict[str, Json]:
        """A file's fields: its text, and the parts of its path without the suffix, which must be kept."""
        path = PurePosixPath(source["id"])
        stem = path.name.removesuffix(_known_suffix(path.name))
        return {"id": [] if self._writes_no_name else [*path.parent.parts, stem], "text": source["text"]}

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
    return suffix if suffix.lower() in (*SUFFIXES, ".log", *mimetypes.types_map) else ""


def _explain_too_long(text: str) -> str | None:
    longest = limits.LONGEST_TO_REDACT
    return f"it has over {longest:,} characters; split it" if len(text) > longest else None


def _is_field_name(key: str, text: str) -> bool:
    """Whether a key is an ordinary field name, such as "first_name", which must survive a broad rule."""
    words = _WORD.findall(key)
    is_plain = bool(words) and all(map(is_everyday, words)) and words[0].lower() not in TITLES
    is_a_name_in_the_text = len(words) > 1 and " ".join(words).title() in text  # mark_green, beside Mark Green
    return is_plain and ((key.islower() and not is_a_name_in_the_text) or is_never_a_name(words[-1]))


def _iter_strings(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _iter_strings(inner)
    elif value is not None:
        yield str(value)
