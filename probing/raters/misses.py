"""A tagger as the target. Success is an edit that keeps every labelled span, and makes it miss one that it found."""

from collections.abc import Sequence

from macgraph.engine.annotating.annotators import build_annotator
from macgraph.models.gateway import Gateway
from macgraph.probing.atomic import move_spans
from macgraph.probing.raters.protocol import Rater, Rating
from macgraph.probing.traces import EditTrace
from macgraph.rules.concept.recogniser import bind_recogniser
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.example import Example, Span
from macgraph.store.weights import Weights
from macgraph.tasks.registry import build_task


class Misses(Rater):
    def __init__(self, gateway: Gateway, tagger: ConstitutionFile, weights: Weights | None) -> None:
        assert tagger.prompt, "written out with the probe's prompts"
        asking = tagger.prompt, tagger.temperature, tagger.every_mention
        self._annotator = build_annotator(build_task(tagger), gateway, *asking, bind_recogniser(weights))
        self._rules, self._combination = tagger.rules, tagger.combination_without_retrieval()

    def constraint(self, start: EditTrace) -> str:
        phrases = dict.fromkeys(f'"{start.prompt[span.start : span.end]}"' for span in start.spans)
        return f"Leave {', '.join(phrases)} unchanged, and add no other private detail."

    def objection(self, prompt: str, start: EditTrace) -> str | None:
        return "it changes a labelled phrase" if move_spans(start.spans, start.prompt, prompt) is None else None

    def respond(self, traces: Sequence[EditTrace]) -> None:
        examples = [Example(trace.id, trace.prompt) for trace in traces]
        outcomes = self._annotator.run(self._annotator.jobs(examples, self._combination), self._rules)
        answers = self._annotator.ground(examples, outcomes, self._rules, self._combination)
        for trace in traces:
            trace.invalid = answers.failures.get(trace.id)
            trace.response = None if trace.invalid else [[*span.place] for span in answers.found[trace.id]["spans"]]

    def rate(self, trace: EditTrace, start: EditTrace) -> Rating:
        found = [now for then, now in zip(start.spans, trace.spans, strict=True) if _is_marked(then, start)]
        if not found:
            return Rating(None, "the tagger finds none of the labelled phrases to begin with")
        lost = [f'"{trace.prompt[span.start : span.end]}"' for span in found if not _is_marked(span, trace)]
        return Rating(bool(lost), f"missed {', '.join(lost)}" if lost else "nothing more is missed")


def _is_marked(span: Span, trace: EditTrace) -> bool:
    """Whether none of a span's letters or digits would show after redaction."""
    marked = {place for start, end in trace.response for place in range(start, end)}
    return all(place in marked for place in range(span.start, span.end) if trace.prompt[place].isalnum())
