"""One person's labels for a text that several have labelled."""

from macgraph.documents.records import keys
from macgraph.documents.records.record import ReadContext, Record
from macgraph.state.example import Json


def pick_annotator(annotations: list[tuple[str, Json]], record: Record, reading: ReadContext) -> Json:
    """The annotation of the person asked for, else the first. A union would be a policy that nobody follows."""
    wanted = reading.file.annotator
    found = [annotation for person, annotation in annotations if wanted in (None, person)]
    if not annotations:
        reading.note("record(s) have no submitted annotation and were left out", record)
    elif not found:
        people = keys.format_keys(person for person, _ in annotations)
        reading.note(f'record(s) were not labelled by "{wanted}" and were left out', f"{record.place}, by {people}")
    else:
        reading.note("further annotation(s) of a text were left out; see --annotator", record, len(annotations) - 1)
    return found[0] if found else None
