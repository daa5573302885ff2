"""Tool-MAC: turn a request into calls of the functions that come with it."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from macgraph.models.replies import object_schema
from macgraph.state.errors import InputError
from macgraph.state.example import Example, ExpectedCall, Json, Passage, Tool
from macgraph.state.tries import Counts
from macgraph.tasks.protocol import UNLABELLED, ErrorPolicy, Match, Metric
from macgraph.tasks.schema_references import hoist_definitions
from macgraph.tasks.tools.call_matching import compare_calls
from macgraph.tasks.whole_text import WholeTextTask, build_mistake, percent
from macgraph.tasks.wording import read_wording

LONGEST_NATIVE_NAME = 64
FAULTS_SHOWN = 2  # of one kind, for an example

_HEADINGS = {"type": "Wrong type", "argument": "Wrong argument"}
_HEADINGS |= {"count": "Wrong number of calls", "function": "Wrong function"}
_FUNCTIONS = "\nFunctions: "
INVENTED = "arguments that the text does not give"
_NEEDS_TOOLS = 'These rules are for tool calls, so each record needs its "tools" beside its "text"'


class ToolTask(WholeTextTask):
    """The task of calling functions. An answer is [{"name", "arguments"}, ...]."""

    field = "calls"
    answers_in_json = True
    metric = "accuracy"

    def __init__(self, native: bool) -> None:
        self._native = native
        self.errors = ErrorPolicy(_HEADINGS, partial_credit=Metric("F1 over arguments", _score_arguments))
        self.wording: Mapping[str, str] = read_wording(__file__, "native" if native else None)

    def passages(self, text: str, tools: list[Tool] | None = None) -> list[Passage]:
        if not tools:
            raise InputError(f"{_NEEDS_TOOLS}.")
        if self._native:
            return [Passage(0, text, tools)]
        return [Passage(0, text + _FUNCTIONS + format_tools(tools), tools)]

    def schema(self, passage: Passage, capped: bool) -> Json:
        """The reply's schema or, for native calls, the list of tools that takes its place."""
        tools = passage.tools or []
        if self._native:
            return [
                {"type": "function", "function": {**tool, "name": name}} for name, tool in _api_names(tools).items()
            ]
        options = []
        definitions: dict[str, Json] = {}
        for number, tool in enumerate(tools):
            parameters, own = hoist_definitions(tool["parameters"], f"tool{number}")
            options.append(_call_schema(tool["name"], parameters))
            definitions |= own
        items = options[0] if len(options) == 1 else {"anyOf": options}
        return self.schema_around({"type": "array", "items": items}, definitions)

    def reply_tokens(self, passage: Passage) -> int:
        return 768

    def parse(self, reply: Json, passage: Passage, schema: Json) -> list[Json]:
        calls = self.unwrapped(reply)
        calls = [calls] if isinstance(calls, dict) else calls
        if not isinstance(calls, list):
            raise ValueError('the reply has no list of "calls"')
        names = {name: tool["name"] for name, tool in _api_names(passage.tools or []).items()}
        return [{"name": names.get(name, name), "arguments": arguments} for name, arguments in map(_parse_call, calls)]

    def demonstrations(self, example: Example) -> list[tuple[str, str]]:
        [passage] = self.passages(example.text, example.tools)
        return [(passage.text, self.reply_of(pick_right_calls(example.calls or [])))]

    def reply_of(self, answer: Json) -> str:
        """The reply that gives an answer. A rule's example may hold one bare call, or none."""
        return super().reply_of([answer] if isinstance(answer, dict) else answer or [])

    def match(self, example: Example, answer: Json, context_chars: int = 0) -> Match:
        faults, right, wrong = compare_calls(answer, example.calls or [])
        counts = {"examples": 1, "right": int(not faults), **{f"fault:{fault.kind}": 1 for fault in faults}}
        # Each of these needs a rule of its own, so they are clustered apart.
        count = "too few calls" if len(answer) < len(example.calls or ()) else "too many calls"
        groups: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for fault in faults:
            group = count if fault.kind == "count" else INVENTED if fault.is_invented else fault.argument
            groups[fault.kind, group or UNLABELLED].append(fault.explanation)
        errors = [build_mistake(*key, example, "; ".join(why[:FAULTS_SHOWN])) for key, why in groups.items()]
        return Match(counts | {"parts_right": right, "parts_wrong": wrong}, errors)

    def score(self, counts: Counts) -> float:
        return percent(counts.get("right", 0), counts.get("examples", 0))

    def report(self, counts: Counts) -> dict[str, Json]:
        faults = {kind: counts.get(f"fault:{kind}", 0) for kind in reversed(list(self.errors.headings))}
        return {"accuracy": round(self.score(counts), 1), "faults": faults}


def format_tools(tools: Sequence[Tool] | None) -> str:
    return json.dumps(tools, ensure_ascii=False)


def without_tools(text: str, tools: Sequence[Tool] | None) -> str:
    """A passage or a shot for a prompt that lists these tools itself. A shot with other tools keeps its own."""
    return text.removesuffix(_FUNCTIONS + format_tools(tools))


def _score_arguments(counts: Counts) -> float:
    """F1 over functions and arguments."""
    right = 2 * counts.get("parts_right", 0)
    return percent(right, right + counts.get("parts_wrong", 0)) if counts.get("parts_wrong") else 100.0


def check_tools(examples: Sequence[Example]) -> None:
    if bare := next((example for example in examples if not example.tools), None):
        raise InputError(f"{_NEEDS_TOOLS}; record {bare.id} has none, so add them or leave it out.")


def pick_right_calls(calls: Sequence[ExpectedCall]) -> list[Json]:
    """One right answer: each expected call with the first accepted value of each argument."""
    return [
        {"name": call["name"], "arguments": {name: values[0] for name, values in call["accepted"].items() if values}}
        for call in calls
    ]


def _api_names(tools: Sequence[Tool]) -> dict[str, Tool]:
    """The tools by names that OpenAI's API takes, which allows no dots."""
    own = {tool["name"] for tool in tools}
    renamed: dict[str, Tool] = {}
    for number, tool in enumerate(tools):
        name = re.sub(r"[^A-Za-z0-9_-]", "_", tool["name"])[:LONGEST_NATIVE_NAME]
        if name != tool["name"] and (name in own or name in renamed):
            name = f"{number}_{name}"[:LONGEST_NATIVE_NAME]
        renamed[name] = tool
    return renamed


def _call_schema(name: str, parameters: Json) -> Json:
    arguments = {"additionalProperties": False, **parameters}
    return object_schema(name={"type": "string", "enum": [name]}, arguments=arguments)


def _parse_call(given: Json) -> tuple[str, Json]:
    """A call's name and arguments, from this task's form, OpenAI's or LangChain's."""
    call = given.get("function", given) if isinstance(given, dict) else None
    if not isinstance(call, dict) or not isinstance(call.get("name"), str):
        raise ValueError('a call has no "name"')
    arguments = call.get("arguments", call.get("args", call.get("parameters"))) or {}
    arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    if not isinstance(arguments, dict):
        raise ValueError('the "arguments" of a call are not an object')
    return call["name"], arguments
