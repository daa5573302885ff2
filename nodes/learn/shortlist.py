from macgraph.learning.budget import within_budget
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.screening import find_edit_problem
from macgraph.learning.trials import compare_matches
from macgraph.state.learn import LearnState, Update
from macgraph.state.rules import Edit, apply_edit


@within_budget
def shortlist(state: LearnState, session: LearnSession) -> Update:
    """Pick the candidate that passes lint and scores best on the batch."""
    valid = [edit for edit in state["candidates"] if not find_edit_problem(edit, state["rules"], session)]
    batch = session.examples(state["batch"])

    def merit(edit: Edit) -> tuple[int, float]:
        old, new = (session.matches(batch, rules) for rules in (state["rules"], apply_edit(state["rules"], edit)))
        trial = compare_matches(session.task, old, new)
        return -trial["answers_lost"], trial["after"]

    best = max(valid, key=merit) if len(valid) > 1 else (valid or state["candidates"])[0]
    return {"proposal": best, "candidates": []}
