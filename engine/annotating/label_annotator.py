"""The annotator for classes. Concept rules answer first, and a model gets the texts on which they abstain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from macgraph.documents.view import View
from macgraph.engine.annotating.annotator import Annotator, Caution, Doubt, Job, Outcome, is_asked_one_by_one
from macgraph.engine.annotating.askers import ask_conditions, choose_asker
from macgraph.rules.concept.finding import choose_classes
from macgraph.rules.prose.condition import Condition, list_conditions
from macgraph.rules.protocol import GetRecogniser
from macgraph.state.example import Example, Json
from macgraph.state.inference import InferenceConfig
from macgraph.state.rules import Rule, model_rules
from macgraph.tasks.label.task import LabelTask


@dataclass(eq=False)
class LabelAnnotator(Annotator):
    task: LabelTask
    get_recogniser: GetRecogniser

    def run(
        self, jobs: Sequence[Job], rules: list[Rule], doubt: Doubt | None = None, replays_failures: bool = True
    ) -> dict[int, Outcome]:
        chosen = self._choose([job.passage.text for job in jobs], rules)
        sure = {job.example: Outcome([(job.passage, name)]) for job, (name, ok) in zip(jobs, chosen, strict=True) if ok}
        if self._list_conditions(rules, has_shots=any(job.retrieves for job in jobs)):
            return sure
        return super().run([job for job in jobs if job.example not in sure], rules, doubt, replays_failures) | sure

    def _prepare_grounding(
        self,
        examples: Sequence[Example],
        outcomes: list[Outcome],
        rules: list[Rule],
        combination: InferenceConfig,
        caution: Caution,
    ) -> Callable[[int], Json]:
        if combination["model"] and (conditions := self._list_conditions(rules, bool(combination["shots"]))):
            due = [(e.text, () if o.replies else conditions) for e, o in zip(examples, outcomes, strict=True)]
            answers = ask_conditions(due, choose_asker(self.gateway, caution))
            for outcome, (_, failure) in zip(outcomes, answers, strict=True):
                outcome.failure = failure
            return lambda n: outcomes[n].replies[0][1] if outcomes[n].replies else self._pick_class(answers[n][0])
        if combination["model"] and self._model_kind != "none":
            return super()._prepare_grounding(examples, outcomes, rules, combination, caution)
        chosen = self._choose([example.text for example in examples], rules)  # with no model, thresholds do not apply
        return lambda number: chosen[number][0]

    def _list_conditions(self, rules: list[Rule], has_shots: bool) -> list[Condition]:
        """Empty unless they can settle the class by themselves. Then the rules are shown to the model together."""
        listed = list_conditions(rules)
        conditions = [replace(each, label=label) for each in listed if (label := self.task.find_label(each.label))]
        has_others = len(conditions) < len(model_rules(rules))
        unruled = set(self.task.labels) - {condition.label for condition in conditions}
        is_enough = not (has_shots or has_others or len(unruled) > 1)
        return conditions if is_enough and is_asked_one_by_one(self.gateway) else []

    def _pick_class(self, answers: dict[Condition, float]) -> str:
        """That of the condition which is met best. Where none is met, a class without a rule takes the text."""
        unruled = set(self.task.labels) - {condition.label for condition in answers}
        best = max(answers, key=lambda condition: condition.margin(answers[condition]))
        return unruled.pop() if unruled and answers[best] < best.threshold else best.label

    def _choose(self, texts: list[str], rules: list[Rule]) -> list[tuple[str, bool]]:
        return choose_classes([View(text).text for text in texts], rules, self.get_recogniser)
