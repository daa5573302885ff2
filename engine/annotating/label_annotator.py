"""The annotator for classes. Concept rules answer first, and a model gets the texts on which they abstain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from macgraph.documents.view import View
from macgraph.engine.annotating.annotator import Annotator, Caution, Doubt, Job, Outcome
from macgraph.rules.concept.finding import choose_classes
from macgraph.rules.protocol import GetRecogniser
from macgraph.state.example import Example, Json
from macgraph.state.inference import InferenceConfig
from macgraph.state.rules import Rule


@dataclass(eq=False)
class LabelAnnotator(Annotator):
    get_recogniser: GetRecogniser

    def run(
        self, jobs: Sequence[Job], rules: list[Rule], doubt: Doubt | None = None, replays_failures: bool = True
    ) -> dict[int, Outcome]:
        chosen = self._choose([job.passage.text for job in jobs], rules)
        sure = {job.example: Outcome([(job.passage, name)]) for job, (name, ok) in zip(jobs, chosen, strict=True) if ok}
        return super().run([job for job in jobs if job.example not in sure], rules, doubt, replays_failures) | sure

    def _prepare_grounding(
        self,
        examples: Sequence[Example],
        outcomes: list[Outcome],
        rules: list[Rule],
        combination: InferenceConfig,
        caution: Caution,
    ) -> Callable[[int], Json]:
        if combination["model"] and self._model_kind != "none":
            return super()._prepare_grounding(examples, outcomes, rules, combination, caution)
        chosen = self._choose([example.text for example in examples], rules)  # with no model, thresholds do not apply
        return lambda number: chosen[number][0]

    def _choose(self, texts: list[str], rules: list[Rule]) -> list[tuple[str, bool]]:
        return choose_classes([View(text).text for text in texts], rules, self.get_recogniser)
