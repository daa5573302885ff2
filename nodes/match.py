import random
from collections import Counter

from macgraph.runtime.session import Session
from macgraph.state.learn import LearnState, Mistake, Update


def match(state: LearnState, session: Session) -> Update:
    """Algorithm 1, line 6: the batch's errors, each with its context."""
    settings = session.settings
    matches = session.annotator.match(session.examples(state["batch"]), state["answers"], settings.context_chars)
    errors = [error for found in matches.values() for error in found.errors]
    worth_a_try = bool(errors) or (bool(matches) and not settings.skip_clean_batches)
    return {
        "answers": {},
        "errors": sample_errors(errors, settings.errors_shown, f"{settings.seed}:{state['batch_number']}"),
        "error_counts": dict(Counter(error["kind"] for error in errors)),
        "tries_left": state["tries_left"] if worth_a_try else 0,
    }


def sample_errors(errors: list[Mistake], most: int, seed: str) -> list[Mistake]:
    """Up to `most` different phrases of each kind."""
    by_kind: dict[str, dict[str, Mistake]] = {}
    for error in random.Random(seed).sample(errors, len(errors)):
        by_kind.setdefault(error["kind"], {}).setdefault(error["phrase"], error)
    return [error for distinct in by_kind.values() for error in list(distinct.values())[:most]]
