"""What a probe's nodes share: asking an agent, the traces under way, and the journal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from macgraph.models.replies import json_of
from macgraph.models.request import Request
from macgraph.probing.session import ProbeSession
from macgraph.state.endpoints import ProbeRole
from macgraph.state.example import Json
from macgraph.state.learn import Update
from macgraph.state.probe import ProbeState, Trace
from macgraph.state.prompt import Prompt
from macgraph.store.journal import Step

REPLY_TOKENS = 160

T = TypeVar("T")


@dataclass(frozen=True)
class Question:
    values: dict[str, str]
    schema: Json
    temperature: float = 0.0
    sample: int = 0
    echoed: str = ""  # a text that the reply has to repeat


def ask(
    role: ProbeRole, questions: Sequence[Question], session: ProbeSession, read: Callable[[Json], T]
) -> list[T | None]:
    """None stands for a reply that cannot be used."""
    prompt, goal = Prompt(session.settings.prompts[role]), session.settings.goal
    requests = [
        Request(
            role, prompt.render(goal=goal, **q.values), q.schema, REPLY_TOKENS + len(q.echoed), q.temperature, q.sample
        )
        for q in questions
    ]
    answers: list[T | None] = []
    for reply in session.gateway.ask(requests):
        try:
            answers.append(read(json_of(reply)))
        except (ValueError, KeyError, TypeError):
            answers.append(None)
    return answers


def text_of(value: Json) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("no text")
    return value.encode(errors="replace").decode().strip()


def under_way(state: ProbeState, session: ProbeSession) -> list[Trace]:
    return [trace for trace in session.folder.traces(state["wave"]) if not trace.invalid]


def record(state: ProbeState, session: ProbeSession, update: Update, verdict: str, **details: Json) -> Update:
    """Write a finished step to the journal, and tell whoever is watching."""
    update = {**update, "step": state["step"] + 1}
    after: Update = {**state, **update}
    step = Step(step=after["step"], batch=after["epoch"], version=after["version"], kind="probe", verdict=verdict)
    step.update(details)  # type: ignore[typeddict-item]
    session.folder.journal.record(step, after)
    session.on_step(step)
    return update
