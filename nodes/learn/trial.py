"""Check an edit, try it, and judge the trial."""

import random
from collections.abc import Iterator

from macgraph.learning.budget import within_budget
from macgraph.learning.gates import choose_gate
from macgraph.learning.learn_session import TRIAL_EXAMPLES, LearnSession
from macgraph.learning.screening import find_edit_problem
from macgraph.learning.trials import compare_matches
from macgraph.state.combination import WITHOUT_MODEL
from macgraph.state.example import Example
from macgraph.state.learn import LearnState, Refusal, Update, current_errors, proposal_of, trial_of
from macgraph.state.rules import apply_edit, needs_model
from macgraph.tasks.protocol import Match

ROUND_SIZE = 8


def lint(state: LearnState, session: LearnSession) -> Update:
    """Refuse an edit that is not worth a trial."""
    problem = find_edit_problem(proposal_of(state), state["rules"], session)
    return {"refusal": Refusal(verdict="linted", reason=problem) if problem else None}


@within_budget
def trial(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 15: score the old and the edited rules on the same examples, as many as the gate wants."""
    edit = proposal_of(state)
    gate, edited = choose_gate(edit, session.settings), apply_edit(state["rules"], edit)
    if not needs_model(edit):
        alone = (session.matches(session.data.train, rules, WITHOUT_MODEL) for rules in (state["rules"], edited))
        return {"trial": compare_matches(session.task, *alone)}
    old: dict[str, Match] = {}
    new: dict[str, Match] = {}
    for later, examples in enumerate(_iter_rounds(state, session)):
        old |= session.matches(examples, state["rules"])
        new |= session.matches(examples, edited)
        result = compare_matches(session.task, old, new)
        if not gate.wants_more(result, unseen=bool(later)):
            break
    return {"trial": result, "pool": session.pool_of([*old, *state["pool"]])}


def _iter_rounds(state: LearnState, session: LearnSession) -> Iterator[list[Example]]:
    """The batch, then examples whose old answers are on record, then others. Those quoted to the writer come last."""
    settings, train, source_of = session.settings, session.excerpts.all, session.excerpts.source_of
    source = proposal_of(state).get("example_from") if settings.gate == "paired" else None
    batch = [name for name in state["batch"] if source_of(name) != source] or state["batch"]
    yield session.examples(batch)
    rng = random.Random(f"{settings.seed}:v{state['version']}")
    drawn = [example.id for example in rng.sample(train, min(len(train), TRIAL_EXAMPLES + 1))]
    available = dict.fromkeys([*state["pool"], *drawn])
    others = [name for name in available if name not in batch and source_of(name) != source]
    quoted = {error["example"] for error in current_errors(state)}
    others = sorted(others[: max(0, TRIAL_EXAMPLES - len(batch))], key=quoted.__contains__)
    yield from (session.examples(others[start : start + ROUND_SIZE]) for start in range(0, len(others), ROUND_SIZE))


def gate(state: LearnState, session: LearnSession) -> Update:
    """Accept or retry. A person's own wording goes back to that person with its score, whatever the score is."""
    edit = proposal_of(state)
    is_exempt = edit["proposed_by"] == "person"
    reason = None if is_exempt else choose_gate(edit, session.settings).objection(trial_of(state), edit)
    return {"refusal": Refusal(verdict="rejected", reason=reason) if reason else None}
