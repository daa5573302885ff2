"""Misses and false alarms."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

import regex

from macgraph.state.example import Example, Range
from macgraph.state.tries import Counts, Mistake
from macgraph.tasks.protocol import UNLABELLED, ErrorPolicy
from macgraph.tasks.spans.metrics import f_beta

MISSED, FALSE_ALARM = "missed", "false_alarm"
LONGEST_PHRASE_SHOWN = 100


def build_span_policy(beta: float, in_singular: bool = False) -> ErrorPolicy:
    def cost(kind: str, counts: Counts) -> float:
        reached = f_beta(counts, beta) / 100
        return 1 + beta**2 - reached if kind == MISSED else reached

    # Misses come last, where a small model heeds them most: they cost more than false alarms.
    headings = {FALSE_ALARM: "Marked by mistake", MISSED: "Missed"}
    verbs = {FALSE_ALARM: "Do not mark", MISSED: "Mark"}
    goals = {kind: f'Start the rule with "{verb}{" any" * in_singular}".' for kind, verb in verbs.items()}
    return ErrorPolicy(headings, 2, frozenset([FALSE_ALARM]), cost, _drop_near_misses, goals)


def build_span_mistake(kind: str, example: Example, place: Range, label: str, context_chars: int) -> Mistake:
    start, end = place
    phrase = example.text[start:end]
    shown = phrase if len(phrase) <= LONGEST_PHRASE_SHOWN else phrase[:LONGEST_PHRASE_SHOWN] + "…"
    before, after = example.text[max(0, start - context_chars) : start], example.text[end : end + context_chars]
    if start > context_chars:
        before = before.split(" ", 1)[-1]
    if end + context_chars < len(example.text):
        after = after.rsplit(" ", 1)[0]
    context = " ".join(f"{before}_{after}".split())
    return Mistake(kind=kind, group=label or _shape(phrase), example=example.id, phrase=shown, context=context)


def list_words(text: str) -> list[str]:
    return regex.findall(r"\p{L}{2,}", text.casefold())


def find_often_labelled(examples: Sequence[Example]) -> set[str]:
    """The words that stand in a labelled span at least a third of the time."""
    anywhere = Counter(word for example in examples for word in list_words(example.text))
    labelled = Counter(word for e in examples for span in e.spans for word in list_words(e.text[span.start : span.end]))
    return {word for word, count in labelled.items() if 3 * count >= anywhere[word]}


def _shape(phrase: str) -> str:
    """A group for an unlabelled phrase: the categories of its first and last characters."""
    return UNLABELLED + unicodedata.category(phrase[0]) + unicodedata.category(phrase[-1])


def _drop_near_misses(errors: list[Mistake]) -> list[Mistake]:
    """Drop false alarms inside a miss, such as "Roe" for "Ms Roe", which would yield a rule against names."""
    missed: defaultdict[str, list[str]] = defaultdict(list)
    for error in errors:
        if error["kind"] == MISSED:
            missed[error["example"]].append(error["phrase"])
    return [e for e in errors if e["kind"] != FALSE_ALARM or not any(e["phrase"] in p for p in missed[e["example"]])]
