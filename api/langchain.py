"""Keep private values from a chat model: a wrapper for any model, and middleware for `create_agent`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableParallel, RunnableSequence, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from pydantic import PrivateAttr

from macgraph._constitution import Constitution, load
from macgraph.engine.chat.call import Call, Options, map_models
from macgraph.engine.chat.conversation import RESTORED, MessageRedactor, restore_message
from macgraph.engine.vault.vault import Vault
from macgraph.rules.files import RuleSource

__all__ = ["RedactingChatModel", "RedactionMiddleware"]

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

    def with_fallbacks(self, fallbacks: Sequence[Any], **options: Any) -> RunnableWithFallbacks[Any, Any]:
        return super().with_fallbacks([map_models(each, self._wrap_bare) for each in fallbacks], **options)

    def with_structured_output(
        self, schema: Any = None, *, include_raw: bool = False, **options: Any
    ) -> Runnable[Any, Any]:
        """By a tool call, unless `method` or another option asks for a way of the model's own."""

        def structure(model: Any) -> Any:
            return _map_first_step(model.with_structured_output(schema, include_raw=include_raw, **options), self._wrap)

        if options:
            chain = map_models(self._inner, structure, _drop_tools)
        else:
            chain = super().with_structured_output(schema, include_raw=include_raw)
        return _Structured(bound=chain, wrap=self._wrap_bare)

    def _wrap(self, model: Any) -> BaseChatModel:
        wrapped = self.model_copy(update={"profile": getattr(model, "profile", None)})
        wrapped._inner = map_models(model, lambda m: m._inner if getattr(m, "_prepare", None) is self._prepare else m)
        return wrapped

    def _wrap_bare(self, chain: Any) -> Any:
        """A fallback, with its model wrapped unless it is already."""

        def wrap(step: Any) -> Any:
            model = getattr(step, "bound", step)
            is_bare = isinstance(model, BaseChatModel) and not isinstance(model, _RestoringChatModel)
            return self._wrap(step) if is_bare else step

        return _map_first_step(chain, wrap)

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


class _Structured(RunnableBindingBase[Any, Any]):  # type: ignore[no-redef]
    """A model with its parser, whose fallbacks are wrapped too."""

    wrap: Callable[[Any], Any]

    def with_fallbacks(self, fallbacks: Sequence[Any], **options: Any) -> RunnableWithFallbacks[Any, Any]:
        return super().with_fallbacks([map_models(each, self.wrap) for each in fallbacks], **options)


class RedactingChatModel(_RestoringChatModel):
    """A chat model whose messages go out redacted, and whose replies and tool calls come back with real values.

    Each call has a vault of its own, so one object can serve many users. Give a `vault` to keep one across calls.
    """

    def __init__(
        self, model: Runnable[Any, Any], rules: RuleSource | Constitution, *, vault: Vault | None = None
    ) -> None:
        redactor = _build_redactor(rules)

        def prepare(inner: Any, messages: list[BaseMessage], options: Options) -> Call:
            own = vault or Vault()
            return Call(inner, redactor.redact(messages, own), options, redactor, own)

        super().__init__(model, prepare)


class RedactionMiddleware(AgentMiddleware):
    """The agent's model sees stand-ins. Its tools, its state and its user see real values."""

    def __init__(self, rules: RuleSource | Constitution) -> None:
        self._redactor = _build_redactor(rules)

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


def _map_first_step(chain: Any, wrap: Callable[[Any], Any]) -> Any:
    """Wrap only the model, so that the parser after it reads real values."""
    if isinstance(chain, RunnableSequence):
        return RunnableSequence(_map_first_step(chain.first, wrap), *chain.steps[1:])
    if isinstance(chain, RunnableParallel):
        return RunnableParallel({key: _map_first_step(step, wrap) for key, step in chain.steps__.items()})
    return wrap(chain)


def _drop_tools(options: Options) -> Options:
    return {name: value for name, value in options.items() if name not in ("tools", "tool_choice")}


def _build_redactor(rules: RuleSource | Constitution) -> MessageRedactor:
    return MessageRedactor((rules if isinstance(rules, Constitution) else load(rules)).engine)


def _restore_response(response: ModelResponse, vault: Vault) -> ModelResponse:
    messages = [
        restore_message(each, vault) if isinstance(each, AIMessage) and RESTORED not in each.response_metadata else each
        for each in response.result
    ]
    return replace(response, result=messages)
