"""RuleChef, which has a model write regular expressions. Its rules in Python are off: they would run model output."""

import sys
import tempfile
from contextlib import closing, redirect_stdout
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from rulechef import RuleChef, RuleFormat, Task, TaskType

from macgraph.evals.benchmark import Benchmark, RowResult
from macgraph.evals.own_rows import find_call_budget
from macgraph.evals.peers.harness import WRITING_TOKENS, Harness
from macgraph.state.example import Range

SMALL_CONTEXT, FEW_SAMPLES = 4096, 12


def score_rulechef(benchmark: Benchmark) -> RowResult:
    schema = {"entities": "List[{text: str, start: int, end: int, type: str}]"}
    task = Task("Private phrases", "Mark details that could identify a person.", {"text": "str"}, schema, TaskType.NER)
    with (
        closing(Harness(benchmark, find_call_budget(benchmark))) as harness,
        tempfile.TemporaryDirectory() as scratch,
        redirect_stdout(sys.stderr),
    ):
        room = {"context_window": SMALL_CONTEXT, "max_samples": FEW_SAMPLES} if harness.has_little_room else {}
        limits = {"synthesis_output_tokens": WRITING_TOKENS, "patch_output_tokens": WRITING_TOKENS, **room}
        chef = RuleChef(task, _as_client(harness), storage_path=scratch, allowed_formats=[RuleFormat.REGEX], **limits)
        for example in harness.train:
            entities = [
                {"text": example.text[s.start : s.end], "start": s.start, "end": s.end, "type": s.label}
                for s in example.spans
            ]
            chef.add_example({"text": example.text}, {"entities": entities})
        chef.learn_rules()
        learning, rules = harness.spent(), [rule.content for rule in chef.dataset.rules]

        def find(text: str) -> list[Range]:
            return [(e["start"], e["end"]) for e in chef.extract({"text": text}).get("entities", [])] if rules else []

        return replace(benchmark.score_finder(find), learning=learning, learned=rules)


def _as_client(harness: Harness) -> Any:
    """As much of OpenAI's client as RuleChef uses."""

    def create(messages: list[dict[str, str]], response_format: object = None, **_: object) -> Any:
        schema = {"type": "object"} if response_format else None
        reply = harness.write([(each["role"], each["content"]) for each in messages], schema, temperature=0.3)
        choice = SimpleNamespace(message=SimpleNamespace(content=reply), finish_reason="stop")
        return SimpleNamespace(choices=[choice], usage=None)

    return SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
