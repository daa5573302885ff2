"""What the Decision, Creator and Editor agents share: their briefing, and the call."""

from macgraph.models.replies import json_of
from macgraph.models.request import Request
from macgraph.runtime.session import Session
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.learn import LearnState, Mistake, Refusal, Update, proposal_of
from macgraph.state.prompt import Prompt
from macgraph.state.rules import numbered, prose
from macgraph.state.settings import Role

REPLY_TOKENS = 320
HOTTEST = 2.0
RULE_SCHEMA = {
    "type": "object",
    "properties": {"rule": {"type": "string"}},
    "required": ["rule"],
    "additionalProperties": False,
}


def ask(role: Role, state: LearnState, session: Session, schema: Json, **values: str) -> dict[str, Json]:
    """The agent's reply as an object. Raises ValueError when it is unusable."""
    settings = session.settings
    retry = settings.tries - state["tries_left"]
    temperature = round(min(HOTTEST, settings.temperature + retry * settings.temperature_step), 3)
    shown = settings.errors_shown
    while True:
        messages = Prompt(settings.prompts[role]).render(**_briefing(state, session, shown, retry), **values)
        sample = state["batch_number"] * settings.tries + retry
        [reply] = session.gateway.ask([Request(role, messages, schema, REPLY_TOKENS, temperature, sample)])
        if reply.finish != "too_long" or shown == 1:
            break
        shown //= 2
    if not isinstance(answer := json_of(reply), dict):
        raise ValueError("the reply is not a JSON object")
    return answer


def write_rule(role: Role, state: LearnState, session: Session) -> Update:
    proposal = proposal_of(state)
    try:
        text = ask(role, state, session, RULE_SCHEMA, reasoning=proposal["reasoning"], rule=proposal["old"]).get("rule")
        if not isinstance(text, str) or not text.strip():
            raise ValueError('the reply has no "rule"')
    except ValueError as problem:
        return unusable(role, problem)
    return {"proposal": {**proposal, "new": one_line(text), "proposed_by": role}}


def unusable(role: Role, problem: ValueError) -> Update:
    if isinstance(problem, InputError):
        raise problem
    return {"refusal": Refusal(verdict="unusable", reason=f"{role}: {problem}")}


def one_line(text: str) -> str:
    """Also replaces half an emoji, which could not be stored or sent."""
    return " ".join(text.encode(errors="replace").decode().split())


def _one_group(errors: list[Mistake], retry: int) -> list[Mistake]:
    """A small model can name what like errors share, and is lost among mixed ones. Each retry takes the next group."""
    groups = list(dict.fromkeys(error["group"] for error in errors))
    return [error for error in errors if error["group"] == groups[retry % len(groups)]]


def _briefing(state: LearnState, session: Session, shown: int, retry: int) -> dict[str, object]:
    errors, trend, phrases = [], [], ""
    for kind, heading in session.task.error_kinds.items():
        count = state["error_counts"].get(kind, 0)
        sample = [error for error in state["errors"] if error["kind"] == kind]
        sample = (_one_group(sample, retry) if session.settings.group_errors else sample)[:shown]
        errors += [f"{heading}: {count}", *(f'- "{error["phrase"]}" ({error["context"]})' for error in sample)]
        phrases = ", ".join(f'"{error["phrase"]}"' for error in sample) or phrases
        trend.append(f"{kind.replace('_', ' ')} " + ", ".join(str(past.get(kind, 0)) for past in state["trend"]))
    rejected = [f"- {rejection['edit']} ({rejection['reason']})" for rejection in state["rejections"]]
    return {
        "rules": numbered(prose(state["rules"])) or "(none)",
        "errors": "\n".join(errors),
        "phrases": phrases or "the marked phrases",  # of the costliest kind of error, which is the last
        "trend": "Earlier batches: " + "; ".join(trend) if state["trend"] else "",
        "rejected": "\n".join(["Already rejected, do not repeat:", *rejected]) if rejected else "",
        "max_rules": session.settings.max_rules,
        "max_rule_chars": session.settings.max_rule_chars,
    }
