"""A model that says whether a new answer meets the comment on a badly rated one."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from macgraph.models.gateway import Gateway
from macgraph.models.objects import Objects
from macgraph.models.replies import object_schema, parse_object
from macgraph.models.request import Request
from macgraph.state.example import Complaint, Json
from macgraph.state.prompt import Prompt

REPLY_TOKENS = 320
TEMPERATURES = (0.0, 0.5, 0.5)  # a greedy model would give the same unusable reply again

_SCHEMA = object_schema(reason={"type": "string"}, satisfied={"type": "boolean"})


class Judge:
    """Its calls go through the gateway of the run or the evaluation, so they are recorded and budgeted."""

    def __init__(self, get_gateway: Callable[[], Gateway], objects: Objects) -> None:
        self._get_gateway, self._objects = get_gateway, objects

    def is_satisfied(self, text: str, complaint: Complaint, answer: Json) -> bool | None:
        """None if no reply of the judge was usable."""
        rejected, answer = (v if isinstance(v, str) else json.dumps(v) for v in (complaint["output"], answer))
        prompt = Prompt(Path(__file__).with_name("judge.prompt").read_text(encoding="utf-8"))
        messages = prompt.render(text=text, rejected=rejected, comment=complaint["comment"] or "(none)", answer=answer)
        for sample, temperature in enumerate(TEMPERATURES):
            [reply] = self._connect().ask([Request("judge", messages, _SCHEMA, REPLY_TOKENS, temperature, sample)])
            with suppress(ValueError):
                if isinstance(verdict := parse_object(reply).get("satisfied"), bool):
                    return verdict
        return None

    def _connect(self) -> Gateway:
        """The rule writers' model judges, or else the annotator's. Beside a program, it is the model that is named."""
        from macgraph.models.roles import connect_endpoint  # clients take seconds to import

        if "judge" not in (gateway := self._get_gateway()).backends:
            backend = gateway.backends.get("decision", gateway.backends["annotator"])
            if backend.model.kind == "program":
                backend = connect_endpoint(gateway.settings.endpoint("judge"), self._objects, None)
            gateway.add_backend("judge", backend)
        return gateway
