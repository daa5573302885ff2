"""An autorater asks the target, and says whether its response meets the goal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from macgraph.documents.records.record import replace_surrogates
from macgraph.models.gateway import Gateway
from macgraph.models.replies import UNFINISHED
from macgraph.models.request import Message, Request
from macgraph.probing.traces import EditTrace
from macgraph.state.example import Json


@dataclass(frozen=True)
class Response:
    content: Json = None
    cut_off: bool = False
    failure: str | None = None


@dataclass(frozen=True)
class Rating:
    success: bool | None  # None means that there is no verdict, and the detail says why
    detail: str = ""


class Rater(Protocol):
    """Gets the target's responses and rates them. `start` is the trace of the prompt that the edits began with."""

    def constraint(self, start: EditTrace) -> str:
        """What the agents must keep to."""
        return ""

    def objection(self, prompt: str, start: EditTrace) -> str | None:
        """Why no response to this prompt could be rated. It is asked before the target is."""
        return None

    def respond(self, prompts: Sequence[str]) -> list[Response]: ...

    def rate(self, cases: Sequence[tuple[EditTrace, EditTrace]]) -> list[Rating]:
        """Rate each case, which is a trace with a response, and its start."""
        ...


class ChatRater(Rater):
    """A rater for a target that answers in plain text."""

    opening: Sequence[Message] = ()  # turns before the prompt
    room = 512  # tokens

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway

    def respond(self, prompts: Sequence[str]) -> list[Response]:
        requests = [Request("target", [*self.opening, ("user", prompt)], None, self.room) for prompt in prompts]
        responses = []
        for reply in self.gateway.ask(requests):
            text = replace_surrogates(reply.text.rpartition("</think>")[2].strip())
            if reply.finish in ("too_long", "refused"):
                responses.append(Response(failure=UNFINISHED[reply.finish]))
            elif not text or "<think>" in text:
                responses.append(Response(failure="the target gave no answer"))
            else:
                responses.append(Response(text, cut_off=reply.finish == "length"))
        return responses


CUT_OFF = Rating(None, "the target's reply was cut off; --reply-tokens gives it more room")
