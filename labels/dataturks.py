"""Dataturks' JSON Lines, whose spans include their last character."""

from collections.abc import Iterator

from macgraph.documents.records.record import Fields, ReadContext, Record, fold_keys, require_objects
from macgraph.labels.layout import Layout


def _fits(fields: Fields) -> bool:
    given = fields.get("annotation")
    return "content" in fields and isinstance(given, list) and any("points" in fold_keys(each) for each in given)


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    for record in records:
        is_skipped = fold_keys(record.fields.get("metadata")).get("status") == "skipped"
        if is_skipped or record.fields.get("annotation") is None:
            reading.note("record(s) have no submitted annotation and were left out", record)
            continue
        spans = [
            point | {"label": entity.get("label"), "end": end + 1 if isinstance(end := point.get("end"), int) else None}
            for entity in require_objects(record.fields["annotation"], "annotation", record)
            for point in require_objects(entity.get("points"), "points", record)
        ]
        yield record.with_fields(text=reading.text_in(record, "content"), spans=spans)


LAYOUT = Layout("dataturks", _fits, _to_native, ("annotation",))
