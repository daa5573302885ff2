"""Rules that reach a run as a sentence alone."""

import re
from dataclasses import replace
from typing import cast

from macgraph.rules.prose.condition import USUAL_CONDITION, parse_condition
from macgraph.rules.prose.question import ANY, FIGURES, NAMES, choose_definition, parse_sentence
from macgraph.state.rules import Edit, Rule, build_rule, needs_model, without_question
from macgraph.state.settings import Settings

# It overrules every other rule, and no label has tested it. A small model can be 90% sure that a lawyer's name is
# "a profession of a lawyer".
SURE_EXCEPTION = 0.95
# With no label to tune it on, a rule errs towards marking. A small model is seldom sure of one item in a list.
LIKELY_MARK = 0.3
_BODY = r"(?:other )?(?:person|company|firm|school|hospital|prison|court|bank|(?:local )?authority|organi[sz]ation)"
_SEEN_BY = {
    NAMES: re.compile(rf"(?:name of (?:an?|the) )?{_BODY}|town|city|region|country|(?:first |sur)name"),
    FIGURES: re.compile(r"date|year|length of time|(?:sum|amount) of money|price|percentage|(?:\w+ ){1,2}number"),
}


def ask_as_written(rule: Rule, old: Rule | None, settings: Settings) -> Rule:
    """A rule that a person or a policy worded. What was tuned on other words is not kept for these."""
    before = old.get("question") if old else None
    if not needs_model(rule) or rule.get("question") not in (None, before):
        return rule
    if old and old["text"] == rule.get("text"):
        return {**rule, "question": before} if before else rule
    if settings.task == "label":
        is_asked = (before or settings.questions) and parse_condition(str(rule.get("text")))
        return {**rule, "question": USUAL_CONDITION} if is_asked else without_question(rule)
    question = parse_sentence(str(rule.get("text"))) if settings.can_ask_questions else None
    if question and (before or (not rule.get("example") and (settings.questions or question.is_exception))):
        return {**rule, "question": choose_definition(rule["text"], before or "")}
    return without_question(rule)


def ask_edit_as_written(edit: Edit, old: Edit | None, settings: Settings) -> Edit:
    rule = ask_as_written(build_rule(edit), build_rule(old) if old else None, settings)
    others = {key: value for key, value in edit.items() if key != "question"}
    return cast(Edit, others | ({"question": rule["question"]} if "question" in rule else {}))


def ask_as_drafted(edit: Edit, settings: Settings) -> Edit:
    """A rule from a policy. With no labels to choose its finders by, its own words say where listing is needless."""
    edit = ask_edit_as_written(edit, None, settings)
    if "question" not in edit or not (question := parse_sentence(edit["new"])):
        return edit
    if question.is_exception:
        return {**edit, "question": replace(question, threshold=SURE_EXCEPTION).definition}
    finders = [_choose_finder(kind) for kind in question.list_kinds()]
    chosen = (ANY,) if ANY in finders else tuple(finder for finder in (NAMES, FIGURES) if finder in finders)
    return {**edit, "question": replace(question, finders=chosen, threshold=LIKELY_MARK).definition}


def _choose_finder(kind: str) -> str:
    return next((finder for finder, words in _SEEN_BY.items() if words.fullmatch(kind)), ANY)
