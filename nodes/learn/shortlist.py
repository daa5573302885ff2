from macgraph.learning.learn_session import Session
from macgraph.learning.trials import compared, gains_beyond_noise
from macgraph.nodes.learn.budget import within_budget
from macgraph.nodes.learn.lint import problem_with
from macgraph.state.combination import PATTERNS_ALONE
from macgraph.state.learn import LearnState, Update
from macgraph.state.rules import Edit, apply_edit, is_about_a_pattern


@within_budget
def shortlist(state: LearnState, session: Session) -> Update:
    """Of several candidates, one goes on: a pattern that the data bears out, else the wording best on the batch."""
    sound = [edit for edit in state["candidates"] if not problem_with(edit, state["rules"], session)]
    chosen = _best_pattern(list(filter(is_about_a_pattern, sound)), state, session) or _best_wording(
        [edit for edit in sound if not is_about_a_pattern(edit)], state, session
    )
    return {"proposal": chosen or state["candidates"][0], "candidates": []}


def _best_pattern(edits: list[Edit], state: LearnState, session: Session) -> Edit | None:
    if not edits:
        return None
    old, *new = (
        session.matches(session.data.train, rules, PATTERNS_ALONE)
        for rules in (state["rules"], *(apply_edit(state["rules"], edit) for edit in edits))
    )
    trials = [compared(session.task, old, matches) for matches in new]
    passing = [n for n, trial in enumerate(trials) if gains_beyond_noise(trial)]
    return edits[max(passing, key=lambda n: trials[n]["after"])] if passing else None


def _best_wording(edits: list[Edit], state: LearnState, session: Session) -> Edit | None:
    if len(edits) < 2:
        return edits[0] if edits else None
    batch = session.examples(state["batch"])
    old = session.matches(batch, state["rules"])

    def merit(edit: Edit) -> tuple[int, float]:
        trial = compared(session.task, old, session.matches(batch, apply_edit(state["rules"], edit)))
        return -trial["answers_lost"], trial["after"]

    return max(edits, key=merit)
