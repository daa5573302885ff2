"""What every public graph does at its door: it checks names, is traced only as asked, and closes what it opened."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import ExitStack, aclosing, closing, contextmanager
from contextvars import ContextVar
from typing import Annotated, Any, cast, get_type_hints

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.runnables.graph import Graph
from langchain_core.tracers import LangChainTracer
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import get_runtime
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from macgraph.graph.parent import Parent
from macgraph.models.tracing import TraceMode, build_tracing_context
from macgraph.state.errors import InputError

# The graph's own counters end it. LangGraph's limit falls to 25 under `.batch()` or in a pipe.
STEP_LIMIT = 10_000_000


class Invocation(ExitStack):
    """What nodes keep open from one to the next. It is closed when the graph pauses, ends or fails."""

    resource: Any = None
    is_checked = False
    has_own_input = False  # and neither resumes a thread nor was handed the state of a parent graph


current_invocation: ContextVar[Invocation] = ContextVar("invocation")


class PublicBuilder(StateGraph[Any, Any, Any, Any]):
    """A StateGraph with an input schema and a context schema, which compiles to a `PublicGraph`."""

    def __init__(
        self, state: type, *, input_schema: type, context_schema: type, name: str = "", trace: TraceMode = "off"
    ) -> None:
        super().__init__(state, context_schema, input_schema=input_schema, output_schema=state)
        self.name, self.trace, self.tracing = name, trace, build_tracing_context(trace)
        self.undrawn: set[tuple[str, str]] = set()  # edges that would crowd the drawing

    def compile(self, *args: Any, **options: Any) -> "PublicGraph":
        options.setdefault("name", self.name)
        attributes = vars(super().compile(*args, **options))
        return PublicGraph(**{name: value for name, value in attributes.items() if name != "__orig_class__"})


class PublicGraph(CompiledStateGraph[Any, Any, Any, Any]):
    builder: PublicBuilder

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        config, invocation = self._admit(input, config, options.get("context"))
        if parent := Parent.find(config):
            parent.check_is(parent.saver.get(parent.thread))
        try:
            with closing(cast(Any, super().stream(input, config, **options))) as chunks:
                while True:
                    with self._inside(invocation):
                        if (chunk := next(chunks, self)) is self:
                            return
                    yield chunk
        finally:
            invocation.close()
            if parent:
                parent.saver.put_writes(*parent.erasure)

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:
        config, invocation = self._admit(input, config, options.get("context"))
        if parent := Parent.find(config):
            parent.check_is(await parent.saver.aget(parent.thread))
        try:
            async with aclosing(cast(Any, super().astream(input, config, **options))) as chunks:
                while True:
                    with self._inside(invocation):
                        if (chunk := await anext(chunks, self)) is self:
                            return
                    yield chunk
        finally:
            await asyncio.to_thread(invocation.close)
            if parent:
                await parent.saver.aput_writes(*parent.erasure)

    def get_graph(self, config: RunnableConfig | None = None, *, xray: int | bool = False) -> Graph:
        drawing = super().get_graph(config, xray=xray)
        edges = [edge for edge in drawing.edges if (edge.source, edge.target) not in self.builder.undrawn]
        choices = Counter(edge.source for edge in edges)
        drawing.edges = [edge._replace(conditional=choices[edge.source] > 1) for edge in edges]
        return drawing

    async def aget_graph(self, config: RunnableConfig | None = None, *, xray: int | bool = False) -> Graph:
        return await asyncio.to_thread(self.get_graph, config, xray=xray)

    def _admit(self, given: Any, config: RunnableConfig | None, context: Any) -> tuple[RunnableConfig, Invocation]:
        """Refuse the names that LangGraph would drop without a word."""
        inputs, settings = (get_type_hints(schema) for schema in (self.builder.input_schema, self.context_schema))
        invocation, is_node = Invocation(), (config or {}).get("configurable", {}).get("checkpoint_ns")
        invocation.has_own_input = isinstance(given, Mapping) and not is_node
        for name in given if invocation.has_own_input else ():
            if name not in inputs:
                hint = "it is a setting, so give it in `context`" if name in settings else f"use {', '.join(inputs)}"
                raise InputError(f'"{name}" is not an input of the {self.name} graph; {hint}.')
        for name in context if isinstance(context, Mapping) else ():
            if name not in settings:
                raise InputError(f'Setting "{name}" is not valid: there is nothing by that name.')
        merged = ensure_config(config)
        if self.builder.trace != "full":
            merged["callbacks"] = _without_tracers(merged.get("callbacks"))
        return merged | {"recursion_limit": STEP_LIMIT}, invocation

    @contextmanager
    def _inside(self, invocation: Invocation) -> Iterator[None]:
        """Entered for each step, so that none of this reaches the code that reads the stream."""
        own, ambient = current_invocation.set(invocation), var_child_runnable_config.set(None)
        try:
            with self.builder.tracing():
                yield
        finally:
            var_child_runnable_config.reset(ambient)
            current_invocation.reset(own)


def _without_tracers(callbacks: Any) -> Any:
    """A caller's LangSmith tracer would upload the documents."""
    if not isinstance(callbacks, BaseCallbackManager):
        return [handler for handler in callbacks or () if not isinstance(handler, LangChainTracer)]
    kept = callbacks.copy()
    for handler in callbacks.handlers:
        if isinstance(handler, LangChainTracer):
            kept.remove_handler(handler)
    return kept


def build_context_schema(settings: type[BaseModel], *but: str, **more: Any) -> type:
    """The settings as a context schema. It has no defaults, since Studio would send them all and undo the preset."""
    fields = {name: field for name, field in settings.model_fields.items() if name not in but}
    described = {name: Annotated[f.annotation, Field(description=f.description)] for name, f in fields.items()}
    return cast(type, cast(Any, TypedDict)(settings.__name__, described | more, total=False))


def read_context(schema: type) -> dict[str, Any]:
    """The settings that a node was given. A parent graph's context may hold its own too, which are passed over."""
    context = get_runtime().context
    given = context if isinstance(context, Mapping) else {n: getattr(context, n, None) for n in schema.__annotations__}
    return {name: value for name, value in given.items() if name in schema.__annotations__ and value not in (None, "")}
