import random
from collections import Counter

from macgraph.runtime.session import Session
from macgraph.state.learn import LearnState, Mistake, Update
from macgraph.tasks.scoring import Matches

CHANGES_KEPT = 8


def match(state: LearnState, session: Session) -> Update:
    """Algorithm 1, line 6: the batch's errors, each with its context."""
    settings = session.settings
    matches = session.annotator.match(session.examples(state["batch"]), state["answers"], settings.context_chars)
    errors = [error for found in matches.values() for error in found.errors]
    worth_a_try = bool(errors) or (bool(matches) and not settings.skip_clean_batches)
    seed = f"{settings.seed}:{state['batch_number']}"
    groups = _largest_groups(errors, settings.tries) if settings.group_errors else [errors]
    return {
        "answers": {},
        "errors": [error for group in groups for error in sample_errors(group, settings.errors_shown, seed)],
        "error_counts": dict(Counter(error["kind"] for error in errors)),
        "tries_left": state["tries_left"] if worth_a_try else 0,
    }


def _largest_groups(errors: list[Mistake], most: int) -> list[list[Mistake]]:
    """Up to `most` groups of each kind, the largest first."""
    by_kind: dict[str, dict[str, list[Mistake]]] = {}
    for error in errors:
        by_kind.setdefault(error["kind"], {}).setdefault(error["group"], []).append(error)
    return [group for groups in by_kind.values() for group in sorted(groups.values(), key=len, reverse=True)[:most]]


def errors_gone(first: Matches, second: Matches) -> list[Mistake]:
    """A sample of the errors in the first that the second does not make."""
    kept = {(name, error["kind"], error["phrase"]) for name, found in second.items() for error in found.errors}
    errors = (error for name, found in first.items() if name in second for error in found.errors)
    return sample_errors([e for e in errors if (e["example"], e["kind"], e["phrase"]) not in kept], CHANGES_KEPT, "")


def sample_errors(errors: list[Mistake], most: int, seed: str) -> list[Mistake]:
    """Up to `most` different phrases of each kind."""
    by_kind: dict[str, dict[str, Mistake]] = {}
    for error in random.Random(seed).sample(errors, len(errors)):
        by_kind.setdefault(error["kind"], {}).setdefault(error["phrase"], error)
    return [error for distinct in by_kind.values() for error in list(distinct.values())[:most]]
