"""The records of a job with their answers added."""

import os
from collections.abc import Iterator
from functools import partial

from macgraph.documents.outputs import TABLES, OutputRecord, build_output
from macgraph.documents.records.record import fold_keys, is_blank, normalise_key
from macgraph.documents.sources import Source
from macgraph.documents.view import BREAK
from macgraph.engine.engine import Engine
from macgraph.jobs.entries import Entries, Entry
from macgraph.labels.texts import open_texts
from macgraph.state.example import ANSWER_FIELDS, Example, Json


class AnsweredRecords(Entries):
    def __init__(self, source: Source, out: str | os.PathLike[str], engine: Engine) -> None:
        self._source, self._present, task = open_texts(source), engine.task.present, engine.stored.task
        super().__init__(self._source.reading, build_output(out, self._source.records, self._source.reading))
        self._adds_ids = self._source.records.columns is None or self.output.form not in TABLES
        self._field = ANSWER_FIELDS[task] + "_predicted" * (ANSWER_FIELDS[task] in self._source.text_keys)
        self._classes = engine.stored.labels if task == "label" else None
        self._names_fields = task == "spans" and len(self._source.text_keys) > 1

    def __iter__(self) -> Iterator[Entry]:
        return (Entry(example, partial(self._add_answer, example)) for example in self._source)

    def _add_answer(self, example: Example, answer: Json) -> OutputRecord:
        answer, place = self._present(example.text, answer), f"id {example.id}"
        if self._classes and answer not in self._classes:
            self.reading.note(
                "answer(s) are not among the classes of these rules, and were written as they came", place
            )
        # The id by which a withheld record would be listed.
        needs_id = self._adds_ids and "id" not in map(normalise_key, example.source)
        record: dict[str, Json] = {"id": example.id} if needs_id else {}
        for key, value in example.source.items():
            if normalise_key(key) != self._field:
                record[key] = value
            elif not is_blank(value):
                self.reading.note(f'record(s) had "{key}" replaced by the answer', place)
        record[self._field] = list(self._split_by_field(example, answer)) if self._names_fields else answer
        return OutputRecord(record)

    def _split_by_field(self, example: Example, spans: list[Json]) -> Iterator[Json]:
        """Map spans in the joined text of several columns back to each column's own offsets."""
        fields, spelled, offset = fold_keys(example.source), {normalise_key(key): key for key in example.source}, 0
        for key in self._source.text_keys:
            text = str(fields[key])
            for span in spans:
                start, end = max(0, span["start"] - offset), min(len(text), span["end"] - offset)
                if start < end:
                    yield span | {"field": spelled[key], "start": start, "end": end, "text": text[start:end]}
            offset += len(text) + len(BREAK)
