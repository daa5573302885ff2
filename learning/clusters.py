"""Choose what each try is about. A small model can name what like errors share, and is lost among mixed ones."""

import random
from collections import Counter, defaultdict

from macgraph.learning.learn_session import LearnSession
from macgraph.state.inference import WITHOUT_MODEL
from macgraph.state.learn import LearnState
from macgraph.state.rules import model_rules
from macgraph.state.tries import Cluster, Mistake
from macgraph.tasks.protocol import ErrorPolicy, sum_counts
from macgraph.tasks.scoring import Matches
from macgraph.tasks.spans.typical import EXCLUDED_AT_ONCE, sort_recurring_first

FAILURE_DISCOUNT = 4


def choose_clusters(pool: list[str], state: LearnState, session: LearnSession) -> list[Cluster]:
    """Choose a cluster of the errors on `pool` for each try that is left, the costliest first."""
    examples, policy = session.examples(pool), session.task.errors
    matches = session.matches(examples, state["rules"])
    groups: defaultdict[str, list[Mistake]] = defaultdict(list)
    errors = [error for found in matches.values() for error in found.errors]
    if session.settings.takes_patterns:
        errors = _select_prose_errors(errors, session.matches(examples, state["rules"], WITHOUT_MODEL), state, policy)
    errors = policy.select(errors)
    if session.settings.has_small_writer:
        # A small model cannot word what tells these from the labelled ones, and would exclude both.
        errors = [e for e in errors if e["kind"] not in policy.excess or not session.is_like_labelled(e["phrase"])]
    for error in errors:
        groups[f"{error['kind']}: {error['group']}"].append(error)
    min_examples = 2 if session.settings.gate == "paired" else 1  # a gain on one example never passes the paired gate
    counts = sum_counts(matches.values())
    cost = {
        name: policy.cost(errors[0]["kind"], counts) * len(errors)
        for name, errors in groups.items()
        if len({error["example"] for error in errors}) >= min_examples
    }
    failures = Counter(state["failures"])
    chosen: list[Cluster] = []
    for _ in range(state["tries_left"]):
        priority = {n: cost[n] / FAILURE_DISCOUNT ** failures[n] for n in cost if failures[n] < policy.most_failures}
        if not priority:
            break
        name = max(priority, key=priority.__getitem__)
        shown = sample_distinct(groups[name], f"{state['batch_number']}:{len(chosen)}", session)
        if session.settings.has_small_writer and shown[0]["kind"] in policy.excess:
            done = EXCLUDED_AT_ONCE * sum(each["name"] == name for each in chosen)  # a retry has those that recur less
            shown = sort_recurring_first(groups[name])[done : done + EXCLUDED_AT_ONCE] or shown
        chosen.append(Cluster(name=name, size=len(groups[name]), errors=shown))
        failures[name] += 1
    return chosen


def _select_prose_errors(
    errors: list[Mistake], without_model: Matches, state: LearnState, policy: ErrorPolicy
) -> list[Mistake]:
    """The errors that a prose rule could fix. None can take back what another kind marks."""
    left = [error for found in without_model.values() for error in found.errors]
    if not model_rules(state["rules"]):
        # The first prose rule replaces the model's own judgement, so what that finds is still to be asked for.
        return [error for error in left if error["kind"] not in policy.excess]
    beyond_prose = {(error["example"], error["phrase"]) for error in left if error["kind"] in policy.excess}
    return [error for error in errors if (error["example"], error["phrase"]) not in beyond_prose]


def sample_distinct(errors: list[Mistake], seed: str, session: LearnSession) -> list[Mistake]:
    shuffled = random.Random(f"{session.settings.seed}:{seed}").sample(errors, len(errors))
    return list({error["phrase"]: error for error in shuffled}.values())[: session.settings.errors_shown]
