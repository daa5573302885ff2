"""Draw a batch, and find the errors on it."""

import json
import logging
from collections import Counter

from macgraph.learning.budget import within_budget
from macgraph.learning.clusters import choose_clusters
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.trials import sample_errors
from macgraph.state.learn import TREND_KEPT, LearnState, Update

log = logging.getLogger("macgraph")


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


@within_budget
def annotate(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 5: apply the current rules to the batch."""
    answers = session.answers(session.examples(state["batch"]), state["rules"])
    for name, failure in answers.failures.items():
        log.warning("Example %s is left out of batch %d: %s.", name, state["batch_number"], failure)
    return {"answers": json.loads(json.dumps(answers.found))}  # a checkpoint holds plain JSON


@within_budget
def match(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 6: the batch's errors, each with its context."""
    if state["clusters"]:  # a fork in the middle of a batch goes on as its parent did
        return {"answers": {}}
    settings = session.settings
    matches = session.match(session.examples(state["batch"]), state["answers"])
    errors = [error for found in matches.values() for error in found.errors]
    worth_a_try = bool(errors) or (bool(matches) and not settings.skip_clean_batches)
    update: Update = {
        "answers": {},
        "errors": sample_errors(errors, settings.errors_shown, f"{settings.seed}:{state['batch_number']}"),
        "error_counts": dict(Counter(error["kind"] for error in errors)),
        "tries_left": state["tries_left"] if worth_a_try else 0,
        "clusters": [],
        "pool": session.pool_of([*matches, *state["pool"]]),
    }
    if errors and not settings.is_paper:
        clusters = choose_clusters(update["pool"], state, session)
        update |= {"errors": [], "clusters": clusters, "tries_left": len(clusters)}
    return update
