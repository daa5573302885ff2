"""What two constitutions answer differently on the same documents."""

from collections.abc import Iterator
from itertools import islice

from macgraph.documents.sources import Source
from macgraph.engine.engine import BLOCK_WITHOUT_MODEL, Engine
from macgraph.labels.texts import open_texts
from macgraph.state.errors import InputError, ModelError
from macgraph.state.example import Json


def list_differences(old: Engine, new: Engine, documents: Source) -> Iterator[dict[str, Json]]:
    """For each document that differs, its `id` and the spans, or the whole answer, that only `old` or `new` gives."""
    if old.stored.task != new.stored.task:
        raise InputError("These rules are for two different tasks, so their answers cannot be compared.")
    examples = iter(open_texts(documents))
    while block := list(islice(examples, BLOCK_WITHOUT_MODEL)):
        for example, (was, failure), (now, other) in zip(block, old.answer(block), new.answer(block), strict=True):
            if failure or other:
                raise ModelError(f"Text {example.id} got no answer: {failure or other}.")
            before, after = old.task.present(example.text, was), new.task.present(example.text, now)
            if old.stored.task == "spans":
                shared = {span.place for span in was["spans"]} & {span.place for span in now["spans"]}
                before, after = ([s for s in side if (s["start"], s["end"]) not in shared] for side in (before, after))
            if before != after:
                yield {"id": example.id, "old": before, "new": after}
