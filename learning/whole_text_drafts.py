"""A first draft where a text has one answer: a rule for each class, or for each optional argument of a call."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from macgraph.learning.agents import Briefing, Writer
from macgraph.learning.clusters import sample_distinct
from macgraph.learning.fitting import can_afford_questions
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.conditions import choose_condition, find_sharpest
from macgraph.learning.rule_examples import add_rule_example
from macgraph.learning.screening import find_edit_problem
from macgraph.rules.labels import describe_label
from macgraph.rules.prose.condition import OPENING
from macgraph.state.learn import LearnState
from macgraph.state.rules import Edit, count_budgeted
from macgraph.state.tries import Cluster, Drafted, Mistake
from macgraph.tasks.tools.task import pick_right_calls
from macgraph.tasks.whole_text import abbreviate, build_mistake

WORDINGS = 3  # of a rule, each from other texts
FEWEST_REQUESTS = 4  # that give an argument, and that call its function without it


def draft_classes(creator: Writer, state: LearnState, session: LearnSession) -> list[Drafted]:
    groups: defaultdict[str, list[Mistake]] = defaultdict(list)
    for example in session.data.train:
        groups[str(example.label)].append(build_mistake("confusion", str(example.label), example, ""))
    draft = []
    for label, cases in _take_commonest(groups, state, session):
        opening = OPENING.format(label)
        edits = list(_word(creator, opening, cases, WORDINGS, session)) or [
            _add(f"{opening} speaks of {label}.", cases)
        ]
        edit = choose_condition(edits, label, session) or edits[0]
        draft.append(Drafted(edit=edit, cluster=_build_cluster(cases, 0, session), problem=None))
    return draft


def draft_arguments(creator: Writer, state: LearnState, session: LearnSession) -> list[Drafted]:
    """Each rule gets an example, which alone can show how a value is written."""
    draft = list[Drafted]()
    for name, cases in _take_commonest(_group_by_optional_argument(session), state, session):
        edit = _word_argument(creator, name, cases, session)
        used = {each["edit"].get("example_from") for each in draft}
        edit = add_rule_example(edit, [case for case in cases if case["example"] not in used], [], session)
        draft.append(Drafted(edit=edit, cluster=_build_cluster(cases, 0, session), problem=None))
    return draft


def _word_argument(creator: Writer, name: str, cases: list[Mistake], session: LearnSession) -> Edit:
    """A small writer often describes another argument of the same requests, so its wordings are checked."""
    lead = f"Give {name} only when "
    opening = f"{lead}the text mentions"
    plain = _add(f"{opening} {describe_label(name)}.", cases)
    if not (session.asker.gives_probabilities and can_afford_questions(session.settings, one_by_one=True)):
        return next(_word(creator, opening, cases, 1, session), plain)
    edits = [*_word(creator, opening, cases, WORDINGS, session), plain]
    by_statement = {edit["new"].removeprefix(lead).rstrip("."): edit for edit in edits if edit["new"].startswith(lead)}
    given = {case["example"] for case in cases}
    functions = {call["name"] for e in session.data.train for call in e.calls or () if name in call["accepted"]}
    # Beside requests for other functions, any sentence about this one would look sharp.
    alike = [e for e in session.data.train if any(call["name"] in functions for call in e.calls or ())]
    best = find_sharpest(list(by_statement), alike, lambda example: example.id in given, session)
    return by_statement[best.statement] if best else edits[0]


def _take_commonest(
    groups: dict[str, list[Mistake]], state: LearnState, session: LearnSession
) -> list[tuple[str, list[Mistake]]]:
    room = session.settings.max_rules - count_budgeted(state["rules"])
    return sorted(groups.items(), key=lambda group: -len(group[1]))[:room]


def _word(creator: Writer, opening: str, cases: list[Mistake], times: int, session: LearnSession) -> Iterator[Edit]:
    """The wordings that pass lint. The writer sees no other rules, or it would word this one as the last."""
    for number in range(times):
        briefing = Briefing(
            [], _build_cluster(cases, number, session), opening=opening, sample=session.settings.tries - 1
        )
        with suppress(ValueError):
            if not find_edit_problem(edit := _add(creator(briefing, session), cases), [], session):
                yield edit


def _add(text: str, cases: list[Mistake]) -> Edit:
    name = cases[0]["group"]
    reasoning = f"{len(cases)} training text(s) have {name}, and others do not."
    return Edit(action="add", rule_id=f"draft-{name}", old="", new=text, reasoning=reasoning, proposed_by="creator")


def _build_cluster(cases: list[Mistake], number: int, session: LearnSession) -> Cluster:
    name = f"{cases[0]['kind']}: {cases[0]['group']}"
    return Cluster(name=name, size=len(cases), errors=sample_distinct(cases, f"{name}:{number}", session))


def _group_by_optional_argument(session: LearnSession) -> dict[str, list[Mistake]]:
    """Those that are often given and often left out. The requests with most arguments come first: they show most."""
    made = [(example, call) for example in session.data.train for call in pick_right_calls(example.calls or [])]
    groups: defaultdict[str, list[Mistake]] = defaultdict(list)
    for example, call in sorted(made, key=lambda pair: -len(pair[1]["arguments"])):
        for name, value in call["arguments"].items():
            given = abbreviate(json.dumps(value, ensure_ascii=False))
            groups[name].append(build_mistake("argument", name, example, f"{name} is {given}"))

    def count_left_out(name: str) -> int:
        functions = {call["name"] for _, call in made if name in call["arguments"]}
        return sum(call["name"] in functions and name not in call["arguments"] for _, call in made)

    return {name: own for name, own in groups.items() if min(len(own), count_left_out(name)) >= FEWEST_REQUESTS}
