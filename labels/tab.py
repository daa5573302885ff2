"""The Text Anonymization Benchmark: its own files, SPIA's copy, and a file of texts paired with one of entities."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from macgraph.documents.records import json_files, keys
from macgraph.documents.records.record import (
    Fields,
    ReadContext,
    Record,
    Records,
    fold_keys,
    normalise_key,
    require_objects,
)
from macgraph.documents.text_stream import TextStream
from macgraph.labels.annotators import pick_annotator
from macgraph.labels.layout import Layout
from macgraph.state.errors import InputError
from macgraph.store.files import open_bytes


def _fits(fields: Fields) -> bool:
    annotations, entities = fields.get("annotations"), fields.get("entities")
    if isinstance(annotations, Mapping):
        return any("entity_mentions" in fold_keys(annotation) for annotation in annotations.values())
    return isinstance(entities, list) and any("identifier_type" in fold_keys(entity) for entity in entities[:1])


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    for record in records:
        provenance = fold_keys(fold_keys(record.fields.get("metadata")).get("provenance"))
        name = record.fields.get("id") or record.fields.get("doc_id") or provenance.get("doc_id")
        record = record._replace(fields=record.fields | {"id": name})
        if (mentions := _read_mentions(record, reading)) is not None:
            kinds = [normalise_key(mention.get("identifier_type")) for mention in mentions]
            private = [mention for mention, kind in zip(mentions, kinds, strict=True) if kind != "no_mask"]
            undecided = sum(kind not in ("direct", "quasi", "no_mask") for kind in kinds)
            reading.note("mention(s) are not DIRECT, QUASI or NO_MASK, and count as private", record, undecided)
            reading.note("NO_MASK mention(s) are not private and were left out", record, len(mentions) - len(private))
            yield record.with_fields(text=reading.text_in(record, "text"), spans=private)


def _read_mentions(record: Record, reading: ReadContext) -> list[Fields] | None:
    annotations = record.fields.get("annotations")
    if not isinstance(annotations, Mapping):
        return require_objects(record.fields.get("entities"), "entities", record)
    chosen = pick_annotator([(str(person), fold_keys(given)) for person, given in annotations.items()], record, reading)
    return None if chosen is None else require_objects(chosen.get("entity_mentions"), "entity_mentions", record)


def list_entity_mentions(source: Fields) -> dict[tuple[int, int], tuple[str, str]]:
    """By their offsets, the entity of each mention in a record as TAB has it, and whether it is direct or quasi."""
    fields = fold_keys(source)
    if not _fits(fields):
        return {}
    annotations = fields["annotations"].values() if isinstance(fields.get("annotations"), Mapping) else ()
    lists = [fold_keys(each).get("entity_mentions") or () for each in annotations] or [fields["entities"]]
    mentions = (fold_keys(mention) for own in reversed(lists) for mention in own)
    return {
        (each["start_offset"], each["end_offset"]): (str(each["entity_id"]), normalise_key(each.get("identifier_type")))
        for each in mentions
        if {"start_offset", "end_offset", "entity_id"} <= each.keys()
    }


def pair_with_annotations(records: Records, reading: ReadContext) -> Records:
    """{id: text} in one file and {id: [[start, end, type]]} in another become records. Others stay as they are."""
    first = list(islice(records.stream, 2))
    given = first[0].source if len(first) == 1 and records.format in ("json", "jsonl", "object") else {}
    is_texts = _holds_only(str, given)
    if (is_texts or _holds_only(list, given)) and not keys.KNOWN & set(first[0].fields) and not reading.text_column:
        partners = _find_partners(Path(reading.file), given, list if is_texts else str, reading)
        if is_texts and not reading.labelled and (partners or reading.file.format == "tab"):
            return json_files.listed("json", [{"id": key, "text": text} for key, text in given.items()], reading.name)
        if len(partners) > 1:
            raise InputError(
                f"{reading.name} pairs with each of {keys.format_keys(partners)}; leave only one beside it."
            )
        for name, other in partners.items():
            texts, spans = (given, other) if is_texts else (other, given)
            reading.note("text(s) have no entry for entities and were left out", name, len(texts.keys() - spans))
            reading.note("document(s) have entity types but no masking decision, so all count", name, len(spans))
            joined = [{"id": key, "text": texts[key], "spans": spans[key]} for key in spans]
            return json_files.listed("tab" if reading.labelled else "json", joined, reading.name)
    return replace(records, stream=chain(first, records.stream))


def _holds_only(kind: type, given: Fields) -> bool:
    return bool(given) and all(isinstance(value, kind) for value in given.values())


def _find_partners(path: Path, given: Fields, kind: type, reading: ReadContext) -> dict[str, Fields]:
    """The JSON files beside this one that hold the other half for the same ids."""
    start = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*' + ('"' if kind is str else r"\[\s*[\[\]]"))
    found = {}
    for file in sorted(path.parent.glob("*.json")) if path.is_file() else ():
        try:
            text = TextStream(open_bytes(file), str(file), reading.file.encoding)
            other = next(json_files.read_json_records(text).stream).source if start.match(text.head) else {}
        except InputError:
            continue  # a broken neighbour is not this file's fault
        if _holds_only(kind, other) and (given.keys() <= other.keys() if kind is str else other.keys() <= given.keys()):
            found[file.name] = other
    return found


LAYOUT = Layout("tab", _fits, _to_native, ("annotations", "entities"))
