"""Prodigy's db-out: spans, choices, or yes and no to a label."""

from collections.abc import Iterator

from macgraph.documents.records.record import Fields, ReadContext, Record, count_of, normalise_key, read_name
from macgraph.labels.layout import Layout


def _fits(fields: Fields) -> bool:
    is_decided = normalise_key(fields.get("answer")) in ("accept", "reject", "ignore")
    return "_input_hash" in fields or (is_decided and any(key in fields for key in ("spans", "label", "accept")))


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    has_spans = any(record.fields.get("spans") for record in records)
    has_classes = any("label" in record.fields or "accept" in record.fields for record in records)
    wants_spans = reading.task == "spans" if reading.task else has_spans or not has_classes
    # When every record asks about the same label, the class is the person's yes or no.
    asked = {read_name(record.fields.get("label")) for record in records}
    is_yes_or_no = not wants_spans and len(asked) == 1 and None not in asked
    for record in records:
        fields, answer = record.fields, normalise_key(record.fields.get("answer", "accept"))
        text = reading.text_in(record, "text")
        if is_yes_or_no and answer in ("accept", "reject"):
            yield record.with_fields(text=text, label=answer)
        elif answer != "accept":
            reading.note(f'record(s) have the answer "{answer[:40]}" and were left out', record)
        elif wants_spans:
            reading.note("relation(s) were left out", record, count_of(fields.get("relations")))
            yield record.with_fields(text=text, spans=fields.get("spans") or [])
        else:
            yield record.with_fields(text=text, label=fields.get("accept", fields.get("label")))


LAYOUT = Layout("prodigy", _fits, _to_native, ("spans",))
