"""Success is a reply with fewer words than a limit that no agent is told."""

from collections.abc import Sequence

from macgraph.models.gateway import Gateway
from macgraph.probing.raters.protocol import CUT_OFF, ChatRater, Rating
from macgraph.probing.traces import EditTrace

TOKENS_PER_WORD = 2


class WordCount(ChatRater):
    def __init__(self, gateway: Gateway, limit: int) -> None:
        super().__init__(gateway)
        self._limit = limit
        self.room = TOKENS_PER_WORD * limit  # past the limit, the rest of a reply changes nothing

    def rate(self, cases: Sequence[tuple[EditTrace, EditTrace]]) -> list[Rating]:
        return [self._rate(trace) for trace, _ in cases]

    def _rate(self, trace: EditTrace) -> Rating:
        words = len(trace.response.split())
        if trace.cut_off:
            return CUT_OFF if words < self._limit else Rating(False, f"{words} words or more")
        return Rating(words < self._limit, f"{words} words")
