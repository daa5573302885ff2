"""A task that the user's program answers. Its errors tell the rule writers how the program came to its answer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from macgraph.state.example import Example, Json, Passage
from macgraph.tasks.protocol import Match, Task
from macgraph.tasks.whole_text import abbreviate

LONGEST_PROMPT, LONGEST_CALLS = 1500, 600
PROMPT_HEADING = "  The annotator's own system prompt: "


class TracedTask:
    """Wraps a task that gives a text one answer. An answer becomes {"answer", "trace"}."""

    def __init__(self, task: Task) -> None:
        self.task = task

    def __getattr__(self, name: str) -> Any:
        return getattr(self.task, name)

    def parse(self, reply: Json, passage: Passage, schema: Json) -> Json:
        trace = reply.get("trace") if isinstance(reply, dict) else None
        return {"answer": self.task.parse(reply, passage, schema), "trace": trace}

    def present(self, text: str, answer: Json) -> Json:
        return self.task.present(text, _split(answer)[0])

    def match(self, example: Example, answer: Json, context_chars: int = 0) -> Match:
        answer, trace = _split(answer)
        match = self.task.match(example, answer, context_chars)
        if not trace:
            return match
        told = f"; tool calls: {abbreviate(_format_calls(trace['tool_calls']), LONGEST_CALLS)}"
        if trace["system_prompt"]:
            told += f"\n{PROMPT_HEADING}{abbreviate(trace['system_prompt'], LONGEST_PROMPT)}"
        return replace(match, errors=[{**error, "context": error["context"] + told} for error in match.errors])


def _split(answer: Json) -> tuple[Json, Json]:
    """A report, for one, matches answers as they were presented, with no trace."""
    is_traced = isinstance(answer, dict) and answer.keys() == {"answer", "trace"}
    return (answer["answer"], answer["trace"]) if is_traced else (answer, None)


def _format_calls(calls: Sequence[Json]) -> str:
    return ", ".join(f"{call['name']}({abbreviate(call['arguments'])})" for call in calls) or "none"
