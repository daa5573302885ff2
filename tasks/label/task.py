"""Classification: one label for each text."""

import json
from collections.abc import Mapping, Sequence

from macgraph.state.example import Example, Json, Passage, fold
from macgraph.state.tries import Counts
from macgraph.tasks.protocol import ErrorPolicy, Match
from macgraph.tasks.whole_text import WholeTextTask, abbreviate, build_mistake, percent, percent_by_label
from macgraph.tasks.wording import read_wording

CONFUSIONS_REPORTED = 10
OFF_THE_LIST = "(not a label)"  # such an answer may quote its document, and figures are shared

_WANTED, _GIVEN, _RIGHT, _CONFUSED = "wanted:", "given:", "right:", "confused:"


class LabelTask(WholeTextTask):
    field = "label"
    errors = ErrorPolicy({"confusion": "Given the wrong label"})

    def __init__(self, labels: Sequence[str], metric: str | None, variant: str | None = None) -> None:
        self.labels = list(labels)
        self._by_folded = {fold(label): label for label in labels}
        self._is_macro = metric == "macro_f1"
        self.metric = "macro F1" if self._is_macro else "accuracy"
        self.wording: Mapping[str, str] = read_wording(__file__, variant, labels=self.labels)

    def schema(self, passage: Passage, capped: bool) -> Json:
        return self.schema_around({"type": "string", "enum": self.labels})

    def reply_tokens(self, passage: Passage) -> int:
        return 64 + max((len(label.encode()) for label in self.labels), default=0)

    def parse(self, reply: Json, passage: Passage, schema: Json) -> str:
        """Read the label. One that is not on the list counts as wrong: leaving it out would flatter the rules."""
        label = self.unwrapped(reply)
        if not isinstance(label, str | int) or label == "":
            raise ValueError('the reply has no "label"')
        return self.find_label(str(label)) or str(label)

    def find_label(self, written: str) -> str | None:
        return written if written in self.labels else self._by_folded.get(fold(written))

    def demonstrations(self, example: Example) -> list[tuple[str, str]]:
        return [(example.text, self.reply_of(example.label))]

    def match(self, example: Example, answer: Json, context_chars: int = 0) -> Match:
        wanted = example.label or ""
        given = answer if answer in self.labels or answer == wanted else OFF_THE_LIST
        counts = {"examples": 1, _WANTED + wanted: 1, _GIVEN + given: 1}
        if answer == wanted:
            return Match(counts | {"right": 1, _RIGHT + wanted: 1}, [])
        error = build_mistake("confusion", wanted, example, f"should be {wanted}, not {abbreviate(answer)}")
        return Match(counts | {_CONFUSED + json.dumps([wanted, given]): 1}, [error])

    def score(self, counts: Counts) -> float:
        return _macro_f1(counts) if self._is_macro else _accuracy(counts)

    def report(self, counts: Counts) -> dict[str, Json]:
        confusions = sorted(_with_prefix(_CONFUSED, counts).items(), key=lambda item: (-item[1], item[0]))
        return {
            "accuracy": round(_accuracy(counts), 1),
            "macro_f1": round(_macro_f1(counts), 1),
            "recall_by_label": percent_by_label(counts, _RIGHT, _WANTED),
            "confusions": [
                dict(zip(("label", "taken_for"), json.loads(pair), strict=True), count=count)
                for pair, count in confusions[:CONFUSIONS_REPORTED]
            ],
        }


def _with_prefix(prefix: str, counts: Counts) -> Counts:
    return {key.removeprefix(prefix): count for key, count in counts.items() if key.startswith(prefix) and count}


def _accuracy(counts: Counts) -> float:
    return percent(counts.get("right", 0), counts.get("examples", 0))


def _macro_f1(counts: Counts) -> float:
    """The mean F1 over the labels that the examples have."""
    each = [
        percent(2 * counts.get(_RIGHT + label, 0), wanted + counts.get(_GIVEN + label, 0))
        for label, wanted in _with_prefix(_WANTED, counts).items()
    ]
    return sum(each) / max(1, len(each))
