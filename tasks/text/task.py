"""A free answer, as text or as JSON, compared with the labelled one or judged by a user's complaint."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile

import regex

from macgraph.state.errors import InputError
from macgraph.state.example import Complaint, Example, Json, Passage, fold
from macgraph.state.tries import Counts
from macgraph.tasks.json_values import are_equal, iter_keys, iter_leaves, pair_up, type_of
from macgraph.tasks.protocol import MILLION, UNLABELLED, ErrorPolicy, Match
from macgraph.tasks.schema_references import hoist_definitions
from macgraph.tasks.whole_text import WholeTextTask, abbreviate, build_mistake, percent
from macgraph.tasks.wording import read_wording

_STRING = {"type": "string"}
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|-?\d+(?:[.,]\d+)*|[\p{L}\p{M}]+")


class TextTask(WholeTextTask):
    field = "output"
    errors = ErrorPolicy({"wrong": "Answered wrongly", "complaint": "Not what the user wanted"})
    judge: Callable[[str, Complaint, Json], bool | None] | None = None  # whether an answer meets a complaint

    def __init__(self, output_schema: Json, metric: str | None) -> None:
        self._output = output_schema or _STRING
        self._named = set(iter_keys(self._output))
        self.answers_in_json = self._output.get("type") != "string"
        self.metric = "exact" if metric == "exact" else "overlap"
        variant = None if self._output == _STRING else "with_schema"
        self.wording: Mapping[str, str] = read_wording(__file__, variant, schema=self._output)

    def schema(self, passage: Passage, capped: bool) -> Json:
        return self.schema_around(*hoist_definitions(self._output, "output"))

    def reply_tokens(self, passage: Passage) -> int:
        return 1024

    def parse(self, reply: Json, passage: Passage, schema: Json) -> Json:
        output = self.unwrapped(reply)
        if isinstance(output, str) and self.answers_in_json and self._output.keys() & {"type", "$ref"}:
            with suppress(ValueError, RecursionError):
                output = json.loads(output)
        if output is None:
            raise ValueError('the reply has no "output"')
        return output

    def demonstrations(self, example: Example) -> list[tuple[str, str]]:
        return [] if example.output is None else [(example.text, self.reply_of(example.output))]

    def match(self, example: Example, answer: Json, context_chars: int = 0) -> Match:
        if example.output is None:  # with no complaint either, only the user's own metric can judge it
            return self._match_complaint(example, example.complaint, answer) if example.complaint else Match({}, [])
        answer = _coerce_type(answer, example.output)
        is_exact = are_equal(answer, example.output)
        overlap = MILLION if is_exact else round(MILLION * _overlap(answer, example.output))
        counts = {"examples": 1, "exact": MILLION * is_exact, "overlap": overlap}
        if counts[self.metric] == MILLION:
            return Match(counts, [])
        explanation = f"answered {abbreviate(answer)}; should be {abbreviate(example.output)}"
        return Match(counts, [build_mistake("wrong", self._group(answer, example.output), example, explanation)])

    def _match_complaint(self, example: Example, complaint: Complaint, answer: Json) -> Match:
        is_repeated = are_equal(_coerce_type(answer, complaint["output"]), complaint["output"])
        is_met = False if is_repeated else self.judge(example.text, complaint, answer) if self.judge else None
        if is_met is None:
            return Match({"unjudged": 1}, [])
        errors = [] if is_met else [build_mistake("complaint", UNLABELLED, example, f"answered {abbreviate(answer)}")]
        return Match({"complaints": 1, "met": int(is_met)}, errors)

    def _group(self, answer: Json, wanted: Json) -> str:
        """The first field that is wrong. A rule's provenance names it, so keys that are data are cut off."""
        path = next((path for path, _, _ in _count_parts(wanted) - _count_parts(answer) if path), "")
        return ".".join(takewhile(self._named.__contains__, path.split("."))) or UNLABELLED

    def score(self, counts: Counts) -> float:
        points = counts.get(self.metric, 0) + MILLION * counts.get("met", 0)
        return percent(points, MILLION * (counts.get("examples", 0) + counts.get("complaints", 0)))

    def report(self, counts: Counts) -> dict[str, Json]:
        whole = MILLION * counts.get("examples", 0)
        figures = {name: round(percent(counts.get(name, 0), whole), 1) for name in ("overlap", "exact") if whole}
        if counts.get("complaints"):
            figures["complaints_met"] = round(percent(counts.get("met", 0), counts["complaints"]), 1)
        return figures | ({"unjudged": counts["unjudged"]} if counts.get("unjudged") else {})


def check_outputs(examples: Sequence[Example]) -> None:
    """The built-in metrics need an output or a complaint. Among such examples, a conversation may lack its reply."""
    unscored = [example for example in examples if example.output is None and not example.complaint]
    if bare := next((each for each in unscored if not each.turns or len(unscored) == len(examples)), None):
        raise InputError(
            f'Example {bare.id} has no "output"; give it one, name its key with --answer-column, '
            "or score with your own --metric."
        )


def _coerce_type(answer: Json, wanted: Json) -> Json:
    """Convert a whole answer between number and string to match the wanted one: 42 is "42"."""
    kinds = type_of(answer), type_of(wanted)
    if kinds == ("string", "number"):
        with suppress(ValueError):
            return float(answer) if isinstance(wanted, float) or "." in answer else int(answer)
    return json.dumps(answer) if kinds == ("number", "string") else answer


def _count_parts(value: Json) -> Counter[tuple[str, str, Json]]:
    """The words of a text, or the fields of any other value."""
    if isinstance(value, str):
        return Counter(("", "string", word) for word in _WORD.findall(value.casefold()))
    return _count_fields(value)


def _count_fields(value: Json) -> Counter[tuple[str, str, Json]]:
    return Counter(
        (path, type_of(leaf), fold(leaf) if isinstance(leaf, str) else None if leaf in ([], {}) else leaf)
        for path, leaf in iter_leaves(value)
    )


def _overlap(answer: Json, wanted: Json) -> float:
    ours, theirs = _count_parts(answer), _count_parts(wanted)
    shared = _count_shared(answer, wanted) if isinstance(wanted, dict | list) else (ours & theirs).total()
    return 2 * shared / max(1, ours.total() + theirs.total())


def _count_shared(ours: Json, theirs: Json) -> int:
    """Count the fields in common. List items are paired with their like, so a field counts in its own item."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and theirs:
        return sum(_count_shared(ours[key], theirs[key]) for key in ours.keys() & theirs.keys())
    if not (isinstance(ours, list) and isinstance(theirs, list) and any(isinstance(x, dict | list) for x in theirs)):
        return (_count_fields(ours) & _count_fields(theirs)).total()
    costs = [[-_count_shared(a, b) for b in theirs] for a in ours]
    return -sum(costs[row][column] for row, column in pair_up(costs))
