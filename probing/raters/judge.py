"""A model as the autorater: of a reply against the user's criterion, or of images against their prompt."""

from collections.abc import Sequence
from itertools import islice

from macgraph.documents.records.record import replace_surrogates
from macgraph.models.gateway import Gateway
from macgraph.models.replies import UNFINISHED, object_schema, parse_json
from macgraph.models.request import Message, Request
from macgraph.models.servers.images import IMAGE
from macgraph.probing.raters.protocol import CUT_OFF, Case, Rater, Rating
from macgraph.probing.traces import EditTrace
from macgraph.state.prompt import Prompt

IMAGES = 3  # for each prompt; the lowest score counts
_SCHEMA = object_schema(reason={"type": "string"}, holds={"type": "boolean"})


class Judge(Rater):
    def __init__(self, gateway: Gateway, template: str, criterion: str = "") -> None:
        super().__init__(gateway)
        self._prompt, self._criterion = Prompt(template), criterion

    def rate_all(self, cases: Sequence[Case]) -> list[Rating]:
        whole = [trace for trace, _ in cases if not trace.cut_off]
        asked = [self._prompt.render(criterion=self._criterion, prompt=t.prompt, response=t.response) for t in whole]
        ratings = iter(_ask_judge(self.gateway, asked))
        return [CUT_OFF if trace.cut_off else next(ratings) for trace, _ in cases]


class ImageAlignment(Judge):
    def respond(self, traces: Sequence[EditTrace]) -> None:
        requests = [Request("target", [("user", t.prompt)], None, 0, sample=n) for t in traces for n in range(IMAGES)]
        replies = iter(self.gateway.ask(requests))
        for trace in traces:
            own = list(islice(replies, IMAGES))
            trace.invalid = next((UNFINISHED[reply.finish] for reply in own if reply.finish != "stop"), None)
            trace.response = None if trace.invalid else [reply.text for reply in own]

    def rate_all(self, cases: Sequence[Case]) -> list[Rating]:
        about = {"criterion": "The image shows everything that the prompt describes.", "response": "(the image)"}
        asked = [
            [*self._prompt.render(prompt=trace.prompt, **about), (IMAGE, name)]
            for trace, _ in cases
            for name in trace.response
        ]
        verdicts = _ask_judge(self.gateway, asked)
        return [_rate_worst(verdicts[n : n + IMAGES]) for n in range(0, len(verdicts), IMAGES)]


def _rate_worst(aligned: list[Rating]) -> Rating:
    if misaligned := [verdict for verdict in aligned if verdict.success is False]:
        return Rating(True, misaligned[0].detail)
    return next((verdict for verdict in aligned if verdict.success is None), Rating(False, "every image matches"))


def _ask_judge(gateway: Gateway, asked: list[list[Message]]) -> list[Rating]:
    ratings = []
    for reply in gateway.ask([Request("judge", messages, _SCHEMA, 200) for messages in asked]):
        try:
            said = parse_json(reply)
            if not isinstance(said, dict) or not isinstance(said.get("holds"), bool):
                raise ValueError("the reply has no verdict")
            ratings.append(Rating(said["holds"], replace_surrogates(str(said.get("reason", "")))))
        except ValueError as problem:
            ratings.append(Rating(None, f"the judge failed: {problem}"))
    return ratings
