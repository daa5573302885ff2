"""Whether a model's list of phrases can be trusted to be whole. In redaction, a lasting doubt withholds a text."""

import json
from collections.abc import Sequence

from macgraph.documents.view import View
from macgraph.engine.annotating.annotator import Job
from macgraph.engine.annotating.near_matches import Locator
from macgraph.engine.mentions.spellings import skeleton
from macgraph.models.request import Request
from macgraph.state.example import Json
from macgraph.tasks.spans.runaway_lists import is_runaway
from macgraph.tasks.spans.task import parse_phrases

UNLOCATED = "the model named a phrase that is not in the text"
NAMED_THEN_NONE = "the model named phrases, and then none"
RAN_AWAY = "the model's list ran away, so it may lack phrases"

FILLERS = {"", "none", "na", "null"}


class Doubts:
    """Checks each reply for signs that its list of phrases is incomplete."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._locators = [Locator(text) for text in texts]
        self._named_something: set[tuple[int, int]] = set()  # passages, by their document and start

    def __call__(self, job: Job, reply: Json, phrases: list[str], request: Request) -> str | None:
        """Why the reply is doubted, or None. `reply` is as it came, and `phrases` are without its repeats."""
        locator, place = self._locators[job.example], (job.example, job.passage.start)
        unlocated = [phrase for phrase in phrases if not locator.as_written(phrase, job.passage)]
        named = set(phrases) - find_spurious(unlocated, request)
        if not named and place in self._named_something and not job.halved:
            return NAMED_THEN_NONE
        if named:
            self._named_something.add(place)
        if is_runaway(parse_phrases(reply), request.schema, View(job.passage.text).text):
            return RAN_AWAY
        return UNLOCATED if named.intersection(unlocated) else None


def find_spurious(unlocated: Sequence[str], request: Request) -> set[str]:
    """Small models copy phrases from the examples that they are shown. Such a phrase is no slip for a real one."""
    shown = " ".join(content for speaker, content in request.messages if speaker == "assistant")
    return {p for p in unlocated if skeleton(p) in FILLERS or json.dumps(p, ensure_ascii=False) in shown}
