"""The records of a job with their answers added."""

from collections import Counter
from collections.abc import Callable, Iterator

from macgraph.documents.outputs import TABLES, Output, OutputRecord
from macgraph.documents.records.record import fold_keys, is_blank, normalise_key
from macgraph.documents.view import BREAK
from macgraph.labels.texts import Documents
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.example import ANSWER_FIELDS, Example, Json

_REPLACED = '"{key}" was replaced by the answer in {n} record(s).'
_UNKNOWN_CLASS = "{n} answer(s) are not among the classes of these rules, and were written as they came."


class AnsweredRecords:
    """Turns each input record and its answer into an output record."""

    def __init__(
        self, source: Documents, output: Output, rules: ConstitutionFile, present: Callable[[str, Json], Json]
    ) -> None:
        self._source, self._present = source, present
        self._adds_ids = source.columns is None or output.form not in TABLES
        self._field = ANSWER_FIELDS[rules.task] + "_predicted" * (ANSWER_FIELDS[rules.task] in source.text_keys)
        self._classes = rules.labels if rules.task == "label" else None
        self._names_fields = rules.task == "spans" and len(source.text_keys) > 1
        self._warning_counts: Counter[tuple[str, str]] = Counter()  # by warning and field
        self.unread: list[dict[str, str]] = []
        self.left_out: list[dict[str, Json]] = []

    def examples(self) -> Iterator[Example]:
        return iter(self._source)

    def skip(self) -> None:
        pass

    def written(self, example: Example, answer: Json) -> OutputRecord:
        answer = self._present(example.text, answer)
        if self._classes and answer not in self._classes:
            self._warning_counts[_UNKNOWN_CLASS, ""] += 1
        # The id by which a withheld record would be listed.
        needs_id = self._adds_ids and "id" not in map(normalise_key, example.source)
        record: dict[str, Json] = {"id": example.id} if needs_id else {}
        for key, value in example.source.items():
            if normalise_key(key) != self._field:
                record[key] = value
            elif not is_blank(value):
                self._warning_counts[_REPLACED, key] += 1
        record[self._field] = list(self._split_by_field(example, answer)) if self._names_fields else answer
        return OutputRecord(example.id, example.id, example.text, record)

    def warnings(self) -> list[str]:
        return [warning.format(key=key, n=n) for (warning, key), n in self._warning_counts.items()]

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
