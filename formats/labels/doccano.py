"""doccano's JSON Lines: spans as [start, end, type] or as entities, or a list of classes."""

from collections.abc import Iterator

from macgraph.formats.files.records import Fields, Layout, ReadContext, Record, count_of, fold_keys

_ANSWER_KEYS = ("entities", "label", "labels", "cats")


def _fits(fields: Fields) -> bool:
    if any(key in fields for key in ("spans", "calls", "output")) or not ("text" in fields or "data" in fields):
        return False
    lists = [given for key in _ANSWER_KEYS if isinstance(given := fields.get(key), list)]
    return any("start" not in fold_keys(given[0]) for given in lists if given)


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    for record in records:
        fields = record.fields
        reading.note("relation(s) were left out", record, count_of(fields.get("relations")))
        answers = {"label" if key == "cats" else key: fields[key] for key in _ANSWER_KEYS if key in fields}
        yield record.with_fields(text=reading.text_in(record, "text" if "text" in fields else "data"), **answers)


LAYOUT = Layout("doccano", _fits, _to_native)
