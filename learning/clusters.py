"""Choose what each try is about. A small model can name what like errors share, and is lost among mixed ones."""

import logging
import random
from collections import Counter, defaultdict

from macgraph.learning.learn_session import Session
from macgraph.state.combination import PATTERNS_ALONE
from macgraph.state.errors import InputError
from macgraph.state.learn import Cluster, LearnState, Mistake
from macgraph.state.rules import prose
from macgraph.tasks.protocol import FALSE_ALARM, MISSED, UNLABELLED, total
from macgraph.tasks.scoring import Matches

# On one cluster, until the rules change. Whole answers fall into few clusters, each with several causes.
MOST_FAILURES, MOST_FAILURES_ON_ANSWERS = 2, 6
FAILURE_DISCOUNT = 4
MOST_EMBEDDED = 200

log = logging.getLogger("macgraph")


def costliest_clusters(pool: list[str], state: LearnState, session: Session) -> list[Cluster]:
    """One for each try that is left, from the errors on `pool`."""
    examples = session.examples(pool)
    matches = session.matches(examples, state["rules"])
    groups: defaultdict[str, list[Mistake]] = defaultdict(list)
    errors = [error for found in matches.values() for error in found.errors]
    if session.settings.takes_patterns:
        errors = _for_prose_to_mend(errors, session.matches(examples, state["rules"], PATTERNS_ALONE), state)
    for error in _without_near_misses(errors):
        groups[f"{error['kind']}: {error['group']}"].append(error)
    fewest = 2 if session.settings.gate == "paired" else 1  # a gain on one example never passes the paired gate
    counts = total(matches.values())
    cost = {
        name: session.task.cost(errors[0]["kind"], counts) * len(errors)
        for name, errors in groups.items()
        if len({error["example"] for error in errors}) >= fewest
    }
    failures = Counter(state["failures"])
    most = MOST_FAILURES if session.settings.task == "spans" else MOST_FAILURES_ON_ANSWERS
    chosen: list[Cluster] = []
    for _ in range(state["tries_left"]):
        hopeful = {name: cost[name] / FAILURE_DISCOUNT ** failures[name] for name in cost if failures[name] < most}
        if not hopeful:
            break
        name = max(hopeful, key=hopeful.__getitem__)
        shown = _to_show(groups[name], failures[name], f"{state['batch_number']}:{len(chosen)}", session)
        chosen.append(Cluster(name=name, size=len(groups[name]), errors=shown))
        failures[name] += 1
    return chosen


def _without_near_misses(errors: list[Mistake]) -> list[Mistake]:
    """Marking "Roe" for "Ms Roe" is a miss and a false alarm. As the latter, it would yield a rule against names."""
    missed: defaultdict[str, list[str]] = defaultdict(list)
    for error in errors:
        if error["kind"] == MISSED:
            missed[error["example"]].append(error["phrase"])
    return [e for e in errors if e["kind"] != FALSE_ALARM or not any(e["phrase"] in p for p in missed[e["example"]])]


def _for_prose_to_mend(errors: list[Mistake], of_patterns: Matches, state: LearnState) -> list[Mistake]:
    left = [error for found in of_patterns.values() for error in found.errors]
    if not prose(state["rules"]):
        # The first prose rule replaces the model's own judgement, so what that finds is still to be asked for.
        return [error for error in left if error["kind"] != FALSE_ALARM]
    beyond_prose = {(error["example"], error["phrase"]) for error in left if error["kind"] == FALSE_ALARM}
    return [error for error in errors if (error["example"], error["phrase"]) not in beyond_prose]


def _to_show(errors: list[Mistake], failures: int, seed: str, session: Session) -> list[Mistake]:
    settings = session.settings
    by_phrase = {
        error["phrase"]: error for error in random.Random(f"{settings.seed}:{seed}").sample(errors, len(errors))
    }
    phrases = list(by_phrase)[:MOST_EMBEDDED]
    # A label, or digits, say more of what a phrase is than its embedding does.
    only_shape_in_common = errors[0]["group"].startswith(UNLABELLED) and not any(map(str.isdigit, "".join(phrases)))
    by_meaning = settings.group_by_meaning and settings.task == "spans" and not session.lacks_embedder
    if by_meaning and only_shape_in_common and len(phrases) > settings.errors_shown:
        from macgraph.retrieval.meaning import alike_in_meaning

        try:
            if alike := [group for group in alike_in_meaning(phrases, settings.embedder) if len(group) > 1]:
                phrases = alike[failures % len(alike)]
        except InputError:
            session.lacks_embedder = True
            log.warning("The embedder %s is not to be had, so errors are grouped by shape alone.", settings.embedder)
    return [by_phrase[phrase] for phrase in phrases[: settings.errors_shown]]
