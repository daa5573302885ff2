"""Only the labels that the user calls private."""

from dataclasses import replace
from difflib import get_close_matches

from macgraph.documents.records import keys
from macgraph.documents.records.record import ReadContext
from macgraph.state.errors import InputError
from macgraph.state.example import Example


def select_labels(examples: list[Example], reading: ReadContext) -> list[Example]:
    """A span of another label is no longer private. A text of another class is left out."""
    only, ignored = reading.file.label_lists
    if only is None and not ignored:
        return examples
    present = {span.label for e in examples for span in e.spans} | {e.label for e in examples if e.label}
    folded = {label.casefold() for label in present}
    for name in (name for name in (*(only or ()), *ignored) if name.casefold() not in folded):
        # A file may lack a rare label, but a slip of the pen would leave a whole kind unmarked.
        if get_close_matches(
            name.casefold(), folded - {each.casefold() for each in (*(only or ()), *ignored)}, cutoff=0.65
        ):
            raise InputError(f'{reading.name} has no label "{name}"; it has {keys.format_keys(sorted(present))}.')
        reading.note("named label(s) are not in this file", f'"{name}"')
    wanted = (folded if only is None else set(map(str.casefold, only))) - set(map(str.casefold, ignored))
    if only is not None and present and not wanted & folded:
        raise InputError(f"{reading.name} has none of those labels; it has {keys.format_keys(sorted(present))}.")
    selected = []
    for example in examples:
        spans = tuple(span for span in example.spans if span.label.casefold() in wanted)
        reading.note(
            "span(s) have other labels, and are not private", f"id {example.id}", len(example.spans) - len(spans)
        )
        if example.label and example.label.casefold() not in wanted:
            reading.note("record(s) are of other classes and were left out", f"id {example.id}")
        else:
            selected.append(replace(example, spans=spans))
    return selected
