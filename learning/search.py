"""Ask each kind of rule that needs no model for its next edit."""

import math
from collections.abc import Iterable
from dataclasses import replace

from macgraph.learning.agents import Briefing, Writer
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.trials import sample_errors
from macgraph.models.limits import BudgetExceededError
from macgraph.rules.kinds import list_concepts, marking_kinds
from macgraph.rules.lint import find_conflict, find_flaw, quotes_private_value
from macgraph.rules.protocol import SearchData
from macgraph.state.example import Example, Json
from macgraph.state.inference import WITHOUT_MODEL
from macgraph.state.learn import LearnState, next_rule_id
from macgraph.state.rules import Edit, Rule, build_rule, count_budgeted, kind_of, needs_model
from macgraph.tasks.protocol import Match, sum_counts
from macgraph.tasks.spans.errors import MISSED, build_span_mistake

PATIENCE = 4  # after so many failed proposals in a row, what is left to find is noise


def search_for_edit(creator: Writer, state: LearnState, session: LearnSession) -> Edit | None:
    rules, settings = state["rules"], session.settings
    rule_budget = settings.max_rules - (math.ceil(settings.max_rules / 4) if settings.learns_prose else 0)
    kinds = [(name, kind) for name, kind in marking_kinds().items() if kind.is_learned(settings)]
    # A label with no rule leaks. So a kind that covers labels goes first, tries each, and may take prose's room.
    for name, kind in sorted(kinds, key=lambda named: not named[1].covers_labels):
        failed, in_a_row = _list_failures(name, state)
        if in_a_row >= PATIENCE and not kind.covers_labels:
            continue
        has_room = count_budgeted(rules) < (settings.max_rules if kind.covers_labels else rule_budget)
        # A person's rule may be there for what the training data lacks.
        changeable = [rule["id"] for rule in rules if kind_of(rule) == name and _is_from_search(rule)]
        if name not in session.searches:
            session.searches[name] = kind.search(_offer_data(creator, state, session, rule_budget))
        new_id, refused = next_rule_id(state) if has_room else None, [*failed, *_list_vetoed(state, session)]
        if edit := session.searches[name].propose(rules, changeable, new_id, refused):
            return edit
    return None


def _list_failures(kind: str, state: LearnState) -> tuple[list[Edit], int]:
    """A kind's edits that failed under these settings, and how many did since one last passed the gate."""
    own = [r for r in state["rejections"] if kind_of(r["edit"]) == kind and r["step"] > state["changed_at"]]
    failed = [rejection for rejection in own if rejection["verdict"] != "refused"]
    passed = [r["step"] for r in own if r["verdict"] == "refused"]
    passed += [accepted["step"] for accepted in state["accepted"] if kind_of(accepted["edit"]) == kind]
    return [r["edit"] for r in failed], sum(r["step"] > max(passed, default=0) for r in failed)


def _list_vetoed(state: LearnState, session: LearnSession) -> list[Edit]:
    """What a person turned down, of the edits that a search could find and that this run could apply."""
    edits = [veto["edit"] for veto in state["vetoes"] if not needs_model(veto["edit"])]
    has_concepts = session.settings.concepts or session.folder.predictions_file.exists()
    return [edit for edit in edits if has_concepts or not (edit["new"] and list_concepts([build_rule(edit)]))]


def _offer_data(creator: Writer, state: LearnState, session: LearnSession, max_rules: int) -> SearchData:
    train, val = session.data.train, session.data.val

    def mark(rules: list[Rule]) -> list[Example]:
        found = session.answers(train, rules, WITHOUT_MODEL).found
        return [replace(e, spans=tuple(found[e.id]["spans"])) for e in train]

    def report(matches: Iterable[Match]) -> dict[str, Json]:
        counts = sum_counts(matches)
        return {**session.task.report(counts), "score": session.task.score(counts)}

    def measure(rules: list[Rule]) -> dict[str, Json]:
        return report(session.cross_validate(rules))

    def try_out(rules: list[Rule]) -> dict[str, Json]:
        return report(session.matches(train, rules, WITHOUT_MODEL).values())

    def write_rule(rule: Rule) -> str | None:
        return _describe_marks(creator, mark([rule]), session) if session.settings.learns_prose else None

    given = session.settings.beta, session.private_values, state["start"]["rules"], max_rules, session.settings.max_leak
    return SearchData(train, val, *given, session.get_recogniser, mark, measure, try_out, write_rule)


def _is_from_search(rule: Rule) -> bool:
    return not rule.get("pinned") and rule.get("provenance", {}).get("proposed_by") == "search"


def _describe_marks(creator: Writer, marked: list[Example], session: LearnSession) -> str | None:
    """The Creator's words for what is marked in these examples, if it has any that are fit to stand in a rule."""
    around = session.settings.context_chars
    spans = [build_span_mistake(MISSED, e, (s.start, s.end), "", around) for e in marked for s in e.spans]
    errors = sample_errors(spans, session.settings.errors_shown, "")
    try:
        session.reserve_budget([], for_validation=True)
        text = creator(Briefing([], errors=errors, error_counts={MISSED: len(spans)}), session)
    except (ValueError, BudgetExceededError):
        return None
    rule = Rule(id="", text=text)
    is_unfit = find_flaw(rule) or find_conflict(rule, {}) or quotes_private_value(rule, session.private_values)
    return text if errors and text.startswith("Mark ") and not is_unfit else None
