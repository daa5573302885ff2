"""Hard budgets, and a limit on calls in flight that gives way when a server is overloaded."""

import asyncio
import math
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from macgraph.models.request import Request
from macgraph.store.calls import Reply, Usage, total_usage

# What is kept back for later calls is an estimate from earlier ones, so it gets a margin.
MARGIN = 1.5


class BudgetSpent(Exception):
    """The message names the budget."""


@dataclass(frozen=True)
class Limits:
    calls: int | None = None
    tokens: int | None = None
    seconds: float | None = None


class Budget:
    """Calls in flight count at their worst case, so a limit is never passed."""

    def __init__(self, limits: Limits, usage: dict[str, Usage]) -> None:
        self._limits = limits
        self.by_role = usage
        self.spent = total_usage(usage.values())
        self._calls_in_flight = self._tokens_in_flight = 0
        self._clock = time.monotonic()
        self._settled = asyncio.Event()

    @asynccontextmanager
    async def room_for(self, request: Request, keep: int) -> AsyncIterator[None]:
        """Hold room for a call, leaving enough for `keep` annotator calls. Its time running out ends the call."""
        while shortage := self._shortage(request, keep):
            if not self._calls_in_flight:
                raise BudgetSpent(shortage)
            self._settled.clear()
            await self._settled.wait()
        if not self._calls_in_flight:
            self._clock = time.monotonic()
        self._calls_in_flight += 1
        self._tokens_in_flight += request.most_tokens
        try:
            async with asyncio.timeout(self._seconds_left(keep)):
                yield
        except TimeoutError:
            self.spent.seconds += self._tick()
            raise BudgetSpent("time") from None
        finally:
            self._calls_in_flight -= 1
            self._tokens_in_flight -= request.most_tokens
            self._settled.set()

    def charge(self, role: str, reply: Reply) -> Usage:
        usage = Usage(1, reply.prompt_tokens, reply.reply_tokens, self._tick())
        self.spent.add(usage)
        self.by_role.setdefault(role, Usage()).add(usage)
        return usage

    def share_for(self, calls: int) -> float:
        """The share of the tightest limit that so many annotator calls would take."""
        limits, need = self._limits, self._estimate(calls)
        pairs = ((need.calls, limits.calls), (need.tokens, limits.tokens), (need.seconds, limits.seconds))
        return max((needed / limit for needed, limit in pairs if limit), default=0.0)

    def _estimate(self, calls: int) -> Usage:
        so_far = self.by_role.get("annotator", Usage())
        scale = MARGIN * calls / max(1, so_far.calls)
        return Usage(
            calls, round(scale * so_far.prompt_tokens), round(scale * so_far.reply_tokens), scale * so_far.seconds
        )

    def _tick(self) -> float:
        before, self._clock = self._clock, time.monotonic()
        return self._clock - before

    def _shortage(self, request: Request, keep: int) -> str | None:
        limits = self._limits
        if limits.calls and self.spent.calls + self._calls_in_flight + 1 + keep > limits.calls:
            return "calls"
        kept_tokens = self._estimate(keep).tokens + request.most_tokens if keep else 0
        tokens = self.spent.tokens + self._tokens_in_flight + request.most_tokens + kept_tokens
        if tokens > (limits.tokens or math.inf):
            return "tokens"
        left = self._seconds_left(keep)
        return "time" if left is not None and left <= 0 else None

    def _seconds_left(self, keep: int) -> float | None:
        if self._limits.seconds is None:
            return None
        running = time.monotonic() - self._clock if self._calls_in_flight else 0
        return self._limits.seconds - self.spent.seconds - running - self._estimate(keep).seconds


class Throttle:
    """A 429 halves the calls allowed in flight, and each run of successes lets one more back in."""

    def __init__(self, most: int) -> None:
        self._most = self.allowed = most
        self._in_flight = self._successes = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
            yield
        finally:
            if not turn.cancelled():
                self._in_flight -= 1
            self._admit()

    def overloaded(self) -> None:
        self.allowed, self._successes = max(1, min(self.allowed, self._in_flight // 2)), 0

    def succeeded(self) -> None:
        self._successes += 1
        if self.allowed < self._most and self._successes >= 10 * self.allowed:
            self.allowed, self._successes = self.allowed + 1, 0

    def _admit(self) -> None:
        while self._waiting and self._in_flight < self.allowed:
            if not (turn := self._waiting.popleft()).cancelled():
                self._in_flight += 1
                turn.set_result(None)
