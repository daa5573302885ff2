"""Exceptions in English, as a person writes them into a list of rules."""

import logging

from macgraph.rules.kinds import marking_kinds
from macgraph.rules.prose.question import USUAL, is_prohibition, list_questions, parse_sentence
from macgraph.state.example import Json
from macgraph.state.rules import Rule, model_rules

log = logging.getLogger("macgraph")


def ask_new_exceptions(written: list[dict[str, Json]], combination: Json) -> list[dict[str, Json]]:
    """Give a question to each "Never mark X." that has just been written. Only so does it overrule every mark."""
    new = [rule for rule in written if _is_new_exception(rule)]
    has_prose = any(rule not in new and not any(map(rule.get, marking_kinds())) for rule in written)
    if isinstance(combination, dict) and combination.get("model") and not has_prose:
        return written  # the model marks by its own judgement, and would stop if it were asked only questions
    return [rule | {"question": USUAL} if rule in new else rule for rule in written]


def check_exceptions(rules: list[Rule], name: str) -> None:
    """Warn of an exception that can never apply."""
    questions = {question.rule: question for question in list_questions(rules)}
    listed = [rule for rule in model_rules(rules) if rule["id"] not in questions]
    is_unheard = not all(each.is_exception for each in questions.values()) and all(map(is_prohibition, listed))
    for number, rule in enumerate(rules, 1):
        if is_unheard and rule in listed:
            advice = 'write it as one plain sentence, such as "Never mark a town.", with no example'
            log.warning("%s: rule %d is no question, so it overrules nothing; %s.", name, number, advice)


def _is_new_exception(written: dict[str, Json]) -> bool:
    if any(map(written.get, ("provenance", "example", "question", *marking_kinds()))):
        return False
    return bool((question := parse_sentence(str(written.get("text")))) and question.is_exception)
