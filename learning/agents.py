"""What the Decision, Creator and Editor agents share: their briefing, and the call."""

from macgraph.learning.learn_session import LearnSession
from macgraph.models.replies import parse_object
from macgraph.models.request import Request
from macgraph.rules.lint import MAX_RULE_CHARS
from macgraph.state.endpoints import Role
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.learn import REFUSED, LearnState, Mistake, Refusal, Update, cluster_of, current_errors
from macgraph.state.prompt import Prompt
from macgraph.state.rules import model_rules, number_rules
from macgraph.state.settings import Settings
from macgraph.store.calls import Reply
from macgraph.tasks.protocol import UNLABELLED

REPLY_TOKENS = {"short": 320, "full": 640}
MAX_TEMPERATURE = 2.0
GUIDELINE_CHARS = {"short": 1200, "full": 24000}  # of the annotators' guidelines that a writer sees at once
CANDIDATE_STRIDE = 10**9  # in sample numbers, so that asking for more leaves the earlier requests as they were


def ask_agent(
    role: Role, state: LearnState, session: LearnSession, schema: Json, times: int = 1, **values: str
) -> list[dict[str, Json]]:
    """The usable ones of `times` replies, each hotter than the last. Raises ValueError when there is none."""
    settings, cluster = session.settings, cluster_of(state)
    retry = settings.tries - state["tries_left"]
    failures = state["failures"].get(cluster["name"], 0) if cluster else retry
    base, step = settings.temperature, settings.temperature_step
    temperatures = [round(min(MAX_TEMPERATURE, base + (failures + n) * step), 3) for n in range(times)]
    sample = state["batch_number"] * settings.tries + retry
    shown, max_tokens = settings.errors_shown, REPLY_TOKENS[settings.prompt_size or "short"]
    while True:
        messages = Prompt(settings.prompts[role]).render(**_build_briefing(state, session, shown), **values)
        requests = [
            Request(role, messages, schema, max_tokens, temperature, sample + n * CANDIDATE_STRIDE)
            for n, temperature in enumerate(temperatures)
        ]
        replies = session.gateway.ask(requests)
        if replies[0].finish != "too_long" or shown == 1:
            return _parse_replies(replies)
        shown //= 2


def decode_sample_number(request: Request, settings: Settings) -> tuple[int, int]:
    """The batch number and the retry that an agent's request was made for."""
    return divmod(request.sample % CANDIDATE_STRIDE, settings.tries)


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


def _build_briefing(state: LearnState, session: LearnSession, shown: int) -> dict[str, object]:
    settings, cluster = session.settings, cluster_of(state)
    errors, trend, phrases = [], [], ""
    for kind, heading in session.task.errors.headings.items():
        sample = [error for error in current_errors(state) if error["kind"] == kind][:shown]
        # Misses and false alarms weigh against each other. But a small model takes "Wrong function: 0" for a fault.
        if sample or (session.task.errors.excess and not cluster):
            count = cluster["size"] if cluster else state["error_counts"].get(kind, 0)
            errors += [f"{heading}: {count}", *map(_format_error, sample)]
        phrases = ", ".join(f'"{error["phrase"]}"' for error in sample) or phrases
        trend.append(f"{kind.replace('_', ' ')} " + ", ".join(str(past.get(kind, 0)) for past in state["trend"]))
    if cluster and not (label := cluster["errors"][0]["group"]).startswith(UNLABELLED):
        errors.append(f"Label: {label}")
    rejected = [f"- {rejection['edit']} ({rejection['reason']})" for rejection in state["rejections"]]
    # They shrink with the errors, until the prompt fits the model's context.
    room = GUIDELINE_CHARS[settings.prompt_size or "short"] * shown // settings.errors_shown
    advice = session.guidelines.about(current_errors(state), room)
    kinds = {error["kind"] for error in current_errors(state)}
    return {
        "rules": number_rules(model_rules(state["rules"])) or "(none)",
        "errors": "\n".join(errors) or "No errors.",
        "phrases": phrases or "the marked phrases",  # of the costliest kind of error, which is the last
        "trend": "Earlier batches: " + "; ".join(trend) if state["trend"] else "",
        "rejected": "\n".join(["Already rejected, do not repeat:", *rejected]) if rejected else "",
        "refused": "\n".join(line for line in rejected if f"({REFUSED}" in line),
        "guidelines": "\n".join(["From the annotators' guidelines:", *advice]) if advice else "",
        "goal": session.task.errors.goals.get(min(kinds), "") if len(kinds) == 1 else "",
        "max_rules": settings.max_rules,
        "max_rule_chars": MAX_RULE_CHARS,
    }


def _format_error(error: Mistake) -> str:
    return f'- "{error["phrase"]}"' + (f" ({error['context']})" if error["context"] else "")
