"""From traces to a data set for each role."""

import logging
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from macgraph.distill.teachers import ask_teachers
from macgraph.distill.traces import TeacherCall, TeacherRun
from macgraph.state.distillation import Collecting
from macgraph.state.endpoints import Role
from macgraph.state.example import Json, fold

MAX_HELD_OUT = 100  # as in the paper
MAX_SAMPLES = 4  # for each trace that is lacking, and for each input
TOP_UP_TEMPERATURE = 1.0

log = logging.getLogger("macgraph")


def split_traces(runs: Sequence[TeacherRun], role: Role, seed: int) -> tuple[list[TeacherCall], list[TeacherCall]]:
    """Traces to learn from, and one trace for each input that is held out for a comparison.

    The annotator's are the validation passages. An agent's successes are too few to spare, so it holds out a fifth of
    the inputs on which it never succeeded.
    """
    traces = sorted((trace for run in runs for trace in run.traces(role)), key=lambda trace: trace.prompt)
    random.Random(seed).shuffle(traces)
    if role == "annotator":
        held = {_input_of(trace): trace for trace in traces if trace.question and trace.question.split == "val"}
    else:
        won = {trace.prompt for trace in traces if trace.succeeded}
        held = dict(list({trace.prompt: trace for trace in traces if trace.prompt not in won}.items())[::5])
    lessons = [trace for trace in traces if trace.is_lesson and trace.succeeded and _input_of(trace) in held]
    compared = lessons or [trace for trace in held.values() if not trace.is_lesson]
    return [trace for trace in traces if _input_of(trace) not in held], compared[:MAX_HELD_OUT]


def _input_of(trace: TeacherCall) -> str:
    """The key of a call's input. A passage is one input under whatever rules, and in whichever run."""
    return fold(trace.question.passage.text) if trace.question else trace.prompt


def collect_samples(
    role: Role, pool: list[TeacherCall], settings: Collecting, calls_file: Path
) -> tuple[list[TeacherCall], dict[str, Json]]:
    """The data set, and the statistics of the MAC paper's Table 11."""
    usable = _deduplicate(trace for trace in pool if trace.succeeded or settings.all_traces)
    kept = _drop_surplus_noes(usable, settings.most_traces)[: settings.most_traces]
    recorded, fewest = len(kept), min(settings.fewest_traces, settings.most_traces)
    repeatable = [trace for trace in pool if not trace.is_lesson]  # another sample of a verdict teaches nothing new
    if settings.top_up and repeatable and recorded < fewest:
        log.info("The %s has %d of %d traces, so the teacher is asked again.", role, recorded, fewest)
        requests = _repeat_requests(repeatable, fewest - recorded)
        while due := list(islice(requests, fewest - len(kept))):
            new = ask_teachers(role, calls_file, due)
            kept = _deduplicate([*kept, *(t for t in new if t.succeeded or settings.all_traces or not t.question)])
    prompts, replies = sum(t.reply.prompt_tokens for t in kept), sum(t.reply.reply_tokens for t in kept)
    return kept, {
        "calls": len(pool),
        "samples": len(kept),
        "topped_up": len(kept) - recorded,
        "input_tokens": prompts,
        "output_tokens": replies,
        "mean_input_tokens": round(prompts / max(1, len(kept)), 1),
        "mean_output_tokens": round(replies / max(1, len(kept)), 1),
        "enough": len(kept) >= fewest,
    }


def _deduplicate(traces: Iterable[TeacherCall]) -> list[TeacherCall]:
    return list({(trace.prompt, fold(answer)): trace for trace in traces if (answer := trace.answer)}.values())


def _drop_surplus_noes(traces: list[TeacherCall], most: int) -> list[TeacherCall]:
    """Most questions get a No. Where not all fit, those go first, or a student would learn to say nothing else."""
    answers = [trace.answer for trace in traces]
    noes = [number for number, answer in enumerate(answers) if answer == "No"]
    surplus = max(0, min(len(traces) - most, len(noes) - answers.count("Yes")))
    dropped = {noes[step * len(noes) // surplus] for step in range(surplus)}  # evenly, since the list may yet be cut
    return [trace for number, trace in enumerate(traces) if number not in dropped]


def _repeat_requests(pool: list[TeacherCall], lacking: int) -> Iterator[TeacherCall]:
    """Further samples to ask for. New edits go untried, so successful inputs come first."""
    inputs = list({trace.prompt: trace for trace in sorted(pool, key=lambda trace: not trace.succeeded)}.values())
    for number, trace in enumerate(islice(cycle(inputs), MAX_SAMPLES * min(len(inputs), lacking))):
        # Runs count their samples upwards, so these are new calls.
        yield replace(trace, request=replace(trace.request, temperature=TOP_UP_TEMPERATURE, sample=-1 - number))
