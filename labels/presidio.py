"""The data sets of Presidio's evaluation tools."""

from collections.abc import Iterator

from macgraph.documents.records.record import ReadContext, Record, read_name
from macgraph.labels.layout import Layout


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    for record in records:
        # Texts from one template are near copies, and must stay on one side of a split.
        template = read_name(record.fields.get("template_id"))
        document = {"document": f"template-{template}"} if template else {}
        text = reading.text_in(record, "full_text")
        yield record.with_fields(text=text, spans=record.fields.get("spans"), **document)


LAYOUT = Layout(
    "presidio",
    lambda fields: "full_text" in fields and "spans" in fields and "text" not in fields,
    _to_native,
    answer_keys=("spans",),
)
