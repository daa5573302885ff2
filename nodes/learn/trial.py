import random
from collections.abc import Iterator

from macgraph.learning.learn_session import Session
from macgraph.learning.trials import compared
from macgraph.nodes.learn.budget import within_budget
from macgraph.nodes.learn.gate import gate_for
from macgraph.state.combination import PATTERNS_ALONE
from macgraph.state.example import Example
from macgraph.state.learn import LearnState, Update, errors_under_way, proposal_of
from macgraph.state.rules import apply_edit, is_about_a_pattern
from macgraph.tasks.protocol import Match

ROUND = 8


@within_budget
def trial(state: LearnState, session: Session) -> Update:
    """Algorithm 1, line 15: score the old and the edited rules on the same examples, as many as the gate wants."""
    edit = proposal_of(state)
    gate, edited = gate_for(edit, session.settings), apply_edit(state["rules"], edit)
    if is_about_a_pattern(edit):
        alone = (session.matches(session.data.train, rules, PATTERNS_ALONE) for rules in (state["rules"], edited))
        return {"trial": compared(session.task, *alone)}
    old: dict[str, Match] = {}
    new: dict[str, Match] = {}
    for later, examples in enumerate(_rounds(state, session)):
        old |= session.matches(examples, state["rules"])
        new |= session.matches(examples, edited)
        result = compared(session.task, old, new)
        if not gate.wants_more(result, unseen=bool(later)):
            break
    return {"trial": result, "pool": session.pool_of([*old, *state["pool"]])}


def _rounds(state: LearnState, session: Session) -> Iterator[list[Example]]:
    """The batch, then examples whose old answers are on record, then others. Those quoted to the writer come last."""
    settings, train, source_of = session.settings, session.excerpts.all, session.excerpts.source_of
    source = proposal_of(state).get("example_from") if settings.gate == "paired" else None
    batch = [name for name in state["batch"] if source_of(name) != source] or state["batch"]
    yield session.examples(batch)
    draw = random.Random(f"{settings.seed}:v{state['version']}")
    drawn = [example.id for example in draw.sample(train, min(len(train), settings.trial_examples + 1))]
    at_hand = dict.fromkeys([*state["pool"], *drawn])
    others = [name for name in at_hand if name not in batch and source_of(name) != source]
    quoted = {error["example"] for error in errors_under_way(state)}
    others = sorted(others[: max(0, settings.trial_examples - len(batch))], key=quoted.__contains__)
    yield from (session.examples(others[start : start + ROUND]) for start in range(0, len(others), ROUND))
