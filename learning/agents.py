"""What the Decision, Creator and Editor agents share: their briefing, and the call."""

from collections.abc import Callable
from dataclasses import dataclass, field

from macgraph.learning.learn_session import LearnSession
from macgraph.models.replies import parse_object
from macgraph.models.request import Request
from macgraph.rules.lint import MAX_RULE_CHARS
from macgraph.state.endpoints import Role
from macgraph.state.errors import InputError
from macgraph.state.example import Json, one_line
from macgraph.state.learn import LearnState, cluster_of
from macgraph.state.prompt import Prompt
from macgraph.state.rules import Rule, describe_edit, model_rules, needs_model, number_rules
from macgraph.state.run import Update
from macgraph.state.settings import Settings
from macgraph.state.tries import REFUSED, Cluster, Counts, Mistake, Refusal, Rejection
from macgraph.store.calls import Reply
from macgraph.tasks.protocol import UNLABELLED
from macgraph.tasks.traced import PROMPT_HEADING

REPLY_TOKENS = {"short": 320, "full": 640}
MAX_TEMPERATURE = 2.0
GUIDELINE_CHARS = {"short": 1200, "full": 24000}  # of the annotators' guidelines that a writer sees at once
CANDIDATE_STRIDE = 10**9  # in sample numbers, so that asking for more leaves the earlier requests as they were
REJECTIONS_SHOWN, EDIT_CHARS_SHOWN = 3, 160


@dataclass(frozen=True)
class Briefing:
    """All that an agent is told about one try."""

    rules: list[Rule]
    cluster: Cluster | None = None  # like errors, in place of the batch's
    errors: list[Mistake] = field(default_factory=list)
    error_counts: Counts = field(default_factory=dict)
    trend: list[Counts] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    contrast: list[str] = field(default_factory=list)  # phrases like the errors, which the rule must not fit
    opening: str = ""  # the words with which the rule is to begin
    failures: int = 0  # each makes the next reply hotter
    sample: int = 0  # tells the call from that of another try with the same prompt


Writer = Callable[[Briefing, LearnSession], str]  # asks an agent for one rule


def brief(state: LearnState, settings: Settings) -> Briefing:
    """The briefing for the try under way."""
    cluster, retry = cluster_of(state), settings.tries - state["tries_left"]
    return Briefing(
        state["rules"],
        cluster,
        state["errors"],
        state["error_counts"],
        state["trend"],
        state["rejections"],
        failures=state["failures"].get(cluster["name"], 0) if cluster else retry,
        sample=state["batch_number"] * settings.tries + retry,
    )


def decode_sample_number(request: Request, settings: Settings) -> tuple[int, int]:
    """The batch number and the retry that an agent's request was made for."""
    return divmod(request.sample % CANDIDATE_STRIDE, settings.tries)


def ask_agent(
    role: Role, briefing: Briefing, session: LearnSession, schema: Json, times: int = 1, **values: str
) -> list[dict[str, Json]]:
    """The usable ones of `times` replies, each hotter than the last. Raises ValueError when there is none."""
    settings = session.settings
    base, step = settings.temperature, settings.temperature_step
    temperatures = [round(min(MAX_TEMPERATURE, base + (briefing.failures + n) * step), 3) for n in range(times)]
    shown, max_tokens = settings.errors_shown, REPLY_TOKENS[settings.prompt_size or "short"]
    while True:
        told = _put_in_words(briefing, session, shown) | values
        messages = Prompt(settings.prompts[role]).render(**told)
        requests = [
            Request(role, messages, schema, max_tokens, heat, briefing.sample + n * CANDIDATE_STRIDE, told=told)
            for n, heat in enumerate(temperatures)
        ]
        replies = session.gateway.ask(requests)
        if replies[0].finish != "too_long" or shown == 1:
            return _parse_replies(replies)
        shown //= 2


def _parse_replies(replies: list[Reply]) -> list[dict[str, Json]]:
    answers, problems = [], []
    for reply in replies:
        try:
            answers.append(parse_object(reply))
        except ValueError as problem:
            problems.append(problem)
    if not answers:
        raise problems[0]
    return answers


def refuse_unusable(role: Role, problem: ValueError) -> Update:
    """The update that ends a try whose reply could not be used."""
    if isinstance(problem, InputError):
        raise problem
    return {"refusal": Refusal(verdict="unusable", reason=f"{role}: {problem}")}


def _put_in_words(briefing: Briefing, session: LearnSession, shown: int) -> dict[str, object]:
    """The briefing as the values of a prompt's template."""
    settings, cluster = session.settings, briefing.cluster
    mistakes = cluster["errors"] if cluster else briefing.errors
    errors, trend, phrases = [], [], ""
    for kind, heading in session.task.errors.headings.items():
        sample = [error for error in mistakes if error["kind"] == kind][:shown]
        # Misses and false alarms weigh against each other. But a small model takes "Wrong function: 0" for a fault.
        if sample or (session.task.errors.excess and not cluster):
            count = cluster["size"] if cluster else briefing.error_counts.get(kind, 0)
            errors += [f"{heading}: {count}", *map(_format_error, sample)]
        phrases = ", ".join(f'"{error["phrase"]}"' for error in sample) or phrases
        trend.append(f"{kind.replace('_', ' ')} " + ", ".join(str(past.get(kind, 0)) for past in briefing.trend))
    if cluster and not (label := mistakes[0]["group"]).startswith(UNLABELLED):
        errors.append(f"Label: {label}")
    rejected = _list_last_rejections(briefing.rejections, session)
    # They shrink with the errors, until the prompt fits the model's context.
    room = GUIDELINE_CHARS[settings.prompt_size or "short"] * shown // settings.errors_shown
    advice = session.guidelines.about(mistakes, room)
    contrast = ", ".join(f'"{one_line(phrase)[:EDIT_CHARS_SHOWN]}"' for phrase in briefing.contrast[:shown])
    kinds = {error["kind"] for error in mistakes}
    goal = session.task.errors.goals.get(min(kinds), "") if len(kinds) == 1 else ""
    return {
        "rules": number_rules(model_rules(briefing.rules)) or "(none)",
        "errors": _drop_repeated_prompts("\n".join(errors)) or "No errors.",
        "phrases": phrases or "the marked phrases",  # of the costliest kind of error, which is the last
        "trend": "Earlier batches: " + "; ".join(trend) if briefing.trend else "",
        "rejected": "\n".join(["Already rejected, do not repeat:", *rejected]) if rejected else "",
        "refused": "\n".join(line for line in rejected if f"({REFUSED}" in line),
        "guidelines": "\n".join(["From the annotators' guidelines:", *advice]) if advice else "",
        "contrast": f"Other phrases, which it must not fit: {contrast}" if contrast else "",
        "goal": f"Begin with: {briefing.opening}" if briefing.opening else goal,
        "max_rules": settings.max_rules,
        "max_rule_chars": MAX_RULE_CHARS,
    }


def _list_last_rejections(rejections: list[Rejection], session: LearnSession) -> list[str]:
    lines: dict[str, None] = {}
    for rejection in reversed(rejections):
        if len(lines) < REJECTIONS_SHOWN and needs_model(edit := rejection["edit"]):
            # Shown its own quotation again, a model would quote it again.
            is_private = session.settings.refuse_private_values and session.private_values.quoted_in(edit["new"])
            shown = f"{edit['action']} a rule" if is_private else describe_edit(edit, EDIT_CHARS_SHOWN)
            lines[f"- {shown} ({rejection['reason']})"] = None
    return list(reversed(lines))


def _drop_repeated_prompts(errors: str) -> str:
    """A program's system prompt comes with each of its errors, and is shown once."""
    lines = errors.split("\n")
    return "\n".join(
        line for n, line in enumerate(lines) if not (line.startswith(PROMPT_HEADING) and line in lines[:n])
    )


def _format_error(error: Mistake) -> str:
    return f'- "{error["phrase"]}"' + (f" ({error['context']})" if error["context"].strip("_") else "")
