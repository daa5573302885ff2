"""What rules do on a project's documents: each rule's marks, what a change would gain and break, and the leakage."""

from collections.abc import Sequence

from macgraph.learning.evidence import bound_leakage
from macgraph.rules.ranges import sticks_out
from macgraph.state.example import Example, Json, Range
from macgraph.state.inference import WITHOUT_MODEL
from macgraph.state.rules import Rule, marking_rules, needs_model
from macgraph.tasks.scoring import summarise_matches
from macgraph.web.workbench.rule_set import RuleSet, list_answers

SHOWN, CONTEXT_CHARS = 40, 70
UNLABELLED_READ = 30
FEWEST_TO_JUDGE = 8


def weigh_rules(rules: RuleSet, unlabelled: Sequence[Example]) -> dict[str, dict[str, Json]]:
    """By rule: how many of its marks a person's labels confirm, how many they do not, and some of each."""
    examples = [*rules.labelled, *unlabelled]
    marks: dict[str, dict[str, list[Json]]] = {}
    for at, (example, answer) in enumerate(zip(examples, _find(rules, examples, rules.rules), strict=True)):
        for start, end, _, name, _ in answer["spans"]:
            verdict = (
                "unchecked" if at >= len(rules.labelled) else "right" if _touches(example, (start, end)) else "wrong"
            )
            marks.setdefault(name, {"right": [], "wrong": [], "unchecked": []})[verdict].append((example, (start, end)))
    return {name: {verdict: _sample(own) for verdict, own in found.items()} for name, found in marks.items()}


def try_rules(rules: RuleSet, proposed: list[Rule], unlabelled: Sequence[Example]) -> dict[str, Json]:
    examples = [*rules.labelled, *unlabelled]
    before, after = (
        [[span.place for span in a["spans"]] for a in _find(rules, examples, each)] for each in (rules.rules, proposed)
    )
    found: dict[str, list[Json]] = {
        name: [] for name in ("found", "spared", "missed", "false_alarms", "marked", "unmarked")
    }
    for at, (example, old, new) in enumerate(zip(examples, before, after, strict=True)):
        gained, lost = (
            [p for p in these if sticks_out(example.text, p, those)] for these, those in ((new, old), (old, new))
        )
        if at >= len(rules.labelled):
            changes = {"marked": gained, "unmarked": lost}
        else:
            changes = {
                "found": [place for place in gained if _touches(example, place)],
                "false_alarms": [place for place in gained if not _touches(example, place)],
                "missed": [place for place in lost if _touches(example, place)],
                "spared": [place for place in lost if not _touches(example, place)],
            }
        for name, places in changes.items():
            found[name] += [(example, place) for place in places]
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


def _find(rules: RuleSet, examples: Sequence[Example], listed: list[Rule]) -> list[Json]:
    """With no language model, which would take too long."""
    quick = [rule for rule in listed if not needs_model(rule)]
    if not marking_rules(quick):
        return [{"spans": []} for _ in examples]
    stored = rules.engine.stored.model_copy(update={"rules": quick, "combination": WITHOUT_MODEL})
    return list_answers(rules.engine.revise(stored, rules.engine.corrections), examples)


def _touches(example: Example, place: Range) -> bool:
    return any(span.start < place[1] and place[0] < span.end for span in example.spans)


def _sample(marks: Sequence[tuple[Example, Range]]) -> dict[str, Json]:
    shown = [
        {
            "document": int(example.id),
            "before": example.text[max(0, start - CONTEXT_CHARS) : start],
            "phrase": example.text[start:end],
            "after": example.text[end : end + CONTEXT_CHARS],
        }
        for example, (start, end) in marks[:SHOWN]
    ]
    return {"count": len(marks), "shown": shown}
