"""A peer optimiser's door to the model. Its instruction stands where macgraph's rules would, in the same prompt.

So it has the same instruction, output schema, grounding and retries, and every call counts against one budget.
"""

import json
import logging
import random
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TypeVar

from macgraph.engine.annotating.annotator import resolve_annotator_template
from macgraph.engine.annotating.annotators import build_annotator
from macgraph.evals.benchmark import Benchmark, RowResult
from macgraph.evals.meter import Cost
from macgraph.learning.excerpts import Excerpts
from macgraph.models.gateway import Gateway
from macgraph.models.request import Message, Request
from macgraph.models.roles import connect_roles
from macgraph.models.tracing import run_isolated
from macgraph.retrieval.retriever import Shot
from macgraph.state.errors import InputError, ModelError
from macgraph.state.example import Example, Json
from macgraph.state.inference import UNION
from macgraph.state.rules import Rule
from macgraph.state.settings import ModelSettings, Settings
from macgraph.tasks.protocol import Match
from macgraph.tasks.tools.task import pick_right_calls

BATCH = 8  # as the MAC paper gives every optimiser
WRITING_TOKENS = 1024
VALIDATIONS = 15  # that a budget pays for on long documents, as 240 calls do on 16 passages

T = TypeVar("T")

log = logging.getLogger("macgraph")


@dataclass(frozen=True)
class Program:
    instruction: str
    demos: Sequence[Shot] = ()


@dataclass(frozen=True)
class Attempt:
    answer: list[Json]  # phrases or calls
    match: Match | None  # None when the model's replies were unusable
    score: float  # from 0 to 1
    feedback: str


class Harness:
    def __init__(self, benchmark: Benchmark, most_calls: int | None = None) -> None:
        settings, self.task = ModelSettings(**benchmark.model), benchmark.task
        self.seed, self.meter = benchmark.seed, benchmark.meter(most_calls)
        self._gateway = Gateway(connect_roles(settings, ["annotator", "creator"], {}), settings, self.meter)
        self._annotator = build_annotator(self.task, self._gateway, resolve_annotator_template(self.task), 0.0, True)
        self.width = self._gateway.width("annotator")
        self.has_little_room = not settings.base_url  # the embedded server's context is small
        self._has_spans = benchmark.data.task == "spans"
        self.answer_key = "phrases" if self._has_spans else "calls"
        self.start = self.task.wording["no_rules" if self._has_spans else "instruction"].removeprefix("1. ")
        self.train, self.val = _select_excerpts(benchmark, most_calls)
        self._sample_counts: Counter[str] = Counter()
        self._lock = threading.Lock()
        self.failure: ModelError | None = None
        self.cut_short = 0  # of the optimiser's own calls: prompts that were too long, and replies that were cut off

    def shown(self, example: Example) -> str:
        return "".join(passage.text for passage in self.task.passages(example.text, example.tools))

    def right_answer(self, example: Example) -> list[Json]:
        if self._has_spans:
            return list(dict.fromkeys(example.text[span.start : span.end] for span in example.spans))
        return pick_right_calls(example.calls or [])

    def reply_of(self, answer: list[Json]) -> str:
        return json.dumps({self.answer_key: answer}, ensure_ascii=False)

    def attempts(self, program: Program, examples: Sequence[Example]) -> list[Attempt]:
        rules = [] if program.instruction in ("", self.start) else [Rule(id="r1", text=program.instruction)]
        jobs = [replace(job, shots=program.demos) for job in self._annotator.jobs(examples, UNION)]
        outcomes = self._call(lambda: self._annotator.run(jobs, rules))
        found = self._annotator.ground(examples, outcomes, rules, UNION).found
        return [self._score_attempt(example, found.get(example.id)) for example in examples]

    def write(self, messages: list[Message], schema: Json = None, temperature: float = 1.0) -> str:
        """Make one of the optimiser's own calls. Asking again draws another sample."""
        request = Request("creator", messages, schema, WRITING_TOKENS, temperature)
        with self._lock:
            self._sample_counts[key := request.key("", 0)] += 1
            request = replace(request, sample=self._sample_counts[key] - 1)
        [reply] = self._call(lambda: self._gateway.ask([request]))
        self.cut_short += reply.finish != "stop"
        return reply.text

    def spent(self) -> Cost:
        """What learning has cost."""
        if self.cut_short:
            log.warning("%d of the optimiser's own calls had too little room, which may handicap it.", self.cut_short)
        return self.meter.spent() | {"cut_short": self.cut_short}

    def close(self) -> None:
        """Raises any failure that the peer swallowed."""
        self._gateway.close()
        if self.failure:
            raise self.failure

    def _call(self, work: Callable[[], T]) -> T:
        """Call the model and keep any failure: peers swallow errors, and would score an outage as a wrong answer."""
        if self.failure:
            raise self.failure
        try:
            return run_isolated("off", work)
        except ModelError as error:
            self.failure = error
            raise

    def _score_attempt(self, example: Example, found: Json) -> Attempt:
        right = f"The right answer is {self.reply_of(self.right_answer(example))}"
        if found is None:
            return Attempt([], None, 0.0, f"The reply was unusable. {right}")
        match = self.task.match(example, found)
        faults = [
            f"{self.task.errors.headings[error['kind']]}: {error['phrase' if self._has_spans else 'context']}."
            for error in match.errors
        ]
        answer = list(dict.fromkeys(example.text[s:e] for s, e, *_ in found["spans"])) if self._has_spans else found
        feedback = " ".join([*faults, right]) if faults else "Right."
        return Attempt(answer, match, self.task.score(match.counts) / 100, feedback)


def _select_excerpts(benchmark: Benchmark, calls: int | None) -> tuple[list[Example], list[Example]]:
    """The excerpts that macgraph learns from, for an optimiser, which quotes whole examples.

    It also scores each candidate on all that it has for validation, so of those excerpts it gets a sample.
    """
    settings, held_out = Settings(task=benchmark.data.task), benchmark.examples("val")
    train, val = (Excerpts(whole, benchmark.task, settings).all for whole in (benchmark.examples("train"), held_out))
    most = max(len(held_out), (calls or 0) // VALIDATIONS)
    return train, random.Random(benchmark.seed).sample(val, most) if len(val) > most else val


def run_optimiser(optimise: Callable[[Harness], Program], benchmark: Benchmark, calls: int) -> RowResult:
    with closing(Harness(benchmark, calls)) as harness:
        if calls < (least := 2 * len(harness.val) + 2 * BATCH + 1):
            raise InputError(
                f"An optimiser cannot try one proposal in {calls} calls; give --max-calls {least} or more."
            )
        program, learning = optimise(harness), harness.spent()
    with closing(Harness(benchmark)) as harness:
        test = benchmark.examples("test")
        matches = {e.id: a.match for e, a in zip(test, harness.attempts(program, test), strict=True) if a.match}
        learned = [program.instruction] * (program.instruction not in ("", harness.start))
        learned += [f"and {len(program.demos)} demonstration(s)"] * bool(program.demos)
        return RowResult(matches, harness.meter.spent(), learning, learned)
