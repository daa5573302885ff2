from macgraph.learning.learn_session import LearnSession
from macgraph.state.learn import TREND_KEPT, LearnState, Update


def next_batch(state: LearnState, session: LearnSession) -> Update:
    """Move on to the next batch, and add the last one's error counts to the trend."""
    number = state["batch_number"] + 1
    trend = [*state["trend"], state["error_counts"]] if state["batch_number"] else []
    return {
        "batch_number": number,
        "batch": session.batch_ids(number),
        "tries_left": session.settings.tries,
        "trend": trend[-TREND_KEPT:],
        "errors": [],
        "clusters": [],
        "error_counts": {},
    }
