"""What a person decided about rules. It is laid over whatever is learned later, so that learning undoes none of it."""

from dataclasses import replace
from typing import cast

from macgraph.rules.concept.definition import EVERY, list_sourced_concepts, parse_concept_rules
from macgraph.rules.concept.finding import find_untaught
from macgraph.rules.kinds import get_kind, list_concepts
from macgraph.state.rules import Rule, definition_of, format_rule, kind_of


def identify_rule(rule: Rule) -> tuple[str, str]:
    if list_sourced_concepts([rule]):  # a later version may give a built-in rule another threshold
        return kind_of(rule), definition_of(rule).partition(" >=")[0]
    return kind_of(rule), definition_of(rule) or rule["text"]


def apply_decisions(learned: list[Rule], own: list[Rule], removed: list[Rule], taught: list[str]) -> list[Rule]:
    """`taught` are the concepts that the weights know. An own rule about another waits until it is taught again."""
    usable = {identify_rule(rule): rule for rule in own if not find_untaught(list_concepts([rule]), taught)}
    rules = []
    for rule in learned:
        if (mine := usable.pop(identify_rule(rule), None)) is not None:
            rules.append(rule if format_rule(rule) == format_rule(mine) else mine)
        elif kept := screen_rule(rule, own, removed, taught):
            rules.append(kept)
    return rules + list(usable.values())


def screen_rule(rule: Rule, own: list[Rule], removed: list[Rule], taught: list[str]) -> Rule | None:
    """The rule without what a person took out or over, if anything is left of it."""
    if concepts := parse_concept_rules([rule]).get(rule["id"]):
        others = (each for other in (*own, *removed) for each in parse_concept_rules([other]).values())
        decided = {name for each in others for name in each.names}
        names = taught if EVERY in concepts.names and decided else concepts.names
        if not (left := tuple(name for name in names if name not in decided and EVERY not in decided)):
            return None
        narrowed = cast(Rule, {**rule, "text": "", "concept": str(replace(concepts, names=left))})
        return rule if left == concepts.names else get_kind(rule).normalise(narrowed)
    return None if identify_rule(rule) in map(identify_rule, removed) else rule
