"""Parts for LangChain: a wrapper and a middleware that keep private values from a model, and reMAC's retriever."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableSerializable, RunnableWithFallbacks
from pydantic import PrivateAttr

from macgraph._constitution import Constitution, load
from macgraph._steering import RulesMiddleware
from macgraph.engine.chat.call import Call, Options, map_models
from macgraph.engine.chat.chains import find_models, replace_models
from macgraph.engine.chat.conversation import RESTORED, MessageRedactor, restore_message
from macgraph.engine.engine import Engine
from macgraph.engine.vault.vault import Vault
from macgraph.retrieval.retriever import Retriever
from macgraph.rules.files import RuleSource
from macgraph.state.errors import InputError

__all__ = ["RedactingChatModel", "RedactionMiddleware", "Retriever", "RulesMiddleware", "load_retriever"]

_Prepare = Callable[[Any, list[BaseMessage], Options], Call]


class _RestoringChatModel(BaseChatModel):
    """What is bound to it is bound to the model within, so that the result is wrapped too."""

    _inner: Any = PrivateAttr()
    _prepare: _Prepare = PrivateAttr()

    def __init__(self, model: Any, prepare: _Prepare) -> None:
        # A global cache would keep real values, beside the stand-ins that the inner model's call puts there.
        super().__init__(profile=getattr(model, "profile", None), cache=False)
        self._inner, self._prepare = model, prepare

    @property
    def _llm_type(self) -> str:
        return "macgraph-redacting"

    def bind(self, **options: Any) -> BaseChatModel:  # type: ignore[override]
        return self._wrap(self._inner.bind(**options))

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> BaseChatModel:
        return self._wrap(map_models(self._inner, lambda model: model.bind_tools(tools, **options), _drop_tools))

    def with_retry(self, **options: Any) -> BaseChatModel:
        return self._wrap(self._inner.with_retry(**options))

    def with_structured_output(
        self, schema: Any = None, *, include_raw: bool = False, **options: Any
    ) -> Runnable[Any, Any]:
        """By a tool call, unless `method` or another option asks for a way of the model's own."""
        if not options:
            return super().with_structured_output(schema, include_raw=include_raw)

        def structure(model: Any) -> Any:
            return _wrap_within(model.with_structured_output(schema, include_raw=include_raw, **options), self._wrap)

        return cast(Runnable[Any, Any], map_models(self._inner, structure, _drop_tools))

    def _wrap(self, model: Any) -> BaseChatModel:
        wrapped = self.model_copy(update={"profile": getattr(model, "profile", None)})
        wrapped._inner = map_models(model, lambda m: m._inner if getattr(m, "_prepare", None) is self._prepare else m)
        return wrapped

    def _start(self, messages: list[BaseMessage], stop: Any, options: Options) -> Call:
        return self._prepare(self._inner, messages, options | ({"stop": stop} if stop else {}))

    def _generate(self, messages: Any, stop: Any = None, run_manager: Any = None, **options: Any) -> ChatResult:
        replies = self._start(messages, stop, options).invoke()
        return ChatResult(generations=[ChatGeneration(message=reply) for reply in replies])

    async def _agenerate(self, messages: Any, stop: Any = None, run_manager: Any = None, **options: Any) -> ChatResult:
        replies = await (await asyncio.to_thread(self._start, messages, stop, options)).ainvoke()
        return ChatResult(generations=[ChatGeneration(message=reply) for reply in replies])

    def _stream(
        self, messages: Any, stop: Any = None, run_manager: Any = None, **options: Any
    ) -> Iterator[ChatGenerationChunk]:
        return (ChatGenerationChunk(message=chunk) for chunk in self._start(messages, stop, options).stream())

    async def _astream(
        self, messages: Any, stop: Any = None, run_manager: Any = None, **options: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        async for chunk in (await asyncio.to_thread(self._start, messages, stop, options)).astream():
            yield ChatGenerationChunk(message=chunk)


class RedactingChatModel(_RestoringChatModel):
    """A chat model whose messages go out redacted, and whose replies and tool calls come back with real values.

    Each call has a vault of its own, so one object can serve many users. Give a `vault` to keep one across calls.
    """

    def __init__(
        self, model: Runnable[Any, Any], rules: RuleSource | Constitution, *, vault: Vault | None = None
    ) -> None:
        redactor = MessageRedactor(_load_engine(rules))

        def prepare(inner: Any, messages: list[BaseMessage], options: Options) -> Call:
            own = vault or Vault()
            return Call(inner, redactor.redact(messages, own), options, redactor, own)

        super().__init__(model, prepare)


class RedactionMiddleware(AgentMiddleware):
    """The agent's model sees stand-ins. Its tools, its state and its user see real values."""

    def __init__(self, rules: RuleSource | Constitution) -> None:
        self._redactor = MessageRedactor(_load_engine(rules))

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        redacted, vault = self._redact_request(request)
        return _restore_response(handler(redacted), vault)

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        redacted, vault = await asyncio.to_thread(self._redact_request, request)
        return _restore_response(await handler(redacted), vault)

    def _redact_request(self, request: ModelRequest) -> tuple[ModelRequest, Vault]:
        """Messages are redacted here and not by the model, since later middleware may send them elsewhere."""
        vault, system = Vault(), [request.system_message] if request.system_message else []
        sent: list[Any] = self._redactor.redact([*system, *request.messages], vault)
        model = _RestoringChatModel(request.model, partial(Call, redactor=self._redactor, vault=vault))
        redacted = request.override(model=model, system_message=sent.pop(0) if system else None, messages=sent)
        return _RedactedRequest(**vars(redacted)), vault


class _RedactedRequest(ModelRequest):
    """A model that later middleware swaps in, such as a fallback, is wrapped in its turn."""

    def override(self, **overrides: Any) -> ModelRequest:
        if "model" in overrides and isinstance(self.model, _RestoringChatModel):
            overrides["model"] = self.model._wrap(overrides["model"])
        return super().override(**overrides)


def load_retriever(rules: RuleSource | Constitution) -> Retriever:
    """The retriever of a run that shipped with retrieval, or of rules that were loaded with `shots` and `examples`."""
    return _load_engine(rules).get_retriever()


def _wrap_within(chain: Any, wrap: Callable[[Any], Any]) -> Any:
    """Wrap only the models, so that a prompt before one and a parser after it work on real values."""
    wrapped = replace_models(chain, lambda model: wrap(model) if isinstance(model, BaseChatModel) else model)
    if {isinstance(model, _RestoringChatModel) for model in find_models(wrapped)} != {True}:
        raise InputError(
            f"{chain.get_name()} would get real values, since it shows no chat model to wrap; "
            "put a RedactingChatModel around the model or function that gives its reply."
        )
    return wrapped


def _init_fallbacks(self: RunnableWithFallbacks[Any, Any], /, **fields: Any) -> None:
    """The fallbacks of any chain that holds a wrapped model are wrapped like it. Other chains stay as they are."""
    RunnableSerializable.__init__(self, **fields)
    if private := next((m for m in find_models(self.runnable) if isinstance(m, _RestoringChatModel)), None):
        self.fallbacks = [
            _wrap_within(chain, lambda model: model if isinstance(model, _RestoringChatModel) else private._wrap(model))
            for chain in self.fallbacks
        ]


# `prompt | model` and `with_retry` give LangChain's own classes, so no method of a wrapper would see their fallbacks.
RunnableWithFallbacks.__init__ = _init_fallbacks  # type: ignore[method-assign,assignment]


def _drop_tools(options: Options) -> Options:
    return {name: value for name, value in options.items() if name not in ("tools", "tool_choice")}


def _load_engine(rules: RuleSource | Constitution) -> Engine:
    return (rules if isinstance(rules, Constitution) else load(rules)).engine


def _restore_response(response: ModelResponse, vault: Vault) -> ModelResponse:
    messages = [
        restore_message(each, vault) if isinstance(each, AIMessage) and RESTORED not in each.response_metadata else each
        for each in response.result
    ]
    return replace(response, result=messages)
