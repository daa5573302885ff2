"""The annotator and MATCH: draw a batch, and find the errors on it."""

import json
import logging
from collections import Counter

from macgraph.learning.budget import describe_spent
from macgraph.learning.clusters import choose_clusters
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.trials import sample_errors
from macgraph.models.limits import BudgetExceededError
from macgraph.state.learn import LearnState
from macgraph.state.run import Update
from macgraph.state.tries import Excerpt

TREND_KEPT = 4
EXCERPT_CHARS = 400

log = logging.getLogger("macgraph")


def annotate(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, lines 4 and 5: apply the rules to the next batch, or to the one that a fork began in."""
    update = {} if state["tries_left"] else _draw_batch(state, session)
    number, batch = update.get("batch_number", state["batch_number"]), update.get("batch", state["batch"])
    session.reserve_budget(state["rules"], for_validation=True)
    try:
        answers = session.answers(session.examples([excerpt["id"] for excerpt in batch]), state["rules"])
    except BudgetExceededError as spent:
        return update | {"stop": describe_spent(spent, session)}
    for name, failure in answers.failures.items():
        log.warning("Example %s is left out of batch %d: %s.", name, number, failure)
    return update | {"answers": json.loads(json.dumps(answers.found))}  # a checkpoint holds plain JSON


def _draw_batch(state: LearnState, session: LearnSession) -> Update:
    number = state["batch_number"] + 1
    trend = [*state["trend"], state["error_counts"]] if state["batch_number"] else []
    examples = session.examples(session.batch_ids(number))
    return {
        "batch_number": number,
        "batch": [Excerpt(id=example.id, text=example.text[:EXCERPT_CHARS]) for example in examples],
        "tries_left": session.settings.tries,
        "trend": trend[-TREND_KEPT:],
        "errors": [],
        "clusters": [],
        "error_counts": {},
        "exchanges": [],
    }


def match(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 6: the batch's errors, each with its context."""
    if state["clusters"] or state["stop"]:  # a fork in the middle of a batch goes on as its parent did
        return {"answers": {}}
    settings = session.settings
    matches = session.match(session.examples([excerpt["id"] for excerpt in state["batch"]]), state["answers"])
    errors = [error for found in matches.values() for error in found.errors]
    worth_a_try = bool(errors) or (bool(matches) and not settings.skip_clean_batches)
    update: Update = {
        "answers": {},
        "errors": sample_errors(errors, settings.errors_shown, f"{settings.seed}:{state['batch_number']}"),
        "error_counts": dict(Counter(error["kind"] for error in errors)),
        "tries_left": state["tries_left"] if worth_a_try else 0,
        "pool": session.pool_of([*matches, *state["pool"]]),
    }
    if (errors or session.tries_whole_pool) and not settings.is_paper:
        try:
            clusters = choose_clusters(update["pool"], state, session)
        except BudgetExceededError as spent:
            return update | {"stop": describe_spent(spent, session)}
        update |= {"clusters": clusters, "tries_left": len(clusters)}
    return update
