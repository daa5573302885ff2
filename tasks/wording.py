"""The words of the label, tools and text tasks in the built-in prompts."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from macgraph.state.example import Json

_PRIORITIES = "Add a rule when none covers the errors. Edit a rule that is unclear. Remove a rule that causes errors."


class _Case(NamedTuple):
    """Invented errors, and the answers to them, which show each agent the form of its own."""

    errors: str
    reasoning: str
    old: str
    new: str


# Without these, a small model cannot tell too few calls from too many, and writes the opposite of what is needed.
_TOO_MANY_CALLS = _Case(
    errors="""\
Wrong number of calls: 2
- "Thanks, that will be all" (made 1 call(s), should make 0)
- "No need to book the taxi after all" (made 1 call(s), should make 0)
Label: too many calls""",
    reasoning="There are too many calls: these texts ask for nothing.",
    old="Make fewer calls.",
    new="Make no call when the text asks for nothing.",
)
_TOO_FEW_CALLS = _Case(
    errors="""\
Wrong number of calls: 2
- "Turn off the lamp, the fan and the radio" (made 1 call(s), should make 3)
- "Switch on the kettle, and then the oven" (made 1 call(s), should make 2)
Label: too few calls""",
    reasoning="There are too few calls: these texts name several devices, and only the first got a call.",
    old="Make more calls.",
    new="Make a separate call for each device that the text names.",
)


def label_wording(labels: Sequence[str]) -> dict[str, str]:
    listed = _literal(json.dumps(list(labels), ensure_ascii=False))
    errors = """\
Given the wrong label: 3
- "The box came soaked through." (should be damaged, not late)
- "My lamp was in two pieces when I opened it" (should be damaged, not refund)
- "cover is torn, not happy" (should be damaged, not other)
Label: damaged"""
    return _wording(
        f'Choose one label for the text, from {listed}. Follow the rules. Reply in JSON, as {{"label": "..."}}.',
        advice="Name the label, and say what the texts that should have it are about. Never copy a text.",
        question="What are these texts about?",
        cases=[
            _Case(
                errors,
                reasoning="They are about items that arrived broken.",
                old="Choose damaged for items that are broken.",
                new="Choose damaged when an item arrived broken, wet or torn.",
            )
        ],
    )


def tool_wording(native: bool) -> dict[str, str]:
    form = "" if native else ' Reply in JSON, as {"calls": [{"name": "...", "arguments": {}}]}.'
    errors = """\
Wrong argument: 2
- "Book a table for half past seven" (time was "half past seven", should be "19:30")
- "Wake me at six" (alarm_time was "6 am", should be "06:00")"""
    return _wording(
        f"Call the functions that the text asks for. Follow the rules.{form}",
        advice="Say how to choose and fill in calls, whatever the function. Never copy a request or a value.",
        question="What should be done differently?",
        cases=[
            _TOO_MANY_CALLS,
            _TOO_FEW_CALLS,
            _Case(
                errors,
                reasoning="Times are written in words, and should be on the 24-hour clock.",
                old="Write times in digits.",
                new="Write times on the 24-hour clock, as HH:MM.",
            ),
        ],
    )


def text_wording(schema: Json) -> dict[str, str]:
    form = f" The output has this schema: {_literal(json.dumps(schema, ensure_ascii=False))}" if schema else ""
    errors = """\
Answered wrongly: 2
- "How far is the station?" (answered About three miles; should be 5 km)
- "How long is the trail?" (answered It runs for 10 miles; should be 16 km)"""
    return _wording(
        f'Answer the text. Follow the rules. Reply in JSON, as {{"output": ...}}.{form}',
        advice="Say how to answer any such text. Never copy a text or its answer.",
        question="What should be done differently?",
        cases=[
            _Case(
                errors,
                reasoning="Distances are in miles and in sentences, and should be bare kilometres.",
                old="Give distances as a number.",
                new="Give a distance as a number of km, with no other words.",
            )
        ],
    )


def described(wording: Mapping[str, str], description: str) -> dict[str, str]:
    """With the user's account of the task, for the annotator and for the agents."""
    sentence = " ".join(description.split()).rstrip(".") + "."
    task = _literal(sentence)
    agents = {name: f"The annotator's task: {task} {wording[name]}" for name in ("priorities", "rule_advice")}
    # A rule that stands in for an empty list would set another task. It fills a template, so it is not escaped.
    no_rules = f"1. {sentence}" if wording["no_rules"].startswith("1. ") else wording["no_rules"]
    return {**wording, **agents, "instruction": f"Your task: {task} {wording['instruction']}", "no_rules": no_rules}


def _wording(instruction: str, *, advice: str, question: str, cases: Sequence[_Case]) -> dict[str, str]:
    def turns(case: _Case, asked: str, **answer: Json) -> str:
        return f"[user]\n{case.errors}\n{asked}\n[assistant]\n{json.dumps(answer)}"

    choice = f"{question} Choose one action: add, edit."
    return {
        "instruction": instruction,
        "format_examples": "",
        "no_rules": "(none)",
        "priorities": _PRIORITIES,
        "decision_examples": "\n".join(
            turns(case, choice, reasoning=case.reasoning, action="add", rule_number=1) for case in cases
        ),
        "create_examples": "\n".join(
            turns(case, f"Analysis: {case.reasoning}\n{question}", rule=case.new) for case in cases
        ),
        "edit_examples": "\n".join(
            turns(case, f"Analysis: {case.reasoning}\nReword this rule: {case.old}", rule=case.new) for case in cases
        ),
        "rule_advice": advice,
        "question": question,
    }


def _literal(text: str) -> str:
    return text.replace("$", "$$")
