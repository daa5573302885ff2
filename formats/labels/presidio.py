"""The data sets of Presidio's evaluation tools."""

from collections.abc import Iterator

from macgraph.formats.files.records import Layout, Reading, Record, name_in


def _to_native(records: list[Record], reading: Reading) -> Iterator[Record]:
    for record in records:
        # Texts from one template are near copies, and must stay on one side of a split.
        template = name_in(record.fields.get("template_id"))
        document = {"document": f"template-{template}"} if template else {}
        yield record.with_fields(
            text=reading.text_in(record, "full_text"), spans=record.fields.get("spans"), **document
        )


LAYOUT = Layout(
    "presidio",
    lambda fields: "full_text" in fields and "spans" in fields and "text" not in fields,
    _to_native,
    answer_keys=("spans",),
    quoting_keys=("masked", "tokens"),
)
