"""Make corrections hold: by a general pattern where one costs nothing elsewhere, and else by listing the value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import regex

from macgraph.documents.view import View, normalise_example
from macgraph.engine.mentions.search_terms import derive_terms
from macgraph.engine.mentions.spellings import Spellings, skeleton
from macgraph.engine.mentions.value_lists import ValueFinder, ValueLists
from macgraph.rules.corrections import PROPOSER, UNMARKED, Corrections, list_unmarked
from macgraph.rules.kinds import MarkedTexts
from macgraph.rules.pattern.builtin import build_identifier_rules
from macgraph.rules.pattern.from_one_case import suggest_patterns
from macgraph.rules.pattern.language import Pattern
from macgraph.rules.pattern.plain_language import describe_pattern
from macgraph.rules.private_values import PrivateValues
from macgraph.rules.ranges import sticks_out
from macgraph.state.example import Example, Json, Range, fold
from macgraph.state.rules import Rule, definition_of, last_rule_number, marking_rules

Find = Callable[[list[Rule], ValueLists], Sequence[Json]]  # the answers for the checks, in their order

ROUNDS = 4  # a listed value has further mentions, which may be wrong in their turn
CASES_FOR_AN_EXCEPTION = 3
CONTEXTS = ((0, 0), (1, 0), (1, 1), (2, 2), (4, 4), (12, 12))  # words before and after a listed value

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")


class Fault(NamedTuple):
    check: int  # its position
    place: Range  # in the check's view
    label: str | None  # None for a false alarm


@dataclass(frozen=True)
class Mended:
    dropped: list[Rule]  # exceptions from earlier corrections, which a later one contradicts
    added: list[Rule]
    corrections: Corrections
    changes: list[dict[str, Json]]  # each fault, and "by" what it was fixed: a rule's text, "list", or None


def mend_rules(rules: list[Rule], checks: list[Example], known: Sequence[Example], find: Find, room: int) -> Mended:
    """`known` are labelled examples on which nothing may be lost. At most `room` rules are added."""
    corrector = _Corrector(checks, known)
    added: list[Rule] = []
    lists: dict[bool, list[str]] = {True: [], False: []}  # by whether their values are to be marked

    def list_faults() -> list[Fault]:
        return corrector.list_faults(find([*rules, *added], ValueLists(lists[True], lists[False])))

    faults, given = list_faults(), rules
    causes: dict[Fault, str | None] = dict.fromkeys(faults)
    for exception in filter(_is_own_exception, given):
        before, rules = rules, [rule for rule in rules if rule is not exception]
        left = list_faults()
        if freed := {fault for fault in set(faults) - set(left) if fault.label is not None}:
            causes |= dict.fromkeys(left) | dict.fromkeys(freed, f"Dropping this: {exception['text']}")
            faults = left
        else:
            rules = before
    alarms = {fault for fault in faults if fault.label is None}
    for fault in list(faults):
        if fault in faults and len(added) < room and (rule := corrector.generalise(fault, faults, [*rules, *added])):
            added.append(rule)
            if set(left := list_faults()) < set(faults):
                causes |= dict.fromkeys(set(faults) - set(left), rule["text"])
                faults = left
            else:  # as when an exception binds it
                added.pop()
    for _ in range(ROUNDS):
        alarms |= {fault for fault in faults if fault.label is None}
        for fault in faults:
            is_miss = fault.label is not None
            if entry := corrector.write_entry(
                fault, {*map(fold, (*lists[True], *lists[False]))} - {*map(fold, lists[is_miss])}
            ):
                lists[is_miss] += [entry] * (entry not in lists[is_miss])
        causes |= {fault: "list" for fault in faults if fault in causes}
        if not faults or not (faults := list_faults()):
            break
    changes = [corrector.describe(fault) | {"by": by} for fault, by in (causes | dict.fromkeys(faults)).items()]
    # Only today's false alarms are kept. What better rules find there later was more likely overlooked than public.
    kept = [corrector.settle(number, check, alarms) for number, check in enumerate(checks)]
    return Mended(
        [rule for rule in given if rule not in rules], added, Corrections(kept, lists[True], lists[False]), changes
    )


def _is_own_exception(rule: Rule) -> bool:
    return rule.get("provenance", {}).get("proposed_by") == PROPOSER and not marking_rules([rule])


class _Corrector:
    def __init__(self, checks: list[Example], known: Sequence[Example]) -> None:
        corrected = {fold(check.text) for check in checks}
        raw = [*checks, *(example for example in known if fold(example.text) not in corrected)]
        self._views = [View(check.text) for check in checks]
        self._unmarked = [
            own and [seen for place in own if (seen := view.from_source(*place))]
            for own, view in zip(map(list_unmarked, checks), self._views, strict=True)
        ]
        self._examples = list(map(normalise_example, raw))  # the checks come first
        self._texts, self._private = MarkedTexts(raw), PrivateValues(self._examples)
        self._spellings = [Spellings(example.text) for example in self._examples]

    def list_faults(self, answers: Sequence[Json]) -> list[Fault]:
        faults = []
        for number, (check, view, answer) in enumerate(zip(self._examples, self._views, answers, strict=False)):
            marks = [place for span in answer["spans"] if (place := view.from_source(*span.place))]
            # A further mention of what is labelled was overlooked more likely than meant to stay.
            mentioned = {term.key for s in check.spans for term in derive_terms(check.text[s.start : s.end])}
            faults += [Fault(number, s.place, s.label) for s in check.spans if sticks_out(check.text, s.place, marks)]
            faults += [
                Fault(number, place, None)
                for place in marks
                if self._is_false_alarm(number, place) and skeleton(check.text[slice(*place)]) not in mentioned
            ]
        return faults

    def settle(self, number: int, check: Example, alarms: set[Fault]) -> Example:
        if list_unmarked(check) is not None:
            return check
        places = sorted(self._views[number].to_source(*fault.place) for fault in alarms if fault.check == number)
        return replace(check, source={UNMARKED: list(map(list, places))})

    def _is_false_alarm(self, number: int, place: Range) -> bool:
        example, unmarked = self._examples[number], self._unmarked[number] if number < len(self._unmarked) else None
        is_refused = unmarked is None or any(start < place[1] and place[0] < end for start, end in unmarked)
        return is_refused and sticks_out(example.text, place, example.spans)

    def generalise(self, fault: Fault, faults: list[Fault], rules: list[Rule]) -> Rule | None:
        is_miss, taken = fault.label is not None, set(map(definition_of, rules))
        for pattern, needed in suggest_patterns(self._examples[fault.check].text, fault.place, self._is_sayable):
            has_cue = any(slot.options[0].startswith('"') for slot in pattern.before)
            if not is_miss and not has_cue:
                continue  # an exception exposes text, so it needs a word that says why
            found = self._match(pattern)
            alike = (each for each in faults if (each.label is not None) == is_miss and each.place in found[each.check])
            fixed = {self._phrase(each).casefold() for each in alike}
            is_supported = fault.place in found[fault.check] and len(fixed) >= (
                needed if is_miss else CASES_FOR_AN_EXCEPTION
            )
            pattern = replace(pattern, exception=not is_miss)
            if (
                is_supported
                and str(pattern) not in taken
                and self._is_harmless(found, is_miss)
                and (is_miss or not self._hides_identifier(found))
            ):
                return _build_rule(pattern, fault.label or "", f"r{last_rule_number(rules) + 1}")
        return None

    def write_entry(self, fault: Fault, taken: set[str]) -> str | None:
        """The value for a list, with as little context as keeps it from doing harm elsewhere."""
        text, (start, end), value = self._examples[fault.check].text, fault.place, self._phrase(fault)
        starts = [start, *reversed([w.start() for w in _WORD.finditer(text, max(0, start - 300), start)])]
        ends = [end, *(word.end() for word in _WORD.finditer(text, end, end + 300))]
        is_distinctive = any(term.where == "anywhere" and term.phrase == value for term in derive_terms(value))
        entry = None
        for before, after in CONTEXTS[not is_distinctive :] if skeleton(value) else ():
            left, right = (
                text[starts[min(before, len(starts) - 1)] : start],
                text[end : ends[min(after, len(ends) - 1)]],
            )
            candidate = f"{left}[[{value}]]{right}" if left or right else value
            finder = ValueFinder([candidate])
            found = [list(finder.find(spellings)) for spellings in self._spellings]
            if fold(candidate) not in taken and found[fault.check] and (left or right or is_distinctive or after):
                entry = candidate
                found[fault.check] = [place for place in found[fault.check] if place != fault.place]
                if self._is_harmless(found, fault.label is not None):
                    break
        return entry

    def describe(self, fault: Fault) -> dict[str, Json]:
        kind = "false_alarm" if fault.label is None else "missed"
        return {"example": self._examples[fault.check].id, "kind": kind, "phrase": self._phrase(fault)}

    def _phrase(self, fault: Fault) -> str:
        return self._examples[fault.check].text[slice(*fault.place)]

    def _is_sayable(self, word: str) -> bool:
        return not self._private.includes(word)

    def _match(self, pattern: Pattern) -> list[list[Range]]:
        return [[span.place for span in marks.spans] for [marks] in self._texts.mark([_build_rule(pattern, "", "r0")])]

    def _hides_identifier(self, found: list[list[Range]]) -> bool:
        identifiers = ({span.place for span in marks.spans} for [marks] in self._texts.mark(build_identifier_rules()))
        return any(own & set(places) for own, places in zip(identifiers, found, strict=True))

    def _is_harmless(self, found: list[list[Range]], marks: bool) -> bool:
        """Whether all that is found is labelled or, if it is to be left, none of it."""
        for number, (example, places) in enumerate(zip(self._examples, found, strict=True)):
            if marks and any(self._is_false_alarm(number, place) for place in places):
                return False
            if not marks and any(s.start < end and start < s.end for start, end in places for s in example.spans):
                return False
        return True


def _build_rule(pattern: Pattern, label: str, rule_id: str) -> Rule:
    rule = {"id": rule_id, "text": describe_pattern(pattern, label), "kind": "pattern", "pattern": str(pattern)}
    return cast(
        Rule, rule | {"pinned": True, "provenance": {"proposed_by": PROPOSER}} | ({"label": label} if label else {})
    )
