"""The Editor. Its prompt is edit.prompt."""

from dataclasses import replace

from macgraph.learning.agents import brief, refuse_unusable
from macgraph.learning.budget import within_budget
from macgraph.learning.learn_session import LearnSession
from macgraph.nodes.learn.wordings import ask_for_wordings, write_rule
from macgraph.state.learn import LearnState
from macgraph.state.run import Update
from macgraph.state.tries import Cluster
from macgraph.tasks.protocol import UNLABELLED


@within_budget
def edit(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 11: the Editor rewords one rule, or narrows a rejected one that marked too much."""
    if not state["refining"]:
        return write_rule("editor", state, session)
    rejected, errors = state["refining"]["edit"], state["refining"]["errors"]
    cluster = Cluster(name="", size=len(errors), errors=[{**error, "group": UNLABELLED} for error in errors])
    briefing = replace(brief(state, session.settings), cluster=cluster, rejections=[], failures=0)
    try:
        [text] = ask_for_wordings("editor", briefing, session, rule=rejected["new"])
    except ValueError as problem:
        return refuse_unusable("editor", problem)
    reasoning = "Its first wording found what it should, and marked too much."
    return {"proposal": {**rejected, "new": text, "reasoning": reasoning, "proposed_by": "editor"}}
