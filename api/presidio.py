"""A constitution as a Presidio recogniser. This needs the `presidio` extra."""

from typing import Any

from macgraph._constitution import Constitution, load
from macgraph.engine.analysing import analyse, read_texts
from macgraph.rules.files import RuleSource
from macgraph.state.errors import InputError
from macgraph.state.example import Span

try:
    from presidio_analyzer import AnalysisExplanation, EntityRecognizer, RecognizerResult
except ImportError as error:
    raise ImportError(
        "macgraph.presidio needs Presidio; install it with `pip install 'macgraph[presidio]'`."
    ) from error

__all__ = ["ConstitutionRecognizer"]


class ConstitutionRecognizer(EntityRecognizer):
    """Reports each span as `entity`, or as its own label if the constitution was loaded with `typed=True`.

    A concept's mark has its own confidence, and any other has `score`. A text that got no answer raises ModelError.
    """

    def __init__(
        self,
        constitution: RuleSource | Constitution,
        *,
        entity: str = "PRIVATE",
        language: str = "en",
        score: float = 0.85,
    ) -> None:
        loaded = constitution if isinstance(constitution, Constitution) else load(constitution)
        self._engine, stored = loaded.engine, loaded.engine.stored
        if stored.task != "spans":
            raise InputError(f'Rules for the "{stored.task}" task mark no phrases; give Presidio rules for spans.')
        self._entity, self._score = entity, score
        self._rules = {rule["id"]: rule["text"] for rule in stored.rules}
        labels = [*stored.labels, *(rule["label"] for rule in stored.rules if "label" in rule)]
        labels = labels if loaded.engine.settings.typed else []
        super().__init__(list(dict.fromkeys([entity, *labels])), supported_language=language)

    def load(self) -> None:
        """Do nothing: a model starts when it is first called."""

    def analyze(self, text: str, entities: list[str], nlp_artifacts: Any = None) -> list[RecognizerResult]:
        [spans] = analyse(self._engine, read_texts([text]))
        results = map(self._build_result, spans)
        return [result for result in results if not entities or result.entity_type in entities]

    def _build_result(self, span: Span) -> RecognizerResult:
        # Presidio would discard a span of a type that was not declared.
        entity = span.label if span.label in self.supported_entities else self._entity
        reason = self._rules.get(span.rule, "Marked by the model.")
        score = span.confidence or self._score
        explanation = AnalysisExplanation(type(self).__name__, score, textual_explanation=reason)
        return RecognizerResult(entity, span.start, span.end, score, explanation)
