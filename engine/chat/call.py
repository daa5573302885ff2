"""One call of a chat model, under any bindings, retries and fallbacks: options go out redacted, replies come back."""

import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.runnables import Runnable, RunnableLambda, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.config import var_child_runnable_config
from pydantic import BaseModel

from macgraph.engine.chat.conversation import MessageRedactor, restore_message
from macgraph.engine.chat.reply_stream import ReplyStream
from macgraph.engine.vault.vault import Vault

Options = dict[str, Any]

_MODEL_OPTIONS = ("model_kwargs", "extra_body")
# These go out as they are: definitions of tools and formats, the provider's own ids, and credentials for it.
_SETTING = re.compile(
    r"tools|tool_choice|functions|function_call|mcp_servers|\w+_format|output_config|logit_bias|timeout|base_url"
    r"|model|previous_response_id|conversation|container|cached_content|.*(?:auth(?:orization)?|api.key|token|beta)",
    re.IGNORECASE,
)


def map_models(model: Any, change: Callable[[Any], Any], change_options: Callable[[Options], Options] = dict) -> Any:
    """A copy with each model changed, and any `bind`, `with_retry` and `with_fallbacks` still around it."""
    if isinstance(model, RunnableBindingBase):
        bound, options = map_models(model.bound, change, change_options), change_options(dict(model.kwargs))
        return model.model_copy(update={"bound": bound, "kwargs": options})
    if isinstance(model, RunnableWithFallbacks):
        first, *others = (map_models(each, change, change_options) for each in model.runnables)
        return model.model_copy(update={"runnable": first, "fallbacks": others})
    return change(model)


class Call(BaseCallbackHandler):
    """It listens to the model, since `invoke` returns only the first of `n` replies."""

    run_inline = True

    def __init__(self, model: Any, sent: list[BaseMessage], options: Options, redactor: MessageRedactor, vault: Vault):
        self._sent, self._redactor, self._vault = sent, redactor, vault
        self._stream, self._ids = ReplyStream(vault), {message.id for message in sent if message.id}
        self._schema: type[BaseModel] | None = None
        self._further_replies: list[AIMessage] = []
        self._model, self._options = map_models(model, self._redact_model, self._redact), self._redact(options)

    def invoke(self) -> list[AIMessage]:
        with _unheard():
            reply = self._model.invoke(self._sent, {"callbacks": [self]}, **self._options)
        return [*map(self._restore, [reply, *self._further_replies])]

    async def ainvoke(self) -> list[AIMessage]:
        with _unheard():
            reply = await self._model.ainvoke(self._sent, {"callbacks": [self]}, **self._options)
        return [*map(self._restore, [reply, *self._further_replies])]

    def stream(self) -> Iterator[AIMessageChunk]:
        with _unheard():
            first, rest = map_models(self._model, _open_stream).invoke(self._sent, **self._options)
        yield from (self._stream.feed(self._renew_id(chunk)) for chunk in chain([first], rest))
        yield self._stream.close(self._restore)

    async def astream(self) -> AsyncIterator[AIMessageChunk]:
        with _unheard():
            first, rest = await map_models(self._model, _open_stream).ainvoke(self._sent, **self._options)
        yield self._stream.feed(self._renew_id(first))
        async for chunk in rest:
            yield self._stream.feed(self._renew_id(chunk))
        yield self._stream.close(self._restore)

    def on_llm_end(self, response: Any, **_: Any) -> None:
        self._further_replies = [generation.message for generation in response.generations[0][1:]]

    def _restore(self, reply: AIMessage) -> AIMessage:
        restored = restore_message(self._renew_id(reply), self._vault)
        if self._schema and restored.text and not restored.tool_calls:
            restored.additional_kwargs["parsed"] = self._schema.model_validate_json(restored.text)
        return restored

    def _renew_id(self, reply: AIMessage) -> AIMessage:
        """A server that repeats an id would make its reply replace an earlier one in an agent's state."""
        return reply.model_copy(update={"id": None}) if reply.id in self._ids else reply

    def _redact_model(self, model: Any) -> Any:
        own = {name: self._redact(vars(model)[name]) for name in _MODEL_OPTIONS if vars(model).get(name)}
        return model.model_copy(update=own) if own else model

    def _redact(self, options: Options) -> Options:
        texts = {k: v for k, v in options.items() if v and not _SETTING.fullmatch(k) and not isinstance(v, int | float)}
        headers = {"extra_headers": self._redact(texts.pop("extra_headers"))} if "extra_headers" in texts else {}
        options = options | headers | (self._redactor.redact_options(texts, self._vault) if texts else {})
        if isinstance(schema := options.get("response_format"), type) and issubclass(schema, BaseModel):
            from openai import pydantic_function_tool

            # Given the class, OpenAI's client would validate the stand-ins, which are no valid addresses or dates.
            self._schema, function = schema, pydantic_function_tool(schema)["function"]
            described = {"name": function["name"], "schema": function["parameters"], "strict": True}
            options["response_format"] = {"type": "json_schema", "json_schema": described}
        return options


def _open_stream(model: Any) -> Runnable[Any, Any]:
    """Invoking this waits for the first chunk, so that retries and fallbacks cover a stream that fails to start."""

    def start(messages: list[BaseMessage], **options: Any) -> tuple[AIMessage, Iterator[AIMessage]]:
        return next(chunks := model.stream(messages, **options)), chunks

    async def astart(messages: list[BaseMessage], **options: Any) -> tuple[AIMessage, AsyncIterator[AIMessage]]:
        return await anext(chunks := model.astream(messages, **options)), chunks

    return RunnableLambda(start, astart)


@contextmanager
def _unheard() -> Iterator[None]:
    """Start a call without the caller's handlers, which would show the user a second stream, full of stand-ins."""
    token = var_child_runnable_config.set(None)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)
