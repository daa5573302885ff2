"""The tools whose records are converted to native ones."""

from macgraph.documents.records.record import ReadContext, Record, normalise_key
from macgraph.labels import (
    bfcl,
    dataturks,
    doccano,
    label_studio,
    label_studio_flat,
    openai_chat,
    presidio,
    prodigy,
    pupa,
    spacy,
    tab,
    token_tags,
)
from macgraph.labels.layout import Layout

NATIVE = "native"
# The first that fits is taken, so the ones with the most telling keys come first.
LAYOUTS = {
    module.LAYOUT.name: module.LAYOUT
    for module in (
        *(label_studio, label_studio_flat, bfcl, openai_chat, tab, pupa, presidio, prodigy),
        *(token_tags, spacy, dataturks, doccano),
    )
}


def detect_layout(records: list[Record], reading: ReadContext) -> Layout | None:
    """The tool's layout that the records fit; None if they are native, or the user names other keys."""
    if reading.file.format == NATIVE:
        return None
    fitting = (layout for layout in LAYOUTS.values() if any(layout.fits(record.fields) for record in records[:200]))
    layout = LAYOUTS.get(reading.file.format or "") or next(fitting, None)
    if layout and layout.nested_text:
        # The user may mean a text beside the nested one, which the tool's reader would pass over.
        key = normalise_key(reading.text_column or layout.nested_text[0])
        is_beside = key != layout.nested_text[0] and any(isinstance(each.fields.get(key), str) for each in records)
        return None if is_beside and reading.file.format not in LAYOUTS else layout
    if layout and reading.labelled and reading.file.answer_column and not layout.takes_any_answer:
        return layout if normalise_key(reading.file.answer_column) in layout.answer_keys else None
    return layout
