"""The paper's ANNOTATOR: rules and passages in, answers out. What it could not answer is reported, never left empty."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from macgraph.models.gateway import Gateway
from macgraph.models.replies import parse_json
from macgraph.models.request import EarlyEnd, Request
from macgraph.state.endpoints import Endpoint
from macgraph.state.example import Example, Json, Passage
from macgraph.state.inference import InferenceConfig
from macgraph.state.prompt import Prompt
from macgraph.state.rules import Rule, model_rules, number_rules, number_with_examples
from macgraph.tasks.protocol import Task
from macgraph.tasks.tools.task import ToolTask, format_tools, without_tools
from macgraph.tasks.wording import read_prompt

if TYPE_CHECKING:
    from macgraph.retrieval.retriever import Retriever

# A greedy model would give the same unusable reply again, so further samples are warmer.
RESAMPLES, RESAMPLE_TEMPERATURE = 2, 0.5
_ALTERNATIVE = re.compile(r"^\[without examples\]\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Job:
    """One model call to make: a passage of an example, with its retry state."""

    example: int  # its position in the list that is being annotated
    passage: Passage
    shots: Sequence[tuple[str, str]] = ()  # texts with their right replies
    retrieves: bool = False  # whether shots were looked for; there may be none
    sample: int = 0
    halved: bool = False
    bypass_cache: bool = False


@dataclass
class Outcome:
    """The parsed replies for one example, or why it failed."""

    replies: list[tuple[Passage, Json]] = field(default_factory=list)
    failure: str | None = None


@dataclass
class Answers:
    """Answers and failures by example id. Every example is in one of the two."""

    found: dict[str, Json] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Caution:
    """How far replies are trusted."""

    replays_failures: bool  # as learning must, to resume exactly
    redacts: bool  # then a phrase that cannot be found in the text may be one that leaks


LEARNING = Caution(replays_failures=True, redacts=False)

Doubt = Callable[[Job, Json, Json, Request], str | None]  # about a job's reply and its content


def is_asked_one_by_one(gateway: Gateway) -> bool:
    """Whether the annotator is a small model, which blurs several questions."""
    model = gateway.backends["annotator"].model
    return model.kind == "embedded" or (model.kind in ("server", "python") and Endpoint(model=model.name).is_small)


def add_shots(jobs: Sequence[Job], examples: Sequence[Example], retriever: "Retriever") -> list[Job]:
    shots = retriever.shots([(examples[job.example], job.passage) for job in jobs])
    return [replace(job, shots=own, retrieves=True) for job, own in zip(jobs, shots, strict=True)]


@dataclass(eq=False)
class Annotator:
    """Asks a model, or the user's program, about each passage of a text."""

    task: Task
    gateway: Gateway
    template: str
    temperature: float

    def __post_init__(self) -> None:
        self._model_kind = self.gateway.backends["annotator"].model.kind
        usual, *alternative = _ALTERNATIVE.split(self.template)
        self._prompt, self._without_examples = Prompt(usual), Prompt(alternative[0] if alternative else usual)
        self._follow_up = self._prompt.from_line_with("text")
        self._lists_tools = "tools" in Template(self.template).get_identifiers()

    def jobs(self, examples: Sequence[Example], combination: InferenceConfig) -> list[Job]:
        """A job for each passage, if a model is asked. A program gets each text whole."""
        if not combination["model"]:
            return []
        if self._model_kind == "program":
            return [Job(n, Passage(0, e.text, e.tools, e.turns)) for n, e in enumerate(examples)]
        return [Job(n, passage) for n, e in enumerate(examples) for passage in self.task.passages(e.text, e.tools)]

    def run(
        self, jobs: Sequence[Job], rules: list[Rule], doubt: Doubt | None = None, replays_failures: bool = True
    ) -> dict[int, Outcome]:
        """Run the jobs, retrying unusable and doubted replies. Learning replays cached failures, to resume exactly."""
        outcomes: defaultdict[int, Outcome] = defaultdict(Outcome)
        while jobs:
            pending: list[Job] = []
            requests = [self.request(job, rules) for job in jobs]
            replies = self.gateway.ask(requests, bypass_cache=[job.bypass_cache for job in jobs])
            for job, request, reply in zip(jobs, requests, replies, strict=True):
                try:
                    content = self.task.parse(given := parse_json(reply), job.passage, request.schema)
                    outcomes[job.example].replies.append((job.passage, content))  # kept even if it is then doubted
                    problem = doubt(job, given, content, request) if doubt else None
                except ValueError as unusable:
                    problem = str(unusable)
                if problem:
                    retries = self._plan_retries(job, reply.finish)
                    if not retries and reply.is_replayed and not replays_failures:
                        retries = [replace(job, sample=0, bypass_cache=True)]
                    pending += retries
                    if not retries:
                        outcomes[job.example].failure = problem
            jobs = [job for job in pending if outcomes[job.example].failure is None]
        return outcomes

    def ground(
        self,
        examples: Sequence[Example],
        outcomes: dict[int, Outcome],
        rules: list[Rule],
        combination: InferenceConfig,
        caution: Caution = LEARNING,
    ) -> Answers:
        """Each example's answer, from its replies."""
        answers = Answers()
        # An example has no outcome where there is no model, or its text is blank.
        own = [replace(outcomes[n]) if n in outcomes else Outcome() for n in range(len(examples))]
        answer = self._prepare_grounding(examples, own, rules, combination, caution)
        for number, (example, outcome) in enumerate(zip(examples, own, strict=True)):
            if outcome.failure:
                answers.failures[example.id] = outcome.failure
            else:
                answers.found[example.id] = answer(number)
        return answers

    def request(self, job: Job, rules: list[Rule]) -> Request:
        if self._model_kind == "program":  # it words its own prompts
            from macgraph.models.program import program_request

            listed = number_with_examples(model_rules(rules))
            return program_request(listed, job.passage, self.task.schema(job.passage, capped=False), job.sample)
        listed = number_rules(model_rules(rules)) or self.task.wording["no_rules"]
        # The rules' own examples come first: they are the same in every call, so a server reads them once.
        shots = [
            *(self.task.demonstration_of(rule["example"]) for rule in model_rules(rules) if "example" in rule),
            *job.shots,
        ]
        first, *later = [*(text for text, _ in shots), self._prepare_text(job.passage)]
        told = {"rules": listed}
        if self._lists_tools:
            told["tools"] = format_tools(job.passage.tools)
            first, *later = (without_tools(text, job.passage.tools) for text in (first, *later))
        messages = (self._prompt if shots else self._without_examples).render(**told, text=first)
        for (_, reply), text in zip(shots, later, strict=True):
            messages += [("assistant", reply), *self._follow_up.render(**told, text=text)]
        temperature = max(self.temperature, RESAMPLE_TEMPERATURE) if job.sample else self.temperature
        schema, max_tokens = self.task.schema(job.passage, capped=not job.sample), self.task.reply_tokens(job.passage)
        return Request(
            "annotator", messages, schema, max_tokens, temperature, job.sample, self._build_early_end(job.passage)
        )

    def _prepare_grounding(
        self,
        examples: Sequence[Example],
        outcomes: list[Outcome],
        rules: list[Rule],
        combination: InferenceConfig,
        caution: Caution,
    ) -> Callable[[int], Json]:
        """A function from an example's number to its answer. An outcome may get a failure meanwhile."""
        return lambda number: self.task.ground(examples[number].text, outcomes[number].replies)

    def _prepare_text(self, passage: Passage) -> str:
        return passage.text

    def _build_early_end(self, passage: Passage) -> EarlyEnd | None:
        return None

    def _split_passage(self, passage: Passage) -> list[Passage]:
        return []

    def _plan_retries(self, job: Job, finish: str) -> list[Job]:
        # After one try in halves, a cut-off reply is more likely a model that repeats itself than a long list.
        is_oversized = finish == "too_long" or (finish == "length" and job.sample == 0 and not job.halved)
        if is_oversized and (halves := self._split_passage(job.passage)):
            return [replace(job, passage=half, halved=True) for half in halves]
        if finish in ("too_long", "refused") or job.sample == RESAMPLES:
            return []
        return [replace(job, sample=job.sample + 1)]


def resolve_annotator_template(task: Task, own: str | None = None) -> str:
    """The user's own template, checked, or else the built-in one in the task's words."""
    if own is None:
        return read_prompt(Path(__file__).with_name("annotator.prompt"), task.wording)
    for part in _ALTERNATIVE.split(own):
        Prompt(part).check("annotator", ("rules", "text", *["tools"] * isinstance(task, ToolTask)), ("rules", "text"))
    return own
