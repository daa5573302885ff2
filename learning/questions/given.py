"""Rules that reach a run as a sentence alone."""

from typing import cast

from macgraph.rules.prose.question import USUAL, parse_sentence
from macgraph.state.rules import Edit, Rule, build_rule, needs_model, without_question
from macgraph.state.settings import Settings


def ask_as_written(rule: Rule, old: Rule | None, settings: Settings) -> Rule:
    """A rule that a person or a policy worded. What was tuned on other words is not kept for these."""
    before = old.get("question") if old else None
    if not needs_model(rule) or (old and old["text"] == rule.get("text")) or rule.get("question") not in (None, before):
        return rule
    question = parse_sentence(str(rule.get("text"))) if settings.can_ask_questions else None
    if question and (before or (not rule.get("example") and (settings.questions or question.is_exception))):
        return {**rule, "question": USUAL}
    return without_question(rule)


def ask_edit_as_written(edit: Edit, old: Edit | None, settings: Settings) -> Edit:
    rule = ask_as_written(build_rule(edit), build_rule(old) if old else None, settings)
    others = {key: value for key, value in edit.items() if key != "question"}
    return cast(Edit, others | ({"question": rule["question"]} if "question" in rule else {}))
