"""The gate: check an edit, try it, and judge the trial."""

import random

from macgraph.learning.budget import within_budget
from macgraph.learning.gates import choose_gate
from macgraph.learning.learn_session import TRIAL_EXAMPLES, LearnSession
from macgraph.learning.screening import lint_edit
from macgraph.learning.trials import compare_matches, gains, gains_beyond_noise
from macgraph.models.limits import BudgetExceededError
from macgraph.state.inference import WITHOUT_MODEL
from macgraph.state.learn import LearnState, cluster_of, is_tried_with_draft, proposal_of
from macgraph.state.rules import apply_edit, build_rule, needs_model
from macgraph.state.run import Update
from macgraph.state.tries import Refusal
from macgraph.tasks.protocol import Match

ROUND_SIZE = 8


@within_budget
def gate(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, lines 15 and 16: accept the edit or retry. A person's own wording passes whatever it scores."""
    if state["refusal"] or state["trial"] or state["phase"] == "corrections":  # a correction holds whatever it scores
        return {}
    edit = proposal_of(state)
    if problem := lint_edit(edit, state, session):
        return {"refusal": Refusal(verdict="linted", reason=problem)}
    if state["phase"] == "policy":  # there may be no labels yet, and what the policy asks for needs no trial
        return {}
    if edit["proposed_by"] == "person":
        try:
            return try_edit(state, session)
        except BudgetExceededError:  # which must not undo their decision
            return {}
    update = try_edit(state, session)
    is_draft = is_tried_with_draft(state)
    reason = choose_gate(edit, session.settings, session.tries_whole_pool, is_draft).objection(update["trial"], edit)
    if reason and is_draft and session.settings.asks_conditions:
        update["draft"] = []  # its rules can be asked only together
    return update | {"refusal": Refusal(verdict="rejected", reason=reason) if reason else None}


def try_edit(state: LearnState, session: LearnSession) -> Update:
    """Score the old and the edited rules on the same examples, as many as the gate wants."""
    edit, rules = proposal_of(state), state["rules"]
    gate, edited = choose_gate(edit, session.settings), apply_edit(rules, edit)
    if not needs_model(edit):
        alone = (session.matches(session.data.train, each, WITHOUT_MODEL) for each in (rules, edited))
        return {"trial": compare_matches(session.trial_scorer, *alone)}
    if is_tried_with_draft(state):
        rules = [rule for rule in rules if not needs_model(rule)]
        edited += [build_rule(each["edit"]) for each in state["draft"] or () if not each["problem"]]
    old: dict[str, Match] = {}
    new: dict[str, Match] = {}
    aimed_at, rounds = _plan_rounds(state, session)
    for ids in rounds:
        old |= session.matches(session.examples(ids), rules)
        new |= session.matches(session.examples(ids), edited)
        result = compare_matches(session.trial_scorer, old, new)
        if ids is aimed_at and not gains(result):
            break
        # Examples that were picked for their errors would improve by chance alone.
        others = ({name: side[name] for name in side if name not in rounds[0]} for side in (old, new))
        if not gate.wants_more(result, confirmed=gains_beyond_noise(compare_matches(session.trial_scorer, *others))):
            break
    return {"trial": result, "pool": session.pool_of([*old, *state["pool"]])}


def _plan_rounds(state: LearnState, session: LearnSession) -> tuple[list[str], list[list[str]]]:
    """The examples whose errors an edit was written for, and the rounds of its trial, of which those are the first.

    Next come the batch, then examples whose old answers are on record, then others.
    """
    if session.tries_whole_pool:
        return [], [session.pool_of(state["pool"])]
    settings, train, source_of = session.settings, session.excerpts.all, session.excerpts.source_of
    edit, cluster, batch = proposal_of(state), cluster_of(state), [excerpt["id"] for excerpt in state["batch"]]
    source = edit.get("example_from") if settings.gate == "paired" else None

    def select(ids: list[str]) -> list[str]:
        return [name for name in dict.fromkeys(ids) if source_of(name) != source]

    is_aimed = settings.gate == "paired" and edit["action"] != "remove" and edit["proposed_by"] != "person"
    errors = cluster["errors"] if cluster and is_aimed and not is_tried_with_draft(state) else []
    aimed_at = select([error["example"] for error in errors])[:ROUND_SIZE]
    rng = random.Random(f"{settings.seed}:v{state['version']}")
    drawn = [example.id for example in rng.sample(train, min(len(train), TRIAL_EXAMPLES + 1))]
    available = select([*batch, *state["pool"], *drawn]) or drawn
    first = aimed_at or select(batch) or batch or available[: settings.batch_size]
    others = [name for name in available if name not in first][: max(0, TRIAL_EXAMPLES - len(first))]
    return aimed_at, [first, *(others[start : start + ROUND_SIZE] for start in range(0, len(others), ROUND_SIZE))]
