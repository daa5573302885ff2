"""What rules do on a project's documents: each rule's marks, what a change would gain and break, and the leakage."""

from collections import defaultdict
from collections.abc import Sequence

from macgraph.learning.evidence import bound_leakage
from macgraph.rules.ranges import sticks_out
from macgraph.state.example import Example, Json, Span
from macgraph.state.inference import WITHOUT_MODEL
from macgraph.state.rules import Rule, marking_rules, needs_model
from macgraph.tasks.scoring import summarise_matches
from macgraph.web.workbench.rule_set import RuleSet, list_answers

SHOWN, CONTEXT_CHARS = 40, 70
UNLABELLED_READ = 30
FEWEST_TO_JUDGE = 8
# What it is to gain or to lose a mark, by what the labels say of it.
_GAINED = {"right": "found", "wrong": "false_alarms", "unchecked": "marked"}
_LOST = {"right": "missed", "wrong": "spared", "unchecked": "unmarked"}


def weigh_rules(rules: RuleSet, unlabelled: Sequence[Example]) -> dict[str, dict[str, Json]]:
    """By rule: how many of its marks a person's labels confirm, how many they do not, and some of each."""
    examples = [*rules.labelled, *unlabelled]
    marks: defaultdict[str, dict[str, list[Json]]] = defaultdict(lambda: {verdict: [] for verdict in _GAINED})
    for at, (example, spans) in enumerate(zip(examples, _find(rules, examples, rules.rules), strict=True)):
        for span in spans:
            marks[span.rule][_judge(example, span, at < len(rules.labelled))].append((example, span))
    return {name: {verdict: _sample(own) for verdict, own in found.items()} for name, found in marks.items()}


def try_rules(rules: RuleSet, proposed: list[Rule], unlabelled: Sequence[Example]) -> dict[str, Json]:
    examples = [*rules.labelled, *unlabelled]
    before, after = _find(rules, examples, rules.rules), _find(rules, examples, proposed)
    found: dict[str, list[Json]] = {name: [] for name in (*_GAINED.values(), *_LOST.values())}
    for at, (example, old, new) in enumerate(zip(examples, before, after, strict=True)):
        for names, these, those in (_GAINED, new, old), (_LOST, old, new):
            for span in (span for span in these if sticks_out(example.text, span.place, those)):
                found[names[_judge(example, span, at < len(rules.labelled))]].append((example, span))
    return {name: _sample(own) for name, own in found.items()}


def estimate_leakage(rules: RuleSet, apart: list[Example], aim: float) -> dict[str, Json]:
    """On documents that were drawn at random and taught nothing. `verdict` says whether to go on labelling."""
    if not any(example.spans for example in apart):
        return {"documents": len(apart), "aim": aim, "verdict": "unknown"}
    task, answers = rules.engine.task, list_answers(rules.engine, apart)
    matches = [task.match(example, answer) for example, answer in zip(apart, answers, strict=True)]
    figures, (low, high) = summarise_matches(task, matches), bound_leakage(matches)
    verdict = "few" if len(apart) < FEWEST_TO_JUDGE else "met" if high <= aim else "missed" if low > aim else "unsure"
    shares = {"leakage": figures["leakage"], "on_target": figures["on_target"], "low": low, "high": high}
    return {"documents": len(apart), "aim": aim, "verdict": verdict, **shares}


def _find(rules: RuleSet, examples: Sequence[Example], listed: list[Rule]) -> list[list[Span]]:
    """With no language model, which would take too long."""
    quick = [rule for rule in listed if not needs_model(rule)]
    if not marking_rules(quick):
        return [[] for _ in examples]
    stored = rules.engine.stored.model_copy(update={"rules": quick, "combination": WITHOUT_MODEL})
    return [found["spans"] for found in list_answers(rules.engine.revise(stored, rules.engine.corrections), examples)]


def _judge(example: Example, mark: Span, is_labelled: bool) -> str:
    touches = any(span.start < mark.end and mark.start < span.end for span in example.spans)
    return "unchecked" if not is_labelled else "right" if touches else "wrong"


def _sample(marks: Sequence[tuple[Example, Span]]) -> dict[str, Json]:
    shown = [
        {
            "document": int(example.id),
            "before": example.text[max(0, start - CONTEXT_CHARS) : start],
            "phrase": example.text[start:end],
            "after": example.text[end : end + CONTEXT_CHARS],
        }
        for example, (start, end, *_) in marks[:SHOWN]
    ]
    return {"count": len(marks), "shown": shown}
