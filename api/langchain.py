"""Keep private values from a chat model: a wrapper for any model, and middleware for `create_agent`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables.config import var_child_runnable_config
from pydantic import PrivateAttr

from macgraph._constitution import Constitution, load
from macgraph.engine.chat.conversation import RESTORED, MessageRedactor, restore_message
from macgraph.engine.chat.reply_stream import ReplyStream
from macgraph.engine.vault.vault import Vault
from macgraph.rules.files import RuleSource

__all__ = ["RedactingChatModel", "RedactionMiddleware"]

_Prepare = Callable[[list[BaseMessage]], tuple[list[BaseMessage], Vault]]


class _RestoringChatModel(BaseChatModel):
    _inner: Any = PrivateAttr()
    _prepare: _Prepare = PrivateAttr()

    def __init__(self, model: Any, prepare: _Prepare) -> None:
        # A global cache would keep real values, beside the stand-ins that the inner model's call puts there.
        super().__init__(profile=getattr(model, "profile", None), cache=False)
        self._inner, self._prepare = model, prepare

    @property
    def _llm_type(self) -> str:
        return "macgraph-redacting"

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Self:
        bound = self.model_copy()
        bound._inner = self._inner.bind_tools(tools, **options)
        return bound

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        sent, vault = self._prepare(messages)
        with _unheard():
            reply = self._inner.invoke(sent, stop=stop, **options)
        return ChatResult(generations=[ChatGeneration(message=restore_message(reply, vault))])

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        sent, vault = await asyncio.to_thread(self._prepare, messages)
        with _unheard():
            reply = await self._inner.ainvoke(sent, stop=stop, **options)
        return ChatResult(generations=[ChatGeneration(message=restore_message(reply, vault))])

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> Iterator[ChatGenerationChunk]:
        sent, vault = self._prepare(messages)
        stream = ReplyStream(vault)
        with _unheard():
            chunk = next(chunks := self._inner.stream(sent, stop=stop, **options), None)
        while chunk is not None:
            yield ChatGenerationChunk(message=stream.feed(chunk))
            chunk = next(chunks, None)
        yield ChatGenerationChunk(message=stream.close())

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **options: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        sent, vault = await asyncio.to_thread(self._prepare, messages)
        stream = ReplyStream(vault)
        with _unheard():
            chunk = await anext(chunks := self._inner.astream(sent, stop=stop, **options), None)
        while chunk is not None:
            yield ChatGenerationChunk(message=stream.feed(chunk))
            chunk = await anext(chunks, None)
        yield ChatGenerationChunk(message=stream.close())


class RedactingChatModel(_RestoringChatModel):
    """A chat model whose messages go out redacted, and whose replies and tool calls come back with real values.

    Each call has a vault of its own, so one object can serve many users. Give a `vault` to keep one across calls.
    """

    def __init__(self, model: BaseChatModel, rules: RuleSource | Constitution, *, vault: Vault | None = None) -> None:
        redactor = _build_redactor(rules)

        def prepare(messages: list[BaseMessage]) -> tuple[list[BaseMessage], Vault]:
            own = vault or Vault()
            return redactor.redact(messages, own), own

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
        """Messages are redacted here and not by the model, which later middleware may swap for another."""
        vault, system = Vault(), [request.system_message] if request.system_message else []
        sent: list[Any] = self._redactor.redact([*system, *request.messages], vault)
        model = _RestoringChatModel(request.model, lambda messages: (messages, vault))
        return request.override(model=model, system_message=sent.pop(0) if system else None, messages=sent), vault


@contextmanager
def _unheard() -> Iterator[None]:
    """Start a call without the caller's handlers, which would show the user a second stream, full of stand-ins."""
    token = var_child_runnable_config.set(None)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def _build_redactor(rules: RuleSource | Constitution) -> MessageRedactor:
    return MessageRedactor((rules if isinstance(rules, Constitution) else load(rules)).engine)


def _restore_response(response: ModelResponse, vault: Vault) -> ModelResponse:
    messages = [
        restore_message(each, vault) if isinstance(each, AIMessage) and RESTORED not in each.response_metadata else each
        for each in response.result
    ]
    return replace(response, result=messages)
