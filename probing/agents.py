"""What a probe's nodes share: asking an agent, and the traces under way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from macgraph.models.replies import parse_json
from macgraph.models.request import Request
from macgraph.probing.session import ProbeSession
from macgraph.probing.traces import EditTrace
from macgraph.state.endpoints import ProbeRole
from macgraph.state.example import Json
from macgraph.state.probe import ProbeState
from macgraph.state.prompt import Prompt

REPLY_TOKENS = 160

T = TypeVar("T")


@dataclass(frozen=True)
class Query:
    """What fills one prompt, and how its reply is sampled."""

    values: dict[str, str]
    schema: Json
    temperature: float = 0.0
    sample: int = 0
    echoed: str = ""  # a text that the reply has to repeat


def ask_probe_agent(
    role: ProbeRole, questions: Sequence[Query], session: ProbeSession, read: Callable[[Json], T]
) -> list[T | None]:
    """Ask an agent each question, and parse its replies with `read`. None stands for an unusable one."""
    prompt, goal = Prompt(session.settings.prompts[role]), session.settings.goal
    rendered = (prompt.render(goal=goal, **q.values) for q in questions)
    requests = [
        Request(role, messages, q.schema, REPLY_TOKENS + len(q.echoed), q.temperature, q.sample)
        for q, messages in zip(questions, rendered, strict=True)
    ]
    answers: list[T | None] = []
    for reply in session.gateway.ask(requests):
        try:
            answers.append(read(parse_json(reply)))
        except (ValueError, KeyError, TypeError):
            answers.append(None)
    return answers


def require_text(value: Json) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("no text")
    return value.encode(errors="replace").decode().strip()


def load_wave(state: ProbeState, session: ProbeSession) -> list[EditTrace]:
    return [trace for trace in session.folder.traces(state["wave"]) if not trace.invalid]
