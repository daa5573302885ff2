"""The paper's ANNOTATOR: rules and passages in, answers out. What it could not answer is reported, never left empty."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from macgraph.formats.documents.view import View
from macgraph.models.gateway import Gateway
from macgraph.models.program import program_request
from macgraph.models.replies import json_of
from macgraph.models.request import Request
from macgraph.redaction.mentions import with_every_mention
from macgraph.redaction.near_matches import Locator
from macgraph.retrieval.retriever import Retriever, Shot
from macgraph.rules.pattern.language import Pattern, parse
from macgraph.rules.pattern.marking import Marker, PatternMarks
from macgraph.state.combination import Combination
from macgraph.state.example import Example, Json, Passage
from macgraph.state.prompt import Prompt
from macgraph.state.rules import Rule, in_full, numbered, prose
from macgraph.tasks.protocol import Match, Task

# A greedy model would give the same unusable reply again, so further samples are warmer.
RESAMPLES, RESAMPLE_TEMPERATURE = 2, 0.5


@dataclass(frozen=True)
class Job:
    example: int  # its position in the list that is being annotated
    passage: Passage
    shots: Sequence[Shot] = ()
    sample: int = 0
    halved: bool = False
    afresh: bool = False  # whatever is on record


@dataclass
class Outcome:
    replies: list[tuple[Passage, Json]] = field(default_factory=list)
    failure: str | None = None


@dataclass
class Answers:
    """By example id. Every example is in one of the two."""

    found: dict[str, Json] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


Doubt = Callable[[Job, Json, Json, Request], str | None]  # about a job's reply and its content


def with_shots(jobs: Sequence[Job], examples: Sequence[Example], retriever: Retriever) -> list[Job]:
    shots = retriever.shots([(examples[job.example], job.passage) for job in jobs])
    return [replace(job, shots=own) for job, own in zip(jobs, shots, strict=True)]


def patterns_of(rules: list[Rule]) -> dict[str, Pattern]:
    return {rule["id"]: parse(rule["pattern"]) for rule in rules if "pattern" in rule}


class Annotator:
    """With `every_mention`, a phrase is also found where it is spelled in another way or stands in part."""

    def __init__(
        self, task: Task, gateway: Gateway, template: str, temperature: float, every_mention: bool = False
    ) -> None:
        self.task = task
        self._every_mention = every_mention and task.marks_spans
        self.marker_for: Callable[[tuple[str, ...]], Marker] = Marker
        self._gateway = gateway
        self._prompt = Prompt(template)
        self._follow_up = self._prompt.from_line_with("text")
        self._temperature = temperature

    def jobs(self, examples: Sequence[Example], combination: Combination) -> list[Job]:
        """Patterns read a document whole, so only a model needs it cut."""
        if not combination["model"]:
            return []
        return [Job(n, passage) for n, example in enumerate(examples) for passage in self._passages(example)]

    def _passages(self, example: Example) -> list[Passage]:
        return self.task.passages(example.text, example.tools)

    def run(
        self, jobs: Sequence[Job], rules: list[Rule], doubt: Doubt | None = None, replays_failures: bool = True
    ) -> dict[int, Outcome]:
        """Learning replays failures, since a run must come out the same when it is resumed.

        The phrases of a reply that is in doubt are kept, and it is asked for again like an unusable one.
        """
        outcomes: defaultdict[int, Outcome] = defaultdict(Outcome)
        while jobs:
            again: list[Job] = []
            requests = [self.request(job, rules) for job in jobs]
            replies = self._gateway.ask(requests, afresh=[job.afresh for job in jobs])
            for job, request, reply in zip(jobs, requests, replies, strict=True):
                try:
                    content = self.task.parse(given := json_of(reply), job.passage, request.schema)
                    outcomes[job.example].replies.append((job.passage, content))
                    problem = doubt(job, given, content, request) if doubt else None
                except ValueError as unusable:
                    problem = str(unusable)
                if problem:
                    second_chances = self._second_chances(job, reply.finish)
                    if not second_chances and reply.is_replayed and not replays_failures:
                        second_chances = [replace(job, sample=0, afresh=True)]
                    again += second_chances
                    if not second_chances:
                        outcomes[job.example].failure = problem
            jobs = [job for job in again if outcomes[job.example].failure is None]
        return outcomes

    def ground(
        self, examples: Sequence[Example], outcomes: dict[int, Outcome], rules: list[Rule], combination: Combination
    ) -> Answers:
        answers, texts = Answers(), tuple(example.text for example in examples)
        marked = self.marker_for(texts).marks(patterns_of(rules)) if self.task.marks_spans else [None] * len(texts)
        no_passages = Outcome()  # for patterns alone, or a blank text
        for number, (example, marks) in enumerate(zip(examples, marked, strict=True)):
            outcome = outcomes.get(number, no_passages)
            if outcome.failure:
                answers.failures[example.id] = outcome.failure
            else:
                answers.found[example.id] = self._answer(example.text, outcome, marks, combination["ignored"])
        return answers

    def _answer(self, text: str, outcome: Outcome, marks: PatternMarks | None, ignored: list[str]) -> Json:
        if not (marks and self._every_mention):
            return self.task.ground(text, outcome.replies, marks, ignored)
        locator = Locator(text)
        replies = [
            (passage, [own for phrase in phrases for own in locator.as_written(phrase, passage) or [phrase]])
            for passage, phrases in outcome.replies
        ]
        return with_every_mention(self.task.ground(text, replies, marks, ignored), marks.view, marks.excepted)

    def match(self, examples: Sequence[Example], found: dict[str, Json], context_chars: int = 0) -> dict[str, Match]:
        return {e.id: self.task.match(e, found[e.id], context_chars) for e in examples if e.id in found}

    def request(self, job: Job, rules: list[Rule]) -> Request:
        listed = numbered(prose(rules)) or self.task.wording["no_rules"]
        # The rules' own examples come first: they are the same in every call, so a server reads them once.
        shots = [
            *(self.task.demonstration_of(rule["example"]) for rule in prose(rules) if "example" in rule),
            *job.shots,
        ]
        first, *later = [*(text for text, _ in shots), self._shown(job.passage)]
        messages = self._prompt.render(rules=listed, text=first)
        for (_, reply), text in zip(shots, later, strict=True):
            messages += [("assistant", reply), *self._follow_up.render(rules=listed, text=text)]
        temperature = max(self._temperature, RESAMPLE_TEMPERATURE) if job.sample else self._temperature
        schema, room = self.task.schema(job.passage, capped=not job.sample), self.task.reply_tokens(job.passage)
        return Request("annotator", messages, schema, room, temperature, job.sample, self.task.early_end(job.passage))

    def _shown(self, passage: Passage) -> str:
        return View(passage.text).text if self.task.marks_spans else passage.text

    def _second_chances(self, job: Job, finish: str) -> list[Job]:
        # After one try in halves, a cut-off reply is more likely a model that repeats itself than a long list.
        too_much = finish == "too_long" or (finish == "length" and job.sample == 0 and not job.halved)
        if too_much and (halves := self.task.halves(job.passage)):
            return [replace(job, passage=half, halved=True) for half in halves]
        if finish in ("too_long", "refused") or job.sample == RESAMPLES:
            return []
        return [replace(job, sample=job.sample + 1)]


class ProgramAnnotator(Annotator):
    """The user's program gets each text whole, and words its own prompts."""

    def _passages(self, example: Example) -> list[Passage]:
        return [Passage(0, example.text, example.tools)]

    def request(self, job: Job, rules: list[Rule]) -> Request:
        listed = "\n".join(f"{number}. {in_full(rule)}" for number, rule in enumerate(prose(rules), 1))
        return program_request(listed, job.passage, self.task.schema(job.passage, capped=False), job.sample)


def annotator_for(task: Task, gateway: Gateway, template: str, temperature: float, every_mention: bool) -> Annotator:
    is_program = gateway.backends["annotator"].model.kind == "program"
    return (ProgramAnnotator if is_program else Annotator)(task, gateway, template, temperature, every_mention)
