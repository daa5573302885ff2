"""A background event loop for all model calls, usable from sync code and from inside another loop."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_start_lock = threading.Lock()


@cache
def _get_loop(_process: int) -> asyncio.AbstractEventLoop:
    """Start one loop per process, since a forked child does not inherit the thread."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(max_workers=256))
    threading.Thread(target=_run_forever, args=[loop], name="macgraph-models", daemon=True).start()
    return loop


def _run_forever(loop: asyncio.AbstractEventLoop) -> None:
    """Restart the loop if a user's coroutine stops it with sys.exit(), or every caller would hang."""
    while True:
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()


def run(work: Coroutine[Any, Any, T]) -> T:
    with _start_lock:
        loop = _get_loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()  # on Ctrl-C, hang up on the calls in flight


def await_if_needed(result: Any) -> Any:
    """Return `result`, awaiting it first if it is awaitable."""
    return run(_await(result)) if inspect.isawaitable(result) else result


async def _await(result: Awaitable[T]) -> T:
    return await result
