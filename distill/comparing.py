"""Each role with its adapter against the base model, on the same held-out inputs (the MAC paper's Table 6)."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from macgraph.distill.traces import TeacherCall
from macgraph.models.gateway import Gateway
from macgraph.models.replies import object_schema, parse_json
from macgraph.models.request import Request
from macgraph.state.example import Json, fold
from macgraph.state.prompt import Prompt
from macgraph.store.calls import Reply
from macgraph.tasks.protocol import Match
from macgraph.tasks.scoring import summarise_gain

JUDGE_TOKENS = 64
_CHOICE = object_schema(better={"type": "string", "enum": ["A", "B"]})
_VERDICTS = {("A", "B"): "base", ("B", "A"): "adapter", ("A", "A"): "tie", ("B", "B"): "tie"}


def compare_annotations(base: Sequence[TeacherCall], adapted: Sequence[TeacherCall]) -> dict[str, Json]:
    task = base[0].run.task

    def matches(traces: Sequence[TeacherCall]) -> dict[str, Match]:
        found = (t.question and t.question.match(task, t.reply, t.request.schema) for t in traces)
        return {str(number): match for number, match in enumerate(found) if match}

    old, new = matches(base), matches(adapted)
    unusable = {"base": len(base) - len(old), "adapter": len(base) - len(new)}
    return {"scores": summarise_gain(task, old, new), "unusable": unusable}


def compare_agreement(
    teacher: Sequence[TeacherCall], base: Sequence[TeacherCall], adapted: Sequence[TeacherCall]
) -> dict[str, Json]:
    """For answers about one rule. One wins if it alone is the teacher's."""
    verdicts = Counter(dict.fromkeys(("base", "adapter", "tie", "no_verdict"), 0))
    for right, old, new in zip(teacher, base, adapted, strict=True):
        agrees = old.answer == right.answer, new.answer == right.answer
        verdicts[{(True, False): "base", (False, True): "adapter"}.get(agrees, "tie")] += 1
    return {"wins": dict(verdicts)}


def compare_edits(base: Sequence[TeacherCall], adapted: Sequence[TeacherCall], judge: Gateway) -> dict[str, Json]:
    """Count the judge's verdicts. A reply wins if it is preferred in both orders, or if the other is unusable."""
    prompt = Prompt(Path(__file__).with_name("judge.prompt").read_text(encoding="utf-8"))
    verdicts, requests = Counter(dict.fromkeys(("base", "adapter", "tie", "no_verdict"), 0)), []
    for old, new in zip(base, adapted, strict=True):
        if fold(old.answer or "") == fold(new.answer or ""):
            verdicts["tie"] += 1
        elif not old.answer or not new.answer:
            verdicts["base" if old.answer else "adapter"] += 1
        else:
            turns = old.request.messages  # without the prompt's examples, which a judge would take for replies
            asked = "\n".join(dict.fromkeys([turns[0][1], turns[-1][1]]))
            for first, second in ((old, new), (new, old)):
                messages = prompt.render(request=asked, first=first.answer, second=second.answer)
                requests.append(Request("judge", messages, _CHOICE, JUDGE_TOKENS))
    choices = [_parse_choice(reply) for reply in judge.ask(requests)]
    for both in zip(choices[::2], choices[1::2], strict=True):
        verdicts[_VERDICTS.get(both, "no_verdict")] += 1
    return {"wins": dict(verdicts), "judge": str(judge.backends["judge"].model)}


def _parse_choice(reply: Reply) -> str:
    try:
        return str(parse_json(reply)["better"]).strip().upper()
    except (ValueError, LookupError, TypeError):
        return ""
