"""Chat backends: an OpenAI-compatible server, the embedded server, or a LangChain model."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai.chat_models.base import BaseChatOpenAI

from macgraph.models.embedded.key_order import free_key_order
from macgraph.models.embedded.server import SLOTS, EmbeddedServer, server_for
from macgraph.models.replies import estimate_prompt_tokens, make_reply
from macgraph.models.request import Backend, Request
from macgraph.models.servers.chat import make_chat_model
from macgraph.models.servers.completions import wrap_with_repair
from macgraph.models.servers.dialect import Dialect
from macgraph.models.servers.failures import get_error_message, get_failed_finish, get_status, handle_error
from macgraph.models.servers.truncation import may_be_cut, pad_prompt
from macgraph.state.constitution import ModelInfo
from macgraph.state.example import Json
from macgraph.store.calls import Reply

EMBEDDED_TIMEOUT = 900.0
UNNAMED = "default"
_MAX_TOKENS_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")


class _ChatBackend(Backend):
    """Sends a request, and sends it again without any parameter that the server rejects."""

    def __init__(self) -> None:
        self._dialect = Dialect()
        self._secret = ""

    async def _invoke(self, request: Request, parameters: dict[str, Json]) -> AIMessage:
        raise NotImplementedError

    async def send(self, request: Request, seed: int) -> Reply:
        reply, is_suspect = await self._complete(request, seed)
        if not is_suspect:
            return reply
        padded, _ = await self._complete(pad_prompt(request), seed)
        if padded.prompt_tokens == reply.prompt_tokens:
            reply = replace(reply, text="", finish="too_long")
        paid = reply.prompt_tokens + padded.prompt_tokens, reply.reply_tokens + padded.reply_tokens
        return replace(reply, prompt_tokens=paid[0], reply_tokens=paid[1])

    async def _complete(self, request: Request, seed: int) -> tuple[Reply, bool]:
        """Return the reply, and whether the server may have cut the prompt."""
        while True:
            parameters = self._dialect.parameters(request, seed)
            try:
                message = await self._invoke(request, parameters)
            except Exception as error:
                finish, limit = get_failed_finish(error), request.max_tokens
                if finish in ("length", "aborted"):  # the model ran, and an error has no usage, so assume the worst
                    return Reply("", finish, estimate_prompt_tokens(request), limit, thinking_tokens=limit), False
                is_rejected = not finish and get_status(error) in (400, 422, 501)
                if not (is_rejected and self._dialect.drop_rejected_parameter(parameters, get_error_message(error))):
                    return handle_error(error, self.where, self._secret), False
            else:
                # The embedded server refuses a prompt that is too long.
                return make_reply(message, request), self.model.kind != "embedded" and may_be_cut(request, message)


class ServerBackend(_ChatBackend):
    def __init__(self, base_url: str, name: str, key: str, adapter: str | None = None) -> None:
        super().__init__()
        self.model = ModelInfo(name=name, kind="server", adapter=adapter)
        # A server may move to another address, so the address counts only where the model has no name.
        self.identity, self.where = base_url if name == UNNAMED else str(self.model), base_url
        self._base_url, self._secret = base_url, key
        self._chat: BaseChatOpenAI | None = None

    async def _invoke(self, request: Request, parameters: dict[str, Json], **options: Json) -> AIMessage:
        self._chat = self._chat or make_chat_model(self._base_url, self.model.adapter or self.model.name, self._secret)
        return await self._chat.ainvoke(request.messages, _make_config(request), parameters=parameters, **options)

    async def close(self) -> None:
        if self._chat is not None:
            await self._chat.root_async_client.close()
            self._chat.root_client.close()
            self._chat = None


class EmbeddedBackend(ServerBackend):
    timeout = EMBEDDED_TIMEOUT
    slots: int | None = SLOTS

    def __init__(self, name: str, weights: Path, adapters: Mapping[str, Path] = {}, adapter: str | None = None) -> None:
        """The server loads all of `adapters`, and this backend uses the one named `adapter`."""
        super().__init__("", name, "")
        name = Path(name).name if Path(name).expanduser().exists() else name
        self.model = ModelInfo(name=name, kind="embedded", adapter=adapter)
        self.identity, self.where = f"{self.model} of {weights.stat().st_size} bytes", "The embedded server"
        self._weights, self._adapters = weights, dict(adapters)
        self._server: EmbeddedServer | None = None

    def start(self) -> None:
        if (server := server_for(self._weights, *self._adapters.values())) is not self._server:
            self._server, self._base_url, self._secret, self._chat = server, server.base_url, server.key, None

    async def send(self, request: Request, seed: int) -> Reply:
        return await super().send(
            request if request.tools else replace(request, schema=free_key_order(request.schema)), seed
        )

    async def _invoke(self, request: Request, parameters: dict[str, Json], **options: Json) -> AIMessage:
        scales = [{"id": n, "scale": float(name == self.model.adapter)} for n, name in enumerate(self._adapters)]
        parameters = parameters | ({"lora": scales} if scales else {})
        if request.prefix and self._server and self._server.prefixes:
            await asyncio.to_thread(self._server.prefixes.share, request.prefix, self.timeout)
        # Only llama.cpp reports usage mid-stream, so only its replies can be stopped early.
        early_end = request.early_end if self._server and self._server.tuned else None
        return await super()._invoke(request, parameters, early_end=early_end)


class LangChainBackend(_ChatBackend):
    def __init__(self, chat: BaseChatModel) -> None:
        super().__init__()
        self._chat = chat
        self.model = ModelInfo(name=get_model_name(chat), kind="python")
        self.where, self.max_tokens = self.model.name, _find_own_limit(chat)
        settings = {name: value for name, value in chat.asdict().items() if name != "_type"}  # not in cache keys
        self.identity = json.dumps([self.where, settings], sort_keys=True, default=lambda _: None)

    async def _invoke(self, request: Request, parameters: dict[str, Json]) -> AIMessage:
        chat = self._chat
        options: dict[str, Json] = {}
        if self.max_tokens:
            parameters = {name: value for name, value in parameters.items() if name not in _MAX_TOKENS_FIELDS}
        if isinstance(chat, BaseChatOpenAI) and not chat._use_responses_api({}):  # some models' names imply it
            options = {"extra_body": parameters | dict(chat.extra_body or {})}
            chat = chat.model_copy(update={"client": wrap_with_repair(chat.client)})
        else:
            wanted = {} if self.max_tokens else dict.fromkeys(_MAX_TOKENS_FIELDS, request.max_tokens)
            wanted |= {name: value for name, value in parameters.items() if name == "temperature"}
            chat = chat.model_copy(update={name: wanted[name] for name in wanted.keys() & type(chat).model_fields})
        bound = chat.bind_tools(request.tools) if request.tools and not options else chat
        # In a thread, because the object's async client may belong to the caller's event loop.
        return await asyncio.to_thread(bound.invoke, request.messages, _make_config(request), **options)


def get_model_name(chat: BaseChatModel) -> str:
    return str(getattr(chat, "model_name", None) or getattr(chat, "model", None) or type(chat).__name__)


def _make_config(request: Request) -> RunnableConfig:
    return {"run_name": request.role, "metadata": {"role": request.role}}


def _find_own_limit(chat: BaseChatModel) -> int | None:
    given = {name: getattr(chat, name, None) for name in chat.model_fields_set}
    given |= {**(given.get("model_kwargs") or {}), **(given.get("extra_body") or {})}
    return next((limit for limit in map(given.get, _MAX_TOKENS_FIELDS) if isinstance(limit, int) and limit > 0), None)
