"""What the tasks share in which a text gets one call and one answer."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from macgraph.models.replies import object_schema
from macgraph.state.example import Example, Json, Passage, Tool
from macgraph.state.rules import parse_example
from macgraph.state.tries import Counts, Mistake

LONGEST_SHOWN, LONGEST_COMMENT = 200, 600

_ANSWER = re.compile(r"\[\[.+?\]\](?!\])", re.DOTALL)


class WholeTextTask:
    """The base of tasks whose reply holds one answer for the whole text, under `field`."""

    field: str
    answers_in_json = False

    def passages(self, text: str, tools: list[Tool] | None = None) -> list[Passage]:
        return [Passage(0, text)]

    def demonstration_of(self, example: str) -> tuple[str, str]:
        """The text and the right reply of a rule's example, whose double brackets hold the answer."""
        answer: Json = " ".join(parse_example(example)[1])
        if self.answers_in_json:
            with suppress(ValueError, RecursionError):
                answer = json.loads(answer)
        return _ANSWER.sub("", example).strip(), self.reply_of(answer)

    def ground(self, text: str, replies: Sequence[tuple[Passage, Json]]) -> Json:
        [(_, answer)] = replies
        return answer

    def present(self, text: str, answer: Json) -> Json:
        return answer

    def reply_of(self, answer: Json) -> str:
        return json.dumps({self.field: answer}, ensure_ascii=False)

    def schema_around(self, answer: Json, definitions: Mapping[str, Json] | None = None) -> Json:
        return object_schema(**{self.field: answer}) | ({"$defs": definitions} if definitions else {})

    def unwrapped(self, reply: Json) -> Json:
        """The answer in a reply. A server that holds no schema, or a user's program, may give it bare."""
        wraps = isinstance(reply, dict) and self.field in reply
        return reply[self.field] if wraps else reply


def abbreviate(value: Json, longest: int = LONGEST_SHOWN) -> str:
    """A value on one line, truncated to fit a briefing."""
    text = " ".join((value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).split())
    return text if len(text) <= longest else text[:longest] + "…"


def build_mistake(kind: str, group: str, example: Example, explanation: str) -> Mistake:
    phrase = abbreviate(example.text)
    if example.turns and len(example.turns) > 1:  # the answer is to its end, and many conversations begin alike
        phrase = abbreviate(example.text[::-1], 2 * LONGEST_SHOWN)[::-1]
    if complaint := example.complaint:
        said = f', and said: "{abbreviate(complaint["comment"], LONGEST_COMMENT)}"' if complaint["comment"] else ""
        explanation += f"; a user rated the answer {abbreviate(complaint['output'])} badly{said}"
    return Mistake(kind=kind, group=group, example=example.id, phrase=phrase, context=explanation)


def percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0


def percent_by_label(counts: Counts, part: str, whole: str) -> dict[str, float]:
    """For each label, its count under the prefix `part` as a percentage of that under `whole`."""
    labels = sorted(key.removeprefix(whole) for key in counts if key.startswith(whole))
    return {label: round(percent(counts.get(part + label, 0), counts[whole + label]), 1) for label in labels}
