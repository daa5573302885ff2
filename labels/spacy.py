"""spaCy's three forms: `Doc.to_json`, pairs of a text and its annotations, and a DocBin file."""

import io
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from macgraph.documents import limits
from macgraph.documents.records import json_files
from macgraph.documents.records.record import Fields, ReadContext, Record, Records
from macgraph.labels.layout import Layout
from macgraph.state.errors import InputError

SUFFIX = ".spacy"


def _fits(fields: Fields) -> bool:
    has_groups = any(isinstance(fields.get(key), Mapping) for key in ("spans", "cats"))
    return "text" in fields and (has_groups or isinstance(fields.get("ents"), list))


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    has_spans = any(each.fields.get(key) for each in records for key in ("ents", "entities", "spans"))
    has_classes = any(each.fields.get("cats") for each in records)
    wants_classes = reading.task == "label" if reading.task else has_classes and not has_spans
    for record in records:
        fields, text = record.fields, reading.text_in(record, "text")
        groups = fields["spans"].values() if isinstance(fields.get("spans"), Mapping) else None
        entities = fields.get("ents", fields.get("entities"))
        if wants_classes:
            classes = [name for name, score in (fields.get("cats") or {}).items() if score >= 0.5]
            yield record.with_fields(text=text, label=classes)
        elif entities is None and groups is None:
            reading.note("document(s) were never annotated and were left out", record)
        else:
            yield record.with_fields(text=text, spans=list(chain(entities or (), *groups or ())))


def read_doc_bin(file: "io.BufferedReader[Any]", reading: ReadContext) -> Records:
    with file:
        content = file.read(limits.LARGEST_FILE)
    try:
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    except ImportError:
        raise InputError(f"{reading.name} needs spaCy to be read; install it with `pip install spacy`.") from None
    try:
        documents = [doc.to_json() for doc in DocBin().from_bytes(content).get_docs(Vocab())]
    except Exception as error:  # zlib's, msgpack's or spaCy's own
        raise InputError(f"{reading.name} is not a spaCy DocBin ({type(error).__name__}); export it again.") from None
    records = [{key: value for key, value in each.items() if key != "tokens"} for each in documents]
    return json_files.listed("json", records, reading.name)


LAYOUT = Layout("spacy", _fits, _to_native, ("ents", "spans"))
