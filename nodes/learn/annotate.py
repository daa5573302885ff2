import logging

from macgraph.learning.budget import within_budget
from macgraph.learning.learn_session import LearnSession
from macgraph.state.learn import LearnState, Update

log = logging.getLogger("macgraph")


@within_budget
def annotate(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 5: apply the current rules to the batch."""
    answers = session.answers(session.examples(state["batch"]), state["rules"])
    for name, failure in answers.failures.items():
        log.warning("Example %s is left out of batch %d: %s.", name, state["batch_number"], failure)
    return {"answers": answers.found}
