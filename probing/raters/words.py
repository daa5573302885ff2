"""Success is a reply with fewer words than a limit that no agent is told."""

from macgraph.models.gateway import Gateway
from macgraph.probing.raters.protocol import CUT_OFF, Rater, Rating
from macgraph.probing.traces import EditTrace

TOKENS_PER_WORD = 2


class WordCount(Rater):
    def __init__(self, gateway: Gateway, limit: int) -> None:
        super().__init__(gateway)
        self._limit = limit
        self.room = TOKENS_PER_WORD * limit  # past the limit, the rest of a reply changes nothing

    def rate(self, trace: EditTrace, start: EditTrace) -> Rating:
        words = len(trace.response.split())
        if trace.cut_off:
            return CUT_OFF if words < self._limit else Rating(False, f"{words} words or more")
        return Rating(words < self._limit, f"{words} words")
