"""Ask each kind of rule that needs no model for its next edit."""

import math
from collections.abc import Iterable
from dataclasses import replace

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.wordings import ask_for_description
from macgraph.rules.kinds import marking_kinds
from macgraph.rules.protocol import SearchData
from macgraph.state.example import Example, Json
from macgraph.state.inference import WITHOUT_MODEL
from macgraph.state.learn import LearnState
from macgraph.state.rules import Edit, Rule, build_edit, count_budgeted, definition_of, kind_of, needs_model
from macgraph.store.journal import Step
from macgraph.tasks.protocol import Match, sum_counts

PATIENCE = 4  # after so many failed proposals in a row, what is left to find is noise


def search_for_edit(state: LearnState, session: LearnSession) -> Edit | None:
    rules, settings = state["rules"], session.settings
    steps = [step for step in session.folder.journal.steps() if step["step"] <= state["step"]]
    # A fork may have another metric or other rules, so what failed before it may pass now.
    began = max(number for number, step in enumerate(steps) if step["kind"] in ("start", "fork"))
    rule_budget = settings.max_rules - (math.ceil(settings.max_rules / 4) if settings.learns_prose else 0)
    vetoed = _list_vetoed(steps, session)
    # Concepts cover most, so they go first, and the other kinds add what they leave.
    for kind in sorted(filter(settings.searches_for, marking_kinds()), key=lambda kind: kind != "concept"):
        tries = [(step["verdict"], e) for step in steps[began:] if (e := step.get("edit")) and kind_of(e) == kind]
        failed = [edit if verdict in ("linted", "rejected") else None for verdict, edit in tries]
        # A label with no rule leaks, so each concept gets its try, and may take room that is kept for prose.
        is_concept = kind == "concept"
        if not is_concept and len(failed) >= PATIENCE and all(failed[-PATIENCE:]):
            continue
        has_room = count_budgeted(rules) < (settings.max_rules if is_concept else rule_budget)
        new_id = f"r{state['rules_made'] + 1}" if has_room else None
        # A person's rule may be there for what the training data lacks.
        changeable = [rule["id"] for rule in rules if kind_of(rule) == kind and _is_from_search(rule)]
        refused = [*filter(None, failed), *vetoed]
        if kind not in session.searches:
            session.searches[kind] = marking_kinds()[kind].search(_offer_data(state, session, rule_budget))
        if edit := session.searches[kind].propose(rules, changeable, new_id, refused):
            return edit
    return None


def _offer_data(state: LearnState, session: LearnSession, max_rules: int) -> SearchData:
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
        return ask_for_description(mark([rule]), state, session) if session.settings.learns_prose else None

    given = session.settings.beta, session.private_values, state["start"]["rules"], max_rules, session.settings.max_leak
    return SearchData(train, val, *given, session.get_recogniser, mark, measure, try_out, write_rule)


def _is_from_search(rule: Rule) -> bool:
    return not rule.get("pinned") and rule.get("provenance", {}).get("proposed_by") == "search"


def _list_vetoed(steps: list[Step], session: LearnSession) -> list[Edit]:
    """What a person refused, reworded, or left out of the rules that they gave to a fork."""
    decisions = [made for made in session.folder.audit_log() if "edit" in made and made["decision"] != "approve"]
    edits = [made["edit"] for made in decisions if made["edit"]["proposed_by"] == "search"]
    for fork in (step["step"] for step in steps if step["kind"] == "fork"):
        before, after = (session.folder.journal.state_after(step) for step in (fork - 1, fork))
        if before and after and after["start"]["number"] > before["version"]:
            kept = set(map(definition_of, after["rules"]))
            edits += [build_edit(None, old, "search") for old in before["rules"] if definition_of(old) not in kept]
    has_concepts = session.settings.concepts or session.folder.predictions_file.exists()
    return [edit for edit in edits if not needs_model(edit) and (has_concepts or kind_of(edit) != "concept")]
