"""A finished run's recorded calls, each with whether it succeeded."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache

from macgraph.distill.questions import list_lessons
from macgraph.documents.view import View
from macgraph.learning.agents import decode_sample_number
from macgraph.learning.excerpts import Excerpts
from macgraph.learning.split import read_splits
from macgraph.models.probability import parse_probability
from macgraph.models.replies import parse_json
from macgraph.models.request import Request
from macgraph.state.endpoints import Role
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json, Passage, fold, one_line
from macgraph.state.prompt import Prompt
from macgraph.state.rules import Edit
from macgraph.store.calls import CallRecord, Reply
from macgraph.store.run_folder import RunFolder
from macgraph.tasks.protocol import Match, Task
from macgraph.tasks.registry import apply_own_metrics, build_task
from macgraph.tasks.spans.task import SpanTask
from macgraph.tasks.tools.task import without_tools

log = logging.getLogger("macgraph")


@dataclass(frozen=True)
class AnnotatorInput:
    """A passage that the annotator was asked about, as an example of its own."""

    example: Example
    passage: Passage
    split: str

    def match(self, task: Task, reply: Reply, schema: Json) -> Match | None:
        """Score a reply against this example; None if it is unusable."""
        try:
            content = task.parse(parse_json(reply), self.passage, schema)
        except ValueError:
            return None
        return task.match(self.example, task.ground(self.example.text, [(self.passage, content)]))


@dataclass(frozen=True)
class TeacherCall:
    run: "TeacherRun"
    request: Request
    reply: Reply
    succeeded: bool = False
    question: AnnotatorInput | None = None
    is_lesson: bool = False  # about one rule, so that the labels cannot score it

    @property
    def prompt(self) -> str:
        return json.dumps(self.request.messages)

    @property
    def answer(self) -> str | None:
        """The reply's JSON alone, without fences or thoughts. None if it is unusable."""
        try:
            if self.request.wants_probability:
                return "Yes" if parse_probability(self.reply) >= 0.5 else "No"
            content = parse_json(self.reply)
        except ValueError:
            return None
        text = json.dumps(content, ensure_ascii=False).encode(errors="replace").decode()
        return text if isinstance(content, dict) and content.keys() >= set(self.request.schema["required"]) else None


class TeacherRun:
    """A finished run, read as a source of training calls."""

    def __init__(self, folder: RunFolder, least_score: float) -> None:
        self.folder, self.manifest, self._least_score = folder, folder.manifest(), least_score
        if folder.summary() is None:
            raise InputError(f"{folder.path} has not finished; continue it with `macgraph resume {folder.path}`.")
        self.settings, self.data = self.manifest.settings, read_splits(folder, self.manifest)
        self.task = build_task(self.settings)
        try:
            self.task = apply_own_metrics(self.task, self.settings.metric, self.settings.corpus_metric, {})
        except InputError:
            log.warning("The metric of %s cannot be loaded, so %s scores its answers.", folder.path, self.task.metric)

    def traces(self, role: Role) -> list[TeacherCall]:
        with closing(CallRecord(self.folder.calls_file)) as record:
            traces = [TeacherCall(self, Request(**request), reply) for request, reply in record.paid_for(role)]
        return list(self._score_annotations(traces) if role == "annotator" else self._score_proposals(traces))

    def scored(self, trace: TeacherCall) -> TeacherCall:
        match = trace.question.match(self.task, trace.reply, trace.request.schema) if trace.question else None
        invented = match and match.counts.get("dropped")
        succeeded = bool(match and not invented and self.task.score(match.counts) >= self._least_score)
        return replace(trace, succeeded=succeeded)

    def _score_annotations(self, traces: list[TeacherCall]) -> Iterator[TeacherCall]:
        if self.settings.program or self.settings.native_tools:  # neither replies in the text of a chat
            return
        # The longest first, as one text can end another. Of equal ones, that which is held out.
        questions = sorted(self._iter_inputs(), key=lambda question: -len(question.passage.text))
        last_turn = Prompt(self.settings.prompts["annotator"]).render(rules="\0", text="\1")[-1][1]
        before, _, after = last_turn.partition("\1")
        lead, tail = before.split("\0")[-1].split("\n")[-1], after.split("\0")[0]
        stands_in = str.__contains__ if "\0" in after else str.endswith
        lists_tools = "$tools" in self.settings.prompts["annotator"]
        texts = (without_tools(q.passage.text, q.passage.tools if lists_tools else None) for q in questions)
        as_asked = [(f"{lead}{text}{tail}".strip(), question) for text, question in zip(texts, questions, strict=True)]

        @cache
        def asked_in(turn: str) -> AnnotatorInput | None:
            return next((question for words, question in as_asked if stands_in(turn, words)), None)

        by_text = {fold(View(question.passage.text).text): question for question in reversed(questions)}
        for trace in traces:
            if self.settings.questions and (lessons := list_lessons(trace.request, trace.reply)) is not None:
                for passage, request, reply, succeeded in lessons:
                    if (question := by_text.get(fold(passage))) and question.split != "test":
                        yield TeacherCall(self, request, reply, succeeded, question, is_lesson=True)
            elif (question := asked_in(trace.request.messages[-1][1])) and question.split != "test":
                yield self.scored(replace(trace, question=question))

    def _iter_inputs(self) -> Iterator[AnnotatorInput]:
        plain = build_task(self.settings)
        halves: Callable[[Passage], list[Passage]] = plain.halves if isinstance(plain, SpanTask) else lambda _: []
        excerpts = Excerpts(self.data.train, self.task, self.settings).all
        for split, examples in (("test", self.data.test), ("val", self.data.val), ("train", excerpts)):
            for example in examples:
                passages = self.task.passages(example.text, example.tools)
                for passage in passages:
                    passages += halves(passage)  # as after a reply that was cut off
                    own = example.cut_to(passage) if self.settings.task == "spans" else example
                    yield AnnotatorInput(own, replace(passage, start=0), split)

    def _score_proposals(self, traces: list[TeacherCall]) -> Iterator[TeacherCall]:
        accepted: defaultdict[int, list[Edit]] = defaultdict(list)
        for step in self.folder.journal.steps():
            if step["verdict"] == "accepted" and (edit := step.get("edit")):
                accepted[step["batch"]].append(edit)
        places = [decode_sample_number(trace.request, self.settings) for trace in traces]
        last_try = dict(sorted(places))  # an edit that is accepted ends its batch
        for trace, (batch, retry) in zip(traces, places, strict=True):
            edits = accepted[batch] if retry == last_try[batch] else []
            yield replace(trace, succeeded=any(_is_source_of(trace, edit) for edit in edits))


def _is_source_of(trace: TeacherCall, edit: Edit) -> bool:
    reply = json.loads(trace.answer or "{}")
    if trace.request.role != "decision":
        return trace.request.role == edit["proposed_by"] and one_line(str(reply.get("rule"))) == edit["new"]
    reasoning = one_line(str(reply.get("reasoning") or ""))
    is_its_reasoning = reasoning.startswith(edit["reasoning"]) and bool(reasoning) == bool(edit["reasoning"])
    return is_its_reasoning and one_line(str(reply.get("action"))).lower() == edit["action"]
