"""Before the first batch, a rule for each kind of error that the other rules leave."""

from macgraph.learning.budget import within_budget
from macgraph.learning.drafts import draw_pool, write_draft
from macgraph.learning.learn_session import LearnSession
from macgraph.nodes.learn.create import ask_creator
from macgraph.state.learn import (
    LearnState,
    combination_of,
    end_phase,
    is_tried_with_draft,
    next_rule_id,
    shipped_version,
)
from macgraph.state.rules import count_budgeted
from macgraph.state.run import Update
from macgraph.state.tries import Refusal

JOINT = " Its trial is that of the whole draft."


@within_budget
def propose(state: LearnState, session: LearnSession) -> Update:
    """Write the draft, and then propose each of its rules in turn."""
    update: Update = {}
    if (queue := state["draft"]) is None:
        queue = write_draft(ask_creator, state, session)
        update["pool"] = draw_pool(queue, session)
    if not queue or count_budgeted(state["rules"]) >= session.settings.max_rules:
        is_idle = not combination_of(shipped_version(state))["model"]
        stop = "no prose rule earns the cost of a language model" if is_idle else None
        return end_phase(state) | {"draft": [], "stop": stop}
    first, *rest = queue
    update |= {"draft": rest, "clusters": [first["cluster"]], "tries_left": 1}
    if first["problem"]:
        return update | {"refusal": Refusal(verdict="unusable", reason=first["problem"])}
    reasoning = first["edit"]["reasoning"].removesuffix(JOINT) + JOINT * is_tried_with_draft(state)
    return update | {"proposal": {**first["edit"], "rule_id": next_rule_id(state), "reasoning": reasoning}}
