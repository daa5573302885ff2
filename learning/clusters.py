"""Choose what each try is about. A small model can name what like errors share, and is lost among mixed ones."""

import random
from collections import Counter, defaultdict

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.cases import Loss, list_cases
from macgraph.learning.questions.goals import group_errors
from macgraph.state.example import Example
from macgraph.state.inference import WITHOUT_MODEL
from macgraph.state.learn import LearnState
from macgraph.state.rules import model_rules
from macgraph.state.tries import Cluster, Mistake
from macgraph.tasks.protocol import ErrorPolicy, sum_counts
from macgraph.tasks.scoring import Matches
from macgraph.tasks.spans.typical import EXCLUDED_AT_ONCE, sort_recurring_first

FAILURE_DISCOUNT = 4
LEAST_AT_STAKE = 0.8  # points, for a question to be worth writing

_Groups = tuple[dict[str, list[Mistake]], dict[str, float]]  # errors, and what they cost, by the name of their cluster


def choose_clusters(pool: list[str], state: LearnState, session: LearnSession) -> list[Cluster]:
    """Choose a cluster of the errors on `pool` for each try that is left, the costliest first."""
    examples, policy = session.examples(pool), session.task.errors
    groups, cost = (_group_cases if session.settings.asks_about_phrases else _group_errors)(examples, state, session)
    min_examples = 2 if session.settings.gate == "paired" else 1  # a gain on one example never passes the paired gate
    cost = {name: cost[name] for name in cost if len({error["example"] for error in groups[name]}) >= min_examples}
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


def _group_cases(examples: list[Example], state: LearnState, session: LearnSession) -> _Groups:
    groups = group_errors(list_cases(examples, state["rules"], Loss(examples, session), session))
    around = session.settings.context_chars
    cost = {name: worth for name, own in groups.items() if (worth := sum(case.worth for case in own)) >= LEAST_AT_STAKE}
    return {name: [case.as_mistake(around) for case in groups[name]] for name in cost}, cost


def _group_errors(examples: list[Example], state: LearnState, session: LearnSession) -> _Groups:
    matches, policy = session.matches(examples, state["rules"]), session.task.errors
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
    counts = sum_counts(matches.values())
    return groups, {name: policy.cost(own[0]["kind"], counts) * len(own) for name, own in groups.items()}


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
