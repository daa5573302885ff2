"""Put rules into the one system prompt of a `create_agent` agent."""

import copy
import uuid
from collections.abc import Callable
from types import CellType, FunctionType
from typing import TYPE_CHECKING, Any

from langchain_core.messages import SystemMessage
from langchain_core.runnables.base import RunnableBindingBase

if TYPE_CHECKING:
    from langchain.agents.middleware import ModelRequest

HEADING = "Follow these rules:\n"
# The id of the input message that brings a program its rules. It is random, so that no client can send one.
RULES_MESSAGE = f"rules-{uuid.uuid4()}"


def add_rules(request: "ModelRequest", rules: str = "") -> "ModelRequest":
    """Append rules to the request's system message. Those that macgraph sent as a message replace `rules`."""
    rules = next((str(message.text) for message in request.messages if message.id == RULES_MESSAGE), rules)
    system = request.system_message
    if rules:
        system = system or SystemMessage("")
        added = ("\n\n" if system.content else "") + HEADING + rules
        # A new block leaves the others as they are, with any marks for a provider's prompt cache.
        blocks = system.content
        content = blocks + added if isinstance(blocks, str) else [*blocks, {"type": "text", "text": added}]
        system = system.model_copy(update={"content": content})
    return request.override(system_message=system, messages=[m for m in request.messages if m.id != RULES_MESSAGE])


def with_rules_in_prompt(program: Any) -> Any | None:
    """A copy of a `create_agent` agent that acts as if RulesMiddleware were its last. None for any other program.

    A compiled agent takes no further middleware, so the copy wraps the two functions that call its model.
    """
    if isinstance(program, RunnableBindingBase):  # as `with_retry` gives
        inner = with_rules_in_prompt(program.bound)
        return inner and program.model_copy(update={"bound": inner})
    node: Any = getattr(program, "nodes", {}).get("model")
    bound = copy.copy(node and node.bound)
    code = getattr(getattr(bound, "func", None), "__code__", None)
    if not code or "_execute_model_sync" not in code.co_freevars:
        return None
    bound.func = _wrap_inner(bound.func, "_execute_model_sync")
    bound.afunc = _wrap_inner(bound.afunc, "_execute_model_async")
    return program.copy({"nodes": program.nodes | {"model": node.copy({"bound": bound})}})


def _wrap_inner(function: Any, name: str) -> Callable[..., Any]:
    """A copy of a closure, in which the function `name` gets its request with the rules added."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__, strict=True))
    call_model = cells[name].cell_contents
    cells[name] = CellType(lambda request: call_model(add_rules(request)))
    return FunctionType(function.__code__, function.__globals__, closure=tuple(cells.values()))
