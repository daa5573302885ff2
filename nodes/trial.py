import random
from collections.abc import Iterator

from macgraph.nodes.budget import within_budget
from macgraph.nodes.gate import gate_for
from macgraph.nodes.match import errors_gone
from macgraph.runtime.session import Session
from macgraph.state.example import Example
from macgraph.state.learn import LearnState, Trial, Update, proposal_of
from macgraph.state.rules import apply_edit, is_about_a_pattern
from macgraph.tasks.protocol import Match
from macgraph.tasks.scoring import paired_scores, strength_of_gain

ROUND = 8


@within_budget
def trial(state: LearnState, session: Session) -> Update:
    """Algorithm 1, line 15: score the old and the edited rules on the same examples, as many as the gate wants."""
    edit = proposal_of(state)
    gate, edited = gate_for(edit, session.settings), apply_edit(state["rules"], edit)
    old: dict[str, Match] = {}
    new: dict[str, Match] = {}
    for later, examples in enumerate(_rounds(state, session)):
        old |= session.matches(examples, state["rules"], patterns_alone=is_about_a_pattern(edit))
        new |= session.matches(examples, edited, patterns_alone=is_about_a_pattern(edit))
        before, after = paired_scores(session.task, old, new)
        result = Trial(
            before=before,
            after=after,
            examples=len(old),
            strength=strength_of_gain(session.task, old, new),
            answers_lost=len(old) - len(new),
            fixed=errors_gone(old, new),
            broke=errors_gone(new, old),
        )
        if not gate.wants_more(result, unseen=bool(later)):
            break
    return {"trial": result}


def _rounds(state: LearnState, session: Session) -> Iterator[list[Example]]:
    if is_about_a_pattern(proposal_of(state)):
        yield session.data.train
        return
    yield session.examples(state["batch"])
    # Drawn once for each version, so that its answers are on record for the next trial.
    settings, train = session.settings, session.data.train
    drawn = random.Random(f"{settings.seed}:v{state['version']}").sample(
        train, min(len(train), settings.trial_examples)
    )
    room = max(0, settings.trial_examples - len(state["batch"]))
    unseen = [example for example in drawn if example.id not in state["batch"]][:room]
    yield from (unseen[start : start + ROUND] for start in range(0, len(unseen), ROUND))
