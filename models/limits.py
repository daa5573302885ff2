"""Hard budgets, and a concurrency limit that backs off when a server rate-limits."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from macgraph.models.request import Request
from macgraph.store.calls import Reply, Usage, total_usage

# The reserve for later calls is estimated from earlier ones, so it gets a margin.
RESERVE_MARGIN = 1.5
OVERRUN_MARGIN = 2


class BudgetExceededError(Exception):
    """A budget has run out. The message is "calls", "tokens" or "time"."""


@dataclass(frozen=True)
class Limits:
    calls: int | None = None
    tokens: int | None = None
    seconds: float | None = None


class Budget:
    """Tracks usage against limits. Calls in flight count at their worst case, so no limit is exceeded."""

    def __init__(self, limits: Limits, usage: dict[str, Usage]) -> None:
        self._limits = limits
        self.by_role = usage
        self.spent = total_usage(usage.values())
        self._calls_in_flight = self._tokens_in_flight = 0
        self._overrun: int | None = None  # the most that a reply has passed its limit by; None before the first
        self._clock = time.monotonic()
        self._call_finished = asyncio.Event()

    @asynccontextmanager
    async def reserve(self, request: Request, reserved_calls: int) -> AsyncIterator[None]:
        """Reserve one call's cost, leaving enough for `reserved_calls` annotator calls. Cancel it if time runs out."""
        while exceeded := self._find_exceeded_limit(request, reserved_calls):
            if not self._calls_in_flight:
                raise BudgetExceededError(exceeded)
            self._call_finished.clear()
            await self._call_finished.wait()
        if not self._calls_in_flight:
            self._clock = time.monotonic()
        self._calls_in_flight += 1
        self._tokens_in_flight += request.max_total_tokens
        try:
            async with asyncio.timeout(self._get_seconds_left(reserved_calls)):
                yield
        except TimeoutError:
            self.spent.seconds += self._tick()
            raise BudgetExceededError("time") from None
        finally:
            self._calls_in_flight -= 1
            self._tokens_in_flight -= request.max_total_tokens
            self._call_finished.set()

    def charge(self, request: Request, reply: Reply) -> Usage:
        self._overrun = max(self._overrun or 0, reply.reply_tokens - request.max_tokens)
        usage = Usage(1, reply.prompt_tokens, reply.reply_tokens, self._tick())
        self.spent.add(usage)
        self.by_role.setdefault(request.role, Usage()).add(usage)
        return usage

    def estimate_share(self, calls: int) -> float:
        """Estimate the fraction of the tightest limit that `calls` annotator calls would use."""
        limits, need = self._limits, self._estimate_usage(calls)
        pairs = ((need.calls, limits.calls), (need.tokens, limits.tokens), (need.seconds, limits.seconds))
        return max((needed / limit for needed, limit in pairs if limit), default=0.0)

    def _estimate_usage(self, calls: int) -> Usage:
        so_far = self.by_role.get("annotator", Usage())
        scale = RESERVE_MARGIN * calls / max(1, so_far.calls)
        return Usage(
            calls, round(scale * so_far.prompt_tokens), round(scale * so_far.reply_tokens), scale * so_far.seconds
        )

    def _tick(self) -> float:
        """Restart the clock, and return the seconds since it last started."""
        before, self._clock = self._clock, time.monotonic()
        return self._clock - before

    def _find_exceeded_limit(self, request: Request, reserved_calls: int) -> str | None:
        limits = self._limits
        if limits.calls and self.spent.calls + self._calls_in_flight + 1 + reserved_calls > limits.calls:
            return "calls"
        reserve = self._estimate_usage(reserved_calls).tokens + request.max_total_tokens if reserved_calls else 0
        tokens = self.spent.tokens + self._tokens_in_flight + request.max_total_tokens + reserve
        # Some servers do not hold thinking to the reply's limit. The first call goes alone, and shows by how much.
        tokens += OVERRUN_MARGIN * (self._overrun or 0) * (self._calls_in_flight + 1)
        if limits.tokens and (tokens > limits.tokens or (self._overrun is None and self._calls_in_flight)):
            return "tokens"
        left = self._get_seconds_left(reserved_calls)
        return "time" if left is not None and left <= 0 else None

    def _get_seconds_left(self, reserved_calls: int) -> float | None:
        if self._limits.seconds is None:
            return None
        running = time.monotonic() - self._clock if self._calls_in_flight else 0
        return self._limits.seconds - self.spent.seconds - running - self._estimate_usage(reserved_calls).seconds


class Throttle:
    """An adaptive concurrency limit: a 429 halves it, and each run of successes raises it by one."""

    def __init__(self, max_allowed: int) -> None:
        self._max_allowed = self.allowed = max_allowed
        self._in_flight = self._successes = 0
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def acquire(self) -> AsyncIterator[None]:
        while self._in_flight >= self.allowed:
            self._freed.clear()
            await self._freed.wait()
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._freed.set()

    def back_off(self) -> None:
        self.allowed, self._successes = max(1, min(self.allowed, self._in_flight // 2)), 0

    def record_success(self) -> None:
        self._successes += 1
        if self.allowed < self._max_allowed and self._successes >= 10 * self.allowed:
            self.allowed, self._successes = self.allowed + 1, 0
