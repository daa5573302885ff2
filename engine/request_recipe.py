"""The request that macgraph sends for a text, as a recipe that any HTTP client can follow."""

from contextlib import closing
from dataclasses import replace

from macgraph.engine.annotating.annotator import Job, resolve_annotator_template
from macgraph.engine.annotating.annotators import build_annotator
from macgraph.models.backends import UNNAMED
from macgraph.models.gateway import Gateway
from macgraph.models.no_backend import NoBackend
from macgraph.models.request import Request, to_openai_messages
from macgraph.models.servers.dialect import Dialect
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.endpoints import ROLES
from macgraph.state.errors import InputError
from macgraph.state.example import Json, Passage
from macgraph.state.settings import ModelSettings
from macgraph.store.calls import CallRecord
from macgraph.tasks.registry import build_task

PLACEHOLDER = "<<macgraph:text>>"

_PROBES = ("a", "é" * 100, "A long text. " * 1000)


class RequestRecipe:
    """Derives the request from the annotator itself, so that the two cannot drift apart. No model is started."""

    def __init__(self, stored: ConstitutionFile) -> None:
        if stored.model and stored.model.kind == "program":
            raise _refusal("These rules were learned for your own program, which writes its own prompt")
        if stored.task == "tools":
            raise _refusal("The prompt and schema for tool calls depend on each record's functions")
        if not stored.combination_without_retrieval()["model"]:
            raise _refusal("These rules run as patterns and no model is asked, so there is no prompt")
        self._stored, self._task = stored, build_task(stored)
        template = resolve_annotator_template(self._task, stored.prompt)
        with closing(CallRecord(None)) as unused:
            gateway = Gateway(dict.fromkeys(ROLES, NoBackend()), ModelSettings(), unused)
        self._annotator = build_annotator(self._task, gateway, template, stored.temperature, every_mention=False)
        if any(PLACEHOLDER in content for _, content in self.for_text("a").messages):
            raise _refusal(f"The rules or the prompt hold {PLACEHOLDER}, which stands for the text")

    def for_text(self, text: str, capped: bool = True) -> Request:
        passage = Passage(0, text)
        request = self._annotator.request(Job(0, passage), self._stored.rules)
        return replace(request, schema=self._task.schema(passage, capped))

    def recipe(self) -> dict[str, Json]:
        if self._stored.temperature:
            raise _refusal("These rules are applied at a temperature above 0, with a seed of its own for each text")
        empty = replace(self.for_text(""), messages=self.for_text(PLACEHOLDER).messages)
        per_byte = self.for_text("a").max_tokens - empty.max_tokens
        if any(self.for_text(text).max_tokens != empty.max_tokens + per_byte * len(text.encode()) for text in _PROBES):
            raise _refusal("The room for a reply follows no simple rule")
        model = self._stored.model
        request = {
            "model": (model.adapter or model.name) if model and model.kind != "none" else UNNAMED,
            "messages": to_openai_messages(empty.messages),
            "stream": False,
            **Dialect().parameters(empty, seed=0),
        }
        marks_spans = self._stored.task == "spans"
        return {
            "placeholder": PLACEHOLDER,
            "request": request,
            "max_tokens_per_byte": per_byte,
            "max_items": self._tabulate_max_items() if marks_spans else [],
        }

    def _tabulate_max_items(self) -> list[dict[str, int]]:
        longest = {
            self._task.schema(Passage(0, "a" * length), True)["properties"]["phrases"]["maxItems"]: length
            for length in range(1, self._stored.chunks.size + 1)
        }
        return [{"up_to_characters": length, "maxItems": most} for most, length in longest.items()]


def _refusal(cause: str) -> InputError:
    return InputError(f"{cause}; export the rules with --format markdown.")
