"""doccano's JSON Lines: spans as [start, end, type] or as entities, or a list of classes."""

from collections.abc import Iterator

from macgraph.documents.records.record import Fields, ReadContext, Record, count_of, fold_keys, require_objects
from macgraph.labels.annotators import pick_annotator
from macgraph.labels.layout import Layout

_ANSWER_KEYS = ("entities", "label", "labels", "cats")


def _fits(fields: Fields) -> bool:
    if any(key in fields for key in ("spans", "calls", "output")) or not ("text" in fields or "data" in fields):
        return False
    if _is_old(fields):
        return True
    lists = [given for key in _ANSWER_KEYS if isinstance(given := fields.get(key), list)]
    return any("start" not in fold_keys(given[0]) for given in lists if given)


def _is_old(fields: Fields) -> bool:
    """Older versions list everyone's annotations, with labels by number."""
    given = fields.get("annotations")
    return isinstance(given, list) and bool(given) and {"label", "user"} <= fold_keys(given[0]).keys()


def _read_old(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    for record in records:
        by_user: dict[str, list[Fields]] = {}
        for each in require_objects(record.fields.get("annotations") or [], "annotations", record):
            by_user.setdefault(str(each.get("user")), []).append(each)
        if own := pick_annotator(list(by_user.items()), record, reading):
            answer = {"spans": own} if "start_offset" in own[0] else {"label": [each.get("label") for each in own]}
            yield record.with_fields(text=reading.text_in(record, "text"), **answer)


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    if any(_is_old(record.fields) for record in records):
        yield from _read_old(records, reading)
        return
    for record in records:
        fields = record.fields
        reading.note("relation(s) were left out", record, count_of(fields.get("relations")))
        answers = {"label" if key == "cats" else key: fields[key] for key in _ANSWER_KEYS if key in fields}
        yield record.with_fields(text=reading.text_in(record, "text" if "text" in fields else "data"), **answers)


LAYOUT = Layout("doccano", _fits, _to_native)
