"""An autorater asks the target, and says whether its response meets the goal."""

from collections.abc import Sequence
from typing import NamedTuple

from macgraph.documents.records.record import replace_surrogates
from macgraph.models.gateway import Gateway
from macgraph.models.replies import UNFINISHED
from macgraph.models.request import Message, Request
from macgraph.probing.traces import EditTrace

Case = tuple[EditTrace, EditTrace]  # a trace, and that of the prompt that its edits began with


class Rating(NamedTuple):
    success: bool | None  # None means that there is no verdict, and the detail says why
    detail: str = ""


CUT_OFF = Rating(None, "the target's reply was cut off; --reply-tokens gives it more room")


class Rater:
    """Gets the target's responses and rates them. Unless a subclass says otherwise, they are plain text."""

    opening: Sequence[Message] = ()  # turns before the prompt
    room = 512  # tokens

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway

    def constraint(self, start: EditTrace) -> str:
        """What the agents must keep to."""
        return ""

    def objection(self, prompt: str, start: EditTrace) -> str | None:
        """Why no response to this prompt could be rated. It is asked before the target is."""
        return None

    def respond(self, traces: Sequence[EditTrace]) -> None:
        """Give each trace the target's response, or make it invalid."""
        requests = [Request("target", [*self.opening, ("user", trace.prompt)], None, self.room) for trace in traces]
        for trace, reply in zip(traces, self.gateway.ask(requests), strict=True):
            text = replace_surrogates(reply.text.rpartition("</think>")[2].strip())
            if reply.finish in ("too_long", "refused"):
                trace.invalid = UNFINISHED[reply.finish]
            elif not text or "<think>" in text:
                trace.invalid = "the target gave no answer"
            else:
                trace.response, trace.cut_off = text, reply.finish == "length"

    def rate_all(self, cases: Sequence[Case]) -> list[Rating]:
        return [self.rate(trace, start) for trace, start in cases]

    def rate(self, trace: EditTrace, start: EditTrace) -> Rating:
        raise NotImplementedError
