"""PUPA: user queries, with their private phrases joined by two bars."""

from collections.abc import Iterator

from macgraph.documents.records.record import ReadContext, Record, read_name
from macgraph.labels.layout import Layout


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    for record in records:
        text, units = reading.text_in(record, "user_query"), read_name(record.fields.get("pii_units"))
        phrases = units.split("||") if units else []
        yield record.with_fields(text=text, spans=phrases, document=record.fields.get("conversation_hash"))


LAYOUT = Layout(
    "pupa",
    lambda fields: "user_query" in fields and "pii_units" in fields,
    _to_native,
    answer_keys=("pii_units",),
)
