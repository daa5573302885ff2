"""Label Studio's CSV, TSV and JSON-MIN exports: a row for each annotation, and one for each task that has none."""

from collections.abc import Iterator

from macgraph.documents.records import keys
from macgraph.documents.records.json_files import parse_nested
from macgraph.documents.records.record import Fields, ReadContext, Record, fold_keys, is_blank, read_name
from macgraph.labels.annotators import pick_annotator
from macgraph.labels.label_studio import check_not_links
from macgraph.labels.layout import Layout
from macgraph.labels.marks import are_marks
from macgraph.labels.task_detection import list_values
from macgraph.state.errors import InputError

_OWN = frozenset({"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", ""})


def _fits(fields: Fields) -> bool:
    # Its spans have a list of labels. That tells an export from which the other columns were cut.
    given = parse_nested(fields.get("label"), "a record")
    has_own_spans = are_marks(given) and isinstance(fold_keys(given[0]).get("labels"), list)
    return (has_own_spans or ("annotation_id" in fields and "annotator" in fields)) and "data" not in fields


def _to_native(records: list[Record], reading: ReadContext) -> Iterator[Record]:
    text_key = keys.find_text_key(records, reading)
    check_not_links([(record, record.fields.get(text_key)) for record in records])
    key, holds_spans = _find_answer(records, text_key, reading)
    proof = "annotation_id" if "annotation_id" in keys.list_keys(records) else key  # that a row was annotated
    tasks: dict[str, list[Record]] = {}
    for record in records:
        tasks.setdefault(read_name(record.fields.get("id")) or record.place, []).append(record)
    for rows in tasks.values():
        done = [row.fields for row in rows if not is_blank(row.fields.get(proof))]
        chosen = pick_annotator([(str(read_name(each.get("annotator"))), each) for each in done], rows[0], reading)
        if chosen is None:
            continue
        given = parse_nested(chosen.get(key), rows[0].where)
        given = given.get("choices", given) if isinstance(given, dict) else given
        answer = "spans" if holds_spans else "output" if reading.task == "text" else "label"
        yield rows[0].with_fields(
            text=chosen.get(text_key), **{answer: [] if holds_spans and is_blank(given) else given}
        )


def _find_answer(records: list[Record], text_key: str, reading: ReadContext) -> tuple[str, bool]:
    others = sorted(keys.list_keys(records) - _OWN - {text_key})
    if named := reading.file.answer_column:
        others = [keys.find_named_key(named, "--answer-column", records)]
    marked = [key for key in others if any(map(are_marks, list_values(records, key)))]
    wants_spans = reading.task == "spans" if reading.task else bool(marked)
    usual = [key for key in others if key in keys.KNOWN and key not in (*keys.NAMES, *keys.TEXT)]
    found = marked if wants_spans and marked else usual or others
    if len(found) > 1:
        raise InputError(
            f"{reading.name}: the labels could be in any of {keys.format_keys(found)}; name one with --answer-column."
        )
    return found[0] if found else "label", wants_spans or not found


LAYOUT = Layout("label-studio-flat", _fits, _to_native, takes_any_answer=True)
