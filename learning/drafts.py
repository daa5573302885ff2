"""A first draft of the prose rules: one for each kind of labelled span that the other rules leave."""

import random
from collections import defaultdict

from macgraph.learning.agents import Briefing, Writer
from macgraph.learning.clusters import sample_distinct
from macgraph.learning.learn_session import TRIAL_EXAMPLES, LearnSession
from macgraph.learning.rule_examples import add_rule_example
from macgraph.learning.screening import find_edit_problem
from macgraph.learning.whole_text_drafts import draft_arguments, draft_classes
from macgraph.rules.labels import describe_label
from macgraph.state.inference import WITHOUT_MODEL
from macgraph.state.learn import LearnState
from macgraph.state.rules import Edit, Rule, build_rule, count_budgeted, marking_rules
from macgraph.state.tries import Cluster, Drafted, Mistake
from macgraph.tasks.protocol import UNLABELLED, sum_counts
from macgraph.tasks.spans.errors import FALSE_ALARM, MISSED
from macgraph.tasks.spans.metrics import MOSTLY, leakage_by_label, share_of_leakage
from macgraph.tasks.spans.typical import EXCLUDED_AT_ONCE, sort_recurring_first, sort_typical_first

LEAST_LEAKED = 2.0  # in per cent of all private text
TYPICAL = 4  # phrases from whose sentences a rule's example is chosen
ATTEMPTS = 3
CLEAN_EXAMPLES, EXCLUSIONS = 16, 2


def write_draft(creator: Writer, state: LearnState, session: LearnSession) -> list[Drafted]:
    writers = {"spans": _draft_kinds, "label": draft_classes, "tools": draft_arguments}
    return writers[session.settings.task](creator, state, session)


def _draft_kinds(creator: Writer, state: LearnState, session: LearnSession) -> list[Drafted]:
    """A rule for each kind of span, the costliest first. Where the model marks alone, exclusions follow."""
    draft, room = list[Drafted](), session.settings.max_rules - count_budgeted(state["rules"])
    for name, misses in _group_misses(state["rules"], session)[:room]:
        reasoning = f"No rule finds {len(misses)} labelled phrase(s) of this kind."
        cluster = _build_cluster(name, misses, session)
        draft.append(_draft_rule(creator, cluster, sort_typical_first(misses), reasoning, draft, state, session))
    if marking_rules(state["rules"]) or all(each["problem"] for each in draft):
        return draft
    # Shown only texts with something to mark, a model finds something in every text.
    false_alarms = sort_recurring_first(_find_false_alarms(_list_rules(draft, state), session))
    for start in range(0, len(false_alarms), EXCLUDED_AT_ONCE)[: min(EXCLUSIONS, room - len(draft))]:
        errors = false_alarms[start : start + EXCLUDED_AT_ONCE]
        cluster = Cluster(name=f"{FALSE_ALARM}: {UNLABELLED}", size=len(errors), errors=errors)
        reasoning = "The other rules mark such phrases in texts that hold nothing private."
        drafted = _draft_rule(creator, cluster, errors, reasoning, draft, state, session)
        draft += [drafted] if drafted["edit"]["new"] else []
    return draft


def _draft_rule(
    creator: Writer,
    cluster: Cluster,
    cases: list[Mistake],
    reasoning: str,
    draft: list[Drafted],
    state: LearnState,
    session: LearnSession,
) -> Drafted:
    """The next rule of a draft, with an example made from one of the first `cases`."""
    rules, source_of = _list_rules(draft, state), session.excerpts.source_of
    edit = Edit(action="add", rule_id=f"draft-{len(draft)}", old="", new="", reasoning="", proposed_by="creator")
    try:
        text = _word_rule(creator, edit, cluster, rules, session)
    except ValueError as problem:
        return Drafted(edit=edit, cluster=cluster, problem=f"creator: {problem}")
    used = {each["edit"].get("example_from") for each in draft}
    unused = [case for case in cases if source_of(case["example"]) not in used]
    edit = add_rule_example({**edit, "new": text, "reasoning": reasoning}, unused[:TYPICAL], rules, session)
    return Drafted(edit=edit, cluster=cluster, problem=None)


def _list_rules(draft: list[Drafted], state: LearnState) -> list[Rule]:
    return [*state["rules"], *(build_rule(each["edit"]) for each in draft if not each["problem"])]


def _find_false_alarms(rules: list[Rule], session: LearnSession) -> list[Mistake]:
    """What the rules mark in some examples that have no span, but for what is like the labelled phrases."""
    clean = [example for example in session.excerpts.all if not example.spans]
    drawn = random.Random(session.settings.seed).sample(clean, min(len(clean), CLEAN_EXAMPLES))
    errors = (error for match in session.matches(drawn, rules).values() for error in match.errors)
    return [error for error in errors if not session.is_like_labelled(error["phrase"])]


def draw_pool(draft: list[Drafted], session: LearnSession) -> list[str]:
    """Examples to try a draft on: none that one of its rules shows in disguise."""
    shown = {each["edit"].get("example_from") for each in draft}
    ids = [example.id for example in session.excerpts.all if session.excerpts.source_of(example.id) not in shown]
    return random.Random(session.settings.seed).sample(ids, min(len(ids), TRIAL_EXAMPLES))


def _group_misses(rules: list[Rule], session: LearnSession) -> list[tuple[str, list[Mistake]]]:
    matches = session.matches(session.excerpts.all, rules, WITHOUT_MODEL).values()
    groups: defaultdict[str, list[Mistake]] = defaultdict(list)
    for error in (error for match in matches for error in match.errors if error["kind"] == MISSED):
        groups[error["group"]].append(error)
    counts = sum_counts(matches)
    own, shares = leakage_by_label(counts), share_of_leakage(counts)

    def is_worth_a_rule(group: str) -> bool:
        label = "" if group.startswith(UNLABELLED) else group
        leaks = shares.get(label, 0) >= LEAST_LEAKED or own.get(label, 0) >= MOSTLY
        return leaks and len({error["example"] for error in groups[group]}) > 1

    ordered = sorted(filter(is_worth_a_rule, groups), key=lambda group: -len(groups[group]))
    return [(f"{MISSED}: {group}", groups[group]) for group in ordered]


def _build_cluster(name: str, misses: list[Mistake], session: LearnSession) -> Cluster:
    shown = sample_distinct(misses, name, session)
    if session.settings.prompt_size != "full" and not shown[0]["group"].startswith(UNLABELLED):
        # The label says enough, and a small model would write a rule for the words around a phrase too.
        shown = [{**miss, "context": ""} for miss in shown]
    return Cluster(name=name, size=len(misses), errors=shown)


def _word_rule(creator: Writer, edit: Edit, cluster: Cluster, rules: list[Rule], session: LearnSession) -> str:
    """The Creator's first wording that passes lint. Failing that, a label's own words keep its kind covered."""
    text, last_try = "", session.settings.tries - 1
    for attempt in range(ATTEMPTS):
        try:
            text = creator(Briefing(rules, cluster, failures=attempt, sample=last_try), session)
        except ValueError:
            if attempt == ATTEMPTS - 1 and not text:
                raise
        else:
            if not find_edit_problem({**edit, "new": text}, rules, session):
                return text
    kind, label = cluster["errors"][0]["kind"], cluster["errors"][0]["group"]
    return "" if kind != MISSED else text if label.startswith(UNLABELLED) else f"Mark {describe_label(label)}."
