"""What can be seen to be wrong with a rule without trying it."""

from collections.abc import Mapping
from dataclasses import replace

from macgraph.rules.pattern.builtin import is_as_built_in
from macgraph.rules.pattern.language import parse
from macgraph.rules.pattern.plain_language import in_words
from macgraph.rules.private_values import PrivateValues
from macgraph.rules.prose.sense import sense_of
from macgraph.state.rules import Rule, marked_parts

PRIVATE = "quotes a private value from the data"


def quotes_private_value(rule: Rule, values: PrivateValues) -> bool:
    if "example" in rule and values.quoted_in(marked_parts(rule["example"])[0]):
        return True
    if "pattern" not in rule:
        return values.quoted_in(rule["text"]) is not None
    pattern = parse(rule["pattern"])
    # The words that describe any pattern, such as "month", give nothing away.
    is_described = rule["text"] in (in_words(pattern), in_words(pattern, rule.get("label", "")))
    own_text = [] if is_described or is_as_built_in(rule) else [rule["text"]]
    return any(map(values.includes, pattern.words)) or any(map(values.quoted_in, pattern.phrases + own_text))


def length_problem(rule: Rule, most_chars: int) -> str | None:
    return f"longer than {most_chars} characters" if len(rule["text"]) > most_chars else None


def sense_problem(rule: Rule, others: Mapping[int, Rule]) -> str | None:
    """`others` are by their number in the list."""
    if "pattern" in rule:
        return _pattern_problem(rule, others)
    sense = sense_of(rule["text"])
    if sense.is_empty:
        return "says nothing about what to mark"
    if sense.contradicts(sense):
        return "contradicts itself"
    for number, other in others.items():
        if "pattern" not in other:
            if sense.repeats(known := sense_of(other["text"])):
                return f"repeats rule {number}"
            if sense.contradicts(known):
                return f"contradicts rule {number}"
    return None


def _pattern_problem(rule: Rule, others: Mapping[int, Rule]) -> str | None:
    pattern = parse(rule["pattern"])
    for number, other in others.items():
        if "pattern" in other and replace(known := parse(other["pattern"]), exception=pattern.exception) == pattern:
            return f"{'repeats' if known == pattern else 'contradicts'} rule {number}"
    return None
