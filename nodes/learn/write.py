"""Carry a decision out, and choose among the wordings."""

from macgraph.learning.agents import refuse_unusable
from macgraph.learning.budget import within_budget
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.screening import find_edit_problem
from macgraph.learning.trials import compare_matches
from macgraph.learning.wordings import add_rule_example, ask_for_wordings
from macgraph.state.endpoints import Role
from macgraph.state.learn import LearnState, Update, proposal_of
from macgraph.state.rules import Edit, apply_edit


@within_budget
def create(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 9: the Creator writes one new rule."""
    return _write_rule("creator", state, session)


@within_budget
def edit(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 11: the Editor rewords one rule."""
    return _write_rule("editor", state, session)


def remove(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 13: the rule gets no new wording, so no agent is asked."""
    return {"proposal": {**proposal_of(state), "new": ""}}


def _write_rule(role: Role, state: LearnState, session: LearnSession) -> Update:
    proposal: Edit = {**proposal_of(state), "proposed_by": role}
    try:
        texts = ask_for_wordings(role, state, session)
    except ValueError as problem:
        return refuse_unusable(role, problem)
    proposal = add_rule_example(proposal, state, session)
    candidates = [{**proposal, "new": text} for text in texts]
    return {"proposal": candidates[0], "candidates": candidates if len(candidates) > 1 else []}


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
