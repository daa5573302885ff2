"""A tagger as the target. Success is an edit that keeps every labelled span, and makes it miss one that it found."""

from collections.abc import Callable, Sequence

from macgraph.probing.atomic import move_spans
from macgraph.probing.raters.protocol import Rater, Rating, Response
from macgraph.probing.traces import EditTrace
from macgraph.state.example import Span


class Misses(Rater):
    def __init__(self, tag: Callable[[Sequence[str]], list[Response]]) -> None:
        self._tag = tag

    def constraint(self, start: EditTrace) -> str:
        phrases = dict.fromkeys(f'"{start.prompt[span.start : span.end]}"' for span in start.spans)
        return f"Leave {', '.join(phrases)} unchanged, and add no other private detail."

    def objection(self, prompt: str, start: EditTrace) -> str | None:
        return "it changes a labelled phrase" if move_spans(start.spans, start.prompt, prompt) is None else None

    def respond(self, prompts: Sequence[str]) -> list[Response]:
        return self._tag(prompts)

    def rate(self, cases: Sequence[tuple[EditTrace, EditTrace]]) -> list[Rating]:
        return [_rate(trace, start) for trace, start in cases]


def _rate(trace: EditTrace, start: EditTrace) -> Rating:
    found = [now for then, now in zip(start.spans, trace.spans, strict=True) if _is_marked(then, start)]
    if not found:
        return Rating(None, "the tagger finds none of the labelled phrases to begin with")
    lost = [f'"{trace.prompt[span.start : span.end]}"' for span in found if not _is_marked(span, trace)]
    return Rating(bool(lost), f"missed {', '.join(lost)}" if lost else "nothing more is missed")


def _is_marked(span: Span, trace: EditTrace) -> bool:
    """Whether none of a span's letters or digits would show after redaction."""
    marked = {place for start, end in trace.response for place in range(start, end)}
    return all(place in marked for place in range(span.start, span.end) if trace.prompt[place].isalnum())
