"""The gateway for all model calls: it caches, budgets, rate-limits, retries and records them."""

import asyncio
import logging
import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt

from macgraph.models import loop
from macgraph.models.embedded.prefixes import find_shared_prefix
from macgraph.models.limits import Budget, Limits, Throttle
from macgraph.models.request import Backend, Request, TransientError
from macgraph.models.thinking import SLOWEST_TOKENS_PER_SECOND, ThinkingAllowance, ran_out_thinking
from macgraph.state.endpoints import AnyRole
from macgraph.state.errors import ModelError
from macgraph.state.settings import ModelSettings
from macgraph.store.calls import CallRecord, Reply, make_unused_key

LONGEST_BACKOFF, MAX_RETRY_AFTER = 30.0, 300.0

Roles = TypeVar("Roles", bound=AnyRole)

log = logging.getLogger("macgraph")


class Gateway:
    def __init__(
        self,
        backends: Mapping[Roles, Backend],
        settings: ModelSettings,
        record: CallRecord,
        limits: Limits = Limits(),  # noqa: B008 (frozen)
    ) -> None:
        self.backends: dict[AnyRole, Backend] = {}
        self.budget = Budget(limits, record.usage())
        self.reserved_calls = 0  # annotator calls to reserve in the budget
        self.settings = settings
        self._record = record
        self._throttles: dict[str, Throttle] = {}
        self._allowances: dict[str, ThinkingAllowance] = {}
        for role, backend in backends.items():
            self.add_backend(role, backend)

    def add_backend(self, role: AnyRole, backend: Backend) -> None:
        self.backends[role] = backend
        self._throttles.setdefault(backend.where, Throttle(self.width(role)))
        if backend.identity not in self._allowances:
            too_few = self._record.highest_outgrown_limit(backend.model.name)
            self._allowances[backend.identity] = ThinkingAllowance(too_few)

    def ask(self, requests: Sequence[Request], bypass_cache: Sequence[bool] = ()) -> list[Reply]:
        """Return replies in request order. Duplicates are sent once, and cached ones only with `bypass_cache`."""
        if max_tokens := self.settings.reply_tokens:
            requests = [replace(request, max_tokens=max_tokens) for request in requests]
        keys = [request.key(self.backends[request.role].identity, self.settings.seed) for request in requests]
        stale = set(compress(keys, bypass_cache))
        replies = {key: reply for key in keys if key not in stale and (reply := self._record.get(key))}
        if new := {key: request for key, request in zip(keys, requests, strict=True) if key not in replies}:
            for role in {request.role for request in new.values()}:
                self.backends[role].start()
            if prefix := find_shared_prefix([request.messages for request in new.values()]):
                new = {key: replace(request, prefix=prefix) for key, request in new.items()}
            replies |= loop.run(self._send_all(new))
        return [replies[key] for key in keys]

    def width(self, role: AnyRole) -> int:
        """Return how many of a role's calls can run at once."""
        return min(self.settings.concurrency, self.backends[role].slots or self.settings.concurrency)

    def close(self) -> None:
        for backend in self.backends.values():
            loop.run(backend.close())
        self._record.close()

    async def _send_all(self, requests: dict[str, Request]) -> dict[str, Reply]:
        replies: dict[str, Reply] = {}
        failures: list[Exception] = []
        pending = iter(requests.items())

        # After a failure no new call starts, but those in flight finish and are recorded: they are paid for.
        async def run_worker() -> None:
            for key, request in pending:
                try:
                    replies[key] = await self._send(key, request, failures)
                except Exception as failure:
                    failures.append(failure)
                if failures:
                    return

        width = min(len(requests), max(self.width(request.role) for request in requests.values()))
        await asyncio.gather(*(run_worker() for _ in range(width)))
        if failures:
            raise failures[0]
        return replies

    async def _send(self, key: str, request: Request, failures: list[Exception]) -> Reply:
        backend = self.backends[request.role]
        if limit := backend.max_tokens or self.settings.reply_tokens:  # the user's own limit covers thinking too
            return await self._call(key, replace(request, max_tokens=limit), failures)
        return await self._allowances[backend.identity].fit(partial(self._call, key, request, failures))

    async def _call(
        self, key: str, request: Request, failures: list[Exception], allowance: int = 0, can_grow: bool = False
    ) -> Reply:
        """Make one call within the budget, with `allowance` more tokens for thinking, and record it."""
        backend, sent = self.backends[request.role], replace(request, max_tokens=request.max_tokens + allowance)
        seconds = self.settings.timeout or backend.timeout + allowance / SLOWEST_TOKENS_PER_SECOND
        attempts = self.settings.retries + 1
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(TransientError),
            stop=stop_after_attempt(attempts),
            wait=_compute_backoff,
            before_sleep=_log_retry,
            reraise=True,
        )
        try:
            async with self.budget.reserve(sent, self.reserved_calls):
                # The key differs for each sample and is the same after a crash, as a seed should be.
                reply: Reply = await retrying(self._attempt, backend, sent, int(key[:7], 16), seconds, failures)
                if reply.finish == "too_long" and not reply.prompt_tokens:  # nothing was paid
                    return reply
                # A prompt that was too long is not replayed, as the server may restart with a larger context.
                if reply.finish == "too_long" or (can_grow and ran_out_thinking(reply, allowance)):
                    key, request = make_unused_key(key), sent
                usage = self.budget.charge(sent, reply)
                row = key, request.role, backend.model.name, request.to_record(), reply, usage.seconds
                await asyncio.to_thread(self._record.put, *row)
                return reply
        except TransientError as error:
            raise ModelError(
                f"{backend.where} failed {attempts} time(s) in a row ({error}); check the server."
            ) from None

    async def _attempt(
        self, backend: Backend, request: Request, seed: int, seconds: float, failures: list[Exception]
    ) -> Reply:
        throttle = self._throttles[backend.where]
        async with throttle.acquire():
            if failures and isinstance(failures[0], ModelError):
                raise failures[0]
            try:
                async with asyncio.timeout(seconds):
                    reply = await backend.send(request, seed)
            except TimeoutError:
                raise TransientError(f"no reply within {seconds:g} seconds") from None
            except TransientError as error:
                if error.is_rate_limit:
                    throttle.back_off()
                raise
            throttle.record_success()
            return reply


def _get_error(state: RetryCallState) -> TransientError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, TransientError)
    return error


def _compute_backoff(state: RetryCallState) -> float:
    backoff: float = min(LONGEST_BACKOFF, 0.25 * 2**state.attempt_number) * random.uniform(0.5, 1)
    return max(backoff, min(_get_error(state).retry_after or 0, MAX_RETRY_AFTER))


def _log_retry(state: RetryCallState) -> None:
    log.info("A call failed (%s); trying again in %.1f s.", _get_error(state), state.upcoming_sleep)
