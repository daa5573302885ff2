"""The workbench's current rules: a run's, with a person's decisions and corrections."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

from macgraph import Constitution
from macgraph.engine.analysing import AUTHOR
from macgraph.engine.engine import Engine
from macgraph.engine.loading import load_engine
from macgraph.engine.mentions.value_lists import ALWAYS, ValueLists
from macgraph.learning.mending import mend_rules
from macgraph.rules.concept.recogniser import remember_predictions
from macgraph.rules.corrections import Corrections, list_unmarked, parse_check
from macgraph.state.errors import ModelError
from macgraph.state.example import Example, Json, Span, fold
from macgraph.state.inference import WITHOUT_MODEL, default_combination
from macgraph.state.rules import Rule, model_rules
from macgraph.web.workbench.decisions import apply_decisions
from macgraph.web.workbench.project import Project

MOST_EXAMPLES, MOST_CHARS = 400, 500_000  # that rules are learned from, or weighed on, between two documents
ROOM_FOR_CORRECTIONS = 20
_REASONS = {
    "": "Marked by the language model.",
    ALWAYS: "On the private list of values.",
    AUTHOR: "An author or a sender of this file.",
}


class RuleSet:
    """It never changes: a decision or a newer run makes another."""

    def __init__(self, project: Project, built_in: str, model_options: dict[str, Any]) -> None:
        self.source: str = project.get("source", built_in)
        named = [built_in] if self.source == built_in else self.source  # or each decision would print a warning
        self.engine = base = load_engine(named, **model_options, cache=project.folder / "calls.sqlite")
        self.taught: list[str] = list(base.weights.about["names"]) if base.weights else []
        load_recogniser = base.get_recogniser
        base.get_recogniser = cache(lambda: remember_predictions(load_recogniser()))
        self.labelled = list_teaching(project)
        rules = apply_decisions(base.stored.rules, project.get("own", []), project.get("removed", []), self.taught)
        checks = list(map(parse_check, project.get("checks", [])))  # a run's own were copied here when it was chosen
        corrections = base.corrections
        self.changes: list[dict[str, Json]] = []
        if rules != base.stored.rules or _describe(checks) != _describe(corrections.checks if corrections else []):
            self.engine = self.revise(rules, None)
            if checks:
                self._correct(rules, checks, project.get("removed", []))
        self.constitution = Constitution(self.engine)

    def _correct(self, rules: list[Rule], checks: list[Example], removed: list[Rule]) -> None:
        def find(tried: list[Rule], lists: ValueLists) -> list[Json]:
            return list_answers(self.revise(tried, Corrections([], lists.always, lists.never)), checks)

        mended = mend_rules(rules, checks, self.labelled, find, ROOM_FOR_CORRECTIONS)
        # What a person took out is not written again.
        if apply_decisions(mended.added, [], removed, []) != mended.added:
            mended = mend_rules(rules, checks, self.labelled, find, 0)
        kept = [rule for rule in rules if rule not in mended.dropped]
        self.engine, self.changes = self.revise(kept + mended.added, mended.corrections), mended.changes

    @property
    def rules(self) -> list[Rule]:
        return self.engine.stored.rules

    def is_untouched(self, example: Example) -> bool:
        """Whether no correction was made to a text, which could then measure nothing."""
        corrections, text = self.engine.corrections, fold(example.text)
        return not corrections or not any(text in fold(check.text) for check in corrections.checks)

    def revise(self, rules: list[Rule], corrections: Corrections | None) -> Engine:
        """Other rules than the run's, and so without its scores or its sign-off."""
        stored = self.engine.stored.model_copy(update={"rules": rules}).without_claims()
        stored.corrections = corrections.digest if corrections else None
        stored.labels = list(dict.fromkeys([*stored.labels, *(rule["label"] for rule in rules if rule.get("label"))]))
        if model_rules(rules) != model_rules(self.rules):
            stored.combination = default_combination(rules) if model_rules(rules) else WITHOUT_MODEL
        return self.engine.revise(stored, corrections)

    def present(self, spans: list[Span]) -> list[dict[str, Json]]:
        """Spans with the wording of the rule behind each."""
        reasons = _REASONS | {rule["id"]: rule["text"] for rule in self.rules}
        return [{"start": s.start, "end": s.end, "label": s.label, "why": reasons[s.rule]} for s in spans]


def list_answers(engine: Engine, examples: Sequence[Example]) -> list[Json]:
    results = list(engine.answer(examples, redacts=True))
    if failure := next((result.failure for result in results if result.failure), None):
        raise ModelError(f"The model gave no answer: {failure}.")
    return [result.answer for result in results]


def list_teaching(project: Project) -> list[Example]:
    return cap_examples(project.list_examples("done", False, MOST_EXAMPLES))


def cap_examples(examples: list[Example]) -> list[Example]:
    lengths = accumulate((len(example.text) for example in examples), initial=0)
    return [example for example, before in zip(examples, lengths, strict=False) if before < MOST_CHARS]


def _describe(checks: list[Example]) -> dict[str, Json]:
    return {check.text: (sorted(check.spans), list_unmarked(check)) for check in checks}
