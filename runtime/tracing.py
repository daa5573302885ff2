"""LangSmith tracing: off unless asked for, whatever the environment says, and masked unless asked otherwise."""

import contextvars
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from langsmith import Client, tracing_context
from langsmith.run_helpers import get_current_run_tree

from macgraph.state.errors import InputError

Trace = Literal["off", "masked", "full"]
T = TypeVar("T")

# An allow-list, because a list of what to hide would miss whatever a library adds next.
_SAFE_METADATA = {
    *("role", "batch", "rule_id", "verdict", "thread_id", "langgraph_node", "langgraph_step"),
    *("ls_provider", "ls_model_name", "ls_model_type", "usage_metadata"),
}


def client_for(trace: Trace, **options: Any) -> Client:
    if trace not in ("masked", "full"):
        raise InputError(f'Tracing is "off", "masked" or "full", not "{trace}".')
    if not (os.environ.get("LANGSMITH_API_KEY") or os.environ.get("LANGCHAIN_API_KEY")):
        raise InputError("LangSmith needs a key; set LANGSMITH_API_KEY.")
    if trace == "full":
        return Client(**options)
    return Client(
        hide_inputs=True,
        hide_outputs=True,
        hide_metadata=lambda metadata: {key: value for key, value in metadata.items() if key in _SAFE_METADATA},
        # Error text is not covered by the options above, and an interrupt's payload travels as an error.
        anonymizer=lambda data: {"error": "[masked]"} if "error" in data else {},
        **options,
    )


@contextmanager
def traced(trace: Trace) -> Iterator[None]:
    if trace == "off":
        with tracing_context(enabled=False):
            yield
        return
    client = client_for(trace)
    with tracing_context(enabled=True, client=client, project_name=os.environ.get("LANGSMITH_PROJECT", "macgraph")):
        try:
            yield
        except Exception:  # on Ctrl-C, nobody wants to wait for traces
            client.flush()
            raise
        client.flush()


def isolated(trace: Trace, work: Callable[[], T]) -> T:
    """Run outside the caller's context, whose tracer or checkpointer would otherwise receive the documents."""

    def run() -> T:
        with traced(trace):
            return work()

    return contextvars.Context().run(run)


def tag_current_run(**metadata: Any) -> None:
    if run := get_current_run_tree():
        run.add_metadata({key: value for key, value in metadata.items() if value is not None})
