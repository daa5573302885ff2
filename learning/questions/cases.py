"""The phrases of the training examples, each with what the labels want and what the rules do."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from macgraph.documents.view import View
from macgraph.learning.learn_session import LearnSession
from macgraph.rules.prose.candidates import find_figures, find_names
from macgraph.rules.prose.question import FIGURES, NAMES, NEAR_MISSES
from macgraph.state.example import Example, Range, Span
from macgraph.state.rules import Rule
from macgraph.state.tries import Mistake
from macgraph.tasks.spans.errors import FALSE_ALARM, MISSED, build_span_mistake

MOSTLY = 0.75  # of a phrase's characters


@dataclass(frozen=True)
class Case:
    example: Example
    place: Range
    passage: str  # in which it is asked about
    phrase: str
    finders: frozenset[str]  # that propose it
    wanted: Span | None  # the labelled span, or None if it touches none
    mark: Span | None
    worth: float  # points that getting it wrong costs

    def as_mistake(self, context_chars: int) -> Mistake:
        kind, label = (MISSED, self.wanted.label) if self.wanted else (FALSE_ALARM, "")
        mistake = build_span_mistake(kind, self.example, self.place, label, context_chars)
        return {**mistake, "rule": self.mark.rule} if self.mark else mistake


class Loss:
    """What errors cost, counted from a perfect score. From a score of 0, any rule that marked much would gain."""

    def __init__(self, examples: Sequence[Example], session: LearnSession) -> None:
        perfect = Counter[str]()
        for example in examples:
            perfect.update(session.task.match(example, {"spans": example.spans, "dropped": 0}).counts)

        def cost(**change: int) -> float:
            return 100 - session.task.score(
                {name: perfect[name] + change.get(name, 0) for name in perfect | Counter(change)}
            )

        self.missed, self.false_alarm = cost(tp=-1, fn=1), cost(fp=1)
        self.leaked_char, self.excess_char = cost(leaked_chars=1, marked_chars=-1), cost(marked_chars=1)

    def of_phrase(self, phrase: str, is_wanted: bool) -> float:
        whole, by_char = (self.missed, self.leaked_char) if is_wanted else (self.false_alarm, self.excess_char)
        return whole + by_char * len("".join(phrase.split()))


def list_cases(examples: Sequence[Example], rules: list[Rule], loss: Loss, session: LearnSession) -> list[Case]:
    """Those that a question could change. A mark with wrong edges is none: no rule about meaning would mend it."""
    found = session.answers(examples, rules).found
    texts = session.span_annotator.read_texts(tuple(examples))
    cases: dict[tuple[str, str], Case] = {}
    for example, view, near_misses in zip(examples, texts.views, texts.find_near_misses(rules), strict=True):
        if example.id not in found:
            continue
        proposed = {NAMES: find_names(view.text), FIGURES: find_figures(view.text), NEAR_MISSES: near_misses}
        finders = {name: {view.to_source(*place) for place in places} for name, places in proposed.items()}
        passages = [passage.text for passage in session.task.passages(view.text)]
        for place, wanted, mark in _judge(example, found[example.id]["spans"], set().union(*finders.values())):
            phrase = View(example.text[slice(*place)]).text
            if passage := next((text for text in passages if phrase in text), None):
                own = frozenset(name for name, places in finders.items() if _is_mostly_within(place, places))
                worth = loss.of_phrase(phrase, bool(wanted))
                cases.setdefault((example.id, phrase), Case(example, place, passage, phrase, own, wanted, mark, worth))
    return list(cases.values())


def _judge(
    example: Example, marks: list[Span], proposed: set[Range]
) -> Iterator[tuple[Range, Span | None, Span | None]]:
    """Each place, with its labelled span and its mark."""

    def find_touching(spans: Sequence[Span], place: Range) -> Span | None:
        return next((span for span in spans if span.start < place[1] and place[0] < span.end), None)

    for wanted in example.spans:
        is_leaked = not _is_mostly_within(wanted.place, [mark.place for mark in marks])
        yield wanted.place, wanted, None if is_leaked else find_touching(marks, wanted.place)
    yield from ((mark.place, None, mark) for mark in marks if not find_touching(example.spans, mark.place))
    yield from ((place, None, None) for place in sorted(proposed) if not find_touching([*example.spans, *marks], place))


def _is_mostly_within(place: Range, others: Iterable[Range]) -> bool:
    shared = {at for start, end in others for at in range(max(start, place[0]), min(end, place[1]))}
    return len(shared) >= MOSTLY * (place[1] - place[0])
