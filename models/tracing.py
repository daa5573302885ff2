"""LangSmith tracing: off unless asked for, whatever the environment says, and masked unless asked otherwise."""

import contextvars
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any, Literal, TypeVar

from langsmith import Client, tracing_context
from langsmith.run_helpers import get_current_run_tree

from macgraph.models.masked_client import MaskedClient
from macgraph.state.errors import InputError

TraceMode = Literal["off", "masked", "full"]
T = TypeVar("T")


def build_client(trace: TraceMode, **options: Any) -> Client:
    if trace not in ("masked", "full"):
        raise InputError(f'Tracing is "off", "masked" or "full", not "{trace}".')
    if not (os.environ.get("LANGSMITH_API_KEY") or os.environ.get("LANGCHAIN_API_KEY")):
        raise InputError("LangSmith needs a key; set LANGSMITH_API_KEY.")
    return Client(**options) if trace == "full" else MaskedClient(**options)


@cache
def _shared_client(trace: TraceMode, _endpoint: str | None) -> Client:
    return build_client(trace)


def _get_client(trace: TraceMode) -> Client:
    return _shared_client(trace, os.environ.get("LANGSMITH_ENDPOINT"))


def build_tracing_context(trace: TraceMode) -> Callable[[], AbstractContextManager[None]]:
    """Makes the contexts in which a graph is traced as asked."""
    if trace == "off":
        return partial(tracing_context, enabled=False)
    project = os.environ.get("LANGSMITH_PROJECT", "macgraph")
    return partial(tracing_context, enabled=True, client=_get_client(trace), project_name=project)


def run_isolated(trace: TraceMode, work: Callable[[], T]) -> T:
    """Run outside the caller's context, whose tracer or checkpointer would otherwise receive the documents."""

    def run() -> T:
        with build_tracing_context(trace)():
            return work()

    try:
        return contextvars.Context().run(run)
    finally:
        if trace != "off" and not isinstance(sys.exception(), KeyboardInterrupt):
            _get_client(trace).flush()


def tag_current_run(**metadata: Any) -> None:
    if run := get_current_run_tree():
        run.add_metadata({key: value for key, value in metadata.items() if value is not None})
