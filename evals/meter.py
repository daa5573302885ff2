"""What one row of a benchmark costs. Rows share a record of calls, and each is charged for all that it asks for."""

import threading
import time
from pathlib import Path

from macgraph.models.limits import BudgetExceededError
from macgraph.state.example import Json
from macgraph.store.calls import CallRecord, Reply, Usage, total_usage

Cost = dict[str, float]  # calls, tokens, seconds


def summarise_usage(usage: Usage) -> Cost:
    return {"calls": usage.calls, "tokens": usage.tokens, "seconds": round(usage.seconds, 1)}


class Meter(CallRecord):
    """A call cache that charges for every distinct request, cached or not, so a resumed row retraces its steps."""

    def __init__(self, path: Path, most_calls: int | None = None) -> None:
        super().__init__(path)
        self._most_calls = most_calls
        self._asked: set[str] = set()
        self._count_lock = threading.Lock()
        self._began, self._waited = time.monotonic(), 0.0

    def get(self, key: str) -> Reply | None:
        with self._count_lock:
            if key not in self._asked and len(self._asked) == self._most_calls:
                raise BudgetExceededError("calls")
            self._asked.add(key)
        return super().get(key)

    def put(self, key: str, role: str, model: str, request: Json, reply: Reply, seconds: float) -> None:
        with self._count_lock:
            self._waited += seconds
        super().put(key, role, model, request, reply, seconds)

    def calls_left(self) -> int:
        assert self._most_calls is not None
        return self._most_calls - len(self._asked)

    def spent(self) -> Cost:
        between_calls = Usage(seconds=time.monotonic() - self._began - self._waited)
        return summarise_usage(total_usage([between_calls, *map(self.cost_of, self._asked)]))
