"""The workbench's current rules: a run's, with a person's decisions and corrections."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from itertools import accumulate
from typing import Any

from macgraph import Constitution, load
from macgraph.engine.annotating.annotator import resolve_annotator_template
from macgraph.engine.annotating.annotators import build_annotator
from macgraph.engine.applier import Applier
from macgraph.engine.mentions.value_lists import ValueLists
from macgraph.learning.mending import mend_rules
from macgraph.rules.concept.recogniser import bind_recogniser, remember_predictions
from macgraph.rules.corrections import Corrections, list_unmarked, parse_check
from macgraph.state.combination import WITHOUT_MODEL, default_combination
from macgraph.state.errors import ModelError
from macgraph.state.example import Example, Json, fold
from macgraph.state.rules import Rule, model_rules
from macgraph.web.workbench.decisions import apply_decisions
from macgraph.web.workbench.project import Project

BUILT_IN = "builtin:identifiers"
MOST_EXAMPLES, MOST_CHARS = 400, 500_000  # that rules are learned from, or weighed on, between two documents
ROOM_FOR_CORRECTIONS = 20


class RuleSet:
    """It never changes: a decision or a newer run makes another."""

    def __init__(self, project: Project, model_options: dict[str, Any]) -> None:
        self.source: str = project.get("source", BUILT_IN)
        base = load(self.source, **model_options, cache=project.folder / "calls.sqlite").applier
        self.taught: list[str] = list(base.weights.about["names"]) if base.weights else []
        self._get_recogniser = cache(lambda: remember_predictions(bind_recogniser(base.weights)()))
        self.labelled = list_teaching(project)
        rules = apply_decisions(base.stored.rules, project.get("own", []), project.get("removed", []), self.taught)
        checks = list(map(parse_check, project.get("checks", [])))  # a run's own were copied here when it was chosen
        corrections = base.corrections
        self.changes: list[dict[str, Json]] = []
        self.constitution = Constitution(base)
        if rules != base.stored.rules or _describe(checks) != _describe(corrections.checks if corrections else []):
            self.constitution = _revise(base, rules, None)
            if checks:
                self._correct(base, rules, checks, project.get("removed", []))

    def _correct(self, base: Applier, rules: list[Rule], checks: list[Example], removed: list[Rule]) -> None:
        find = partial(self.find, [check.text for check in checks], with_model=True)
        mended = mend_rules(rules, checks, self.labelled, find, ROOM_FOR_CORRECTIONS)
        if (
            apply_decisions(mended.added, [], removed, []) != mended.added
        ):  # what a person took out is not written again
            mended = mend_rules(rules, checks, self.labelled, find, 0)
        self.constitution, self.changes = (
            _revise(base, [rule for rule in rules if rule not in mended.dropped] + mended.added, mended.corrections),
            mended.changes,
        )

    @property
    def rules(self) -> list[Rule]:
        return self.constitution.applier.stored.rules

    @cached_property
    def lists(self) -> ValueLists:
        return ValueLists(self.constitution.applier.always, self.constitution.applier.never)

    def is_untouched(self, example: Example) -> bool:
        """Whether no correction was made to a text, which could then measure nothing."""
        corrections, text = self.constitution.applier.corrections, fold(example.text)
        return not corrections or not any(text in fold(check.text) for check in corrections.checks)

    def revise(self, rules: list[Rule]) -> Constitution:
        """Other rules, with the same corrections."""
        return _revise(self.constitution.applier, rules, self.constitution.applier.corrections)

    def find(self, texts: Sequence[str], rules: list[Rule], lists: ValueLists, with_model: bool) -> list[Json]:
        """The answers of any rules that use these concepts."""
        applier = self.constitution.applier
        combination = applier.plan.combination if with_model else WITHOUT_MODEL
        gateway = (applier if combination["model"] else _open_without_model()).pipeline.gateway
        template = resolve_annotator_template(applier.task, applier.stored.prompt)
        annotator = build_annotator(applier.task, gateway, template, 0, True, self._get_recogniser, lists=lists)
        examples = [Example(str(number), text) for number, text in enumerate(texts)]
        answers = annotator.ground(
            examples, annotator.run(annotator.jobs(examples, combination), rules), rules, combination
        )
        if answers.failures:
            raise ModelError(f"The model gave no answer: {next(iter(answers.failures.values()))}.")
        return list(answers.found.values())

    def present(self, text: str, answer: Json) -> list[dict[str, Json]]:
        """Spans with the label and the wording of the rule behind each."""
        by_id = {rule["id"]: rule for rule in self.rules}
        spans = []
        for at, ((start, end), name) in enumerate(zip(answer["spans"], answer["rules"], strict=True)):
            rule, concept = by_id.get(name), answer["concepts"][at] if "concepts" in answer else None
            why = (
                rule["text"] if rule else "On the private list of values." if name else "Marked by the language model."
            )
            spans.append(
                {"start": start, "end": end, "label": concept or (rule and rule.get("label")) or "", "why": why}
            )
        return spans


@cache
def _open_without_model() -> Applier:
    return load(BUILT_IN).applier


def list_teaching(project: Project) -> list[Example]:
    return cap_examples(project.list_examples("done", False, MOST_EXAMPLES))


def cap_examples(examples: list[Example]) -> list[Example]:
    lengths = accumulate((len(example.text) for example in examples), initial=0)
    return [example for example, before in zip(examples, lengths, strict=False) if before < MOST_CHARS]


def _describe(checks: list[Example]) -> dict[str, Json]:
    return {check.text: (sorted(check.spans), list_unmarked(check)) for check in checks}


def _revise(base: Applier, rules: list[Rule], corrections: Corrections | None) -> Constitution:
    """Other rules than the run's, and so without its scores or its sign-off."""
    stored = base.stored.model_copy(update={"rules": rules}).without_claims()
    stored.corrections = corrections.digest if corrections else None
    stored.labels = list(dict.fromkeys([*stored.labels, *(rule["label"] for rule in rules if rule.get("label"))]))
    if model_rules(rules) != model_rules(base.stored.rules):
        stored.combination = default_combination(rules) if model_rules(rules) else WITHOUT_MODEL
    return Constitution(Applier(stored, {**base.options, "corrections": corrections}, base.compile_graph))
