"""LangChain's OpenAI model with less work for each call, and the HTTP options for reaching a server."""

import json
import ssl
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address
from typing import Any, cast
from urllib.parse import urlsplit

import openai
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI

from macgraph.models.embedded.streaming import STREAMED, completion_from

_SPEAKERS = {"human": "user", "ai": "assistant"}


class PlainChat(ChatOpenAI):
    """It posts plain JSON with the HTTP client alone. OpenAI's layers on top cost as much time again.

    Parameters go out unchanged, and a cut-off reply comes back rather than raising.
    """

    @cached_property
    def _headers(self) -> dict[str, str]:
        """Those that OpenAI's client would send, but for its description of this machine."""
        usual = self.root_async_client.auth_headers | self.root_async_client.default_headers
        return {name: value for name, value in usual.items() if value and not name.startswith("X-Stainless")}

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        turns = [{"role": _SPEAKERS.get(turn.type, turn.type), "content": turn.content} for turn in messages]
        body = {"model": self.model_name, "messages": turns, "stream": False, **kwargs["parameters"]}
        url = f"{self.openai_api_base}/chat/completions"
        http = cast(openai.DefaultAsyncHttpxClient, self.http_async_client)
        early_end = kwargs.get("early_end")
        content = json.dumps(body | STREAMED if early_end else body)
        async with http.stream("POST", url, content=content, headers=self._headers) as response:
            if early_end and response.is_success:
                return self._create_chat_result(await completion_from(response.aiter_bytes(), early_end))
            await response.aread()
        reply: Any = response.text
        with suppress(ValueError):
            reply = json.loads(reply)
        if not response.is_success:
            said = reply.get("error", reply) if isinstance(reply, dict) else reply
            raise openai.APIStatusError(response.text or response.reason_phrase, response=response, body=said)
        return self._create_chat_result(reply)


def http_options(base_url: str) -> dict[str, Any]:
    """Text for this machine takes no detour through a proxy that the environment names, and needs no certificates."""
    address = urlsplit(base_url)
    if not _is_local(address.hostname or ""):
        return {}
    return {"trust_env": False} | (
        {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)} if address.scheme == "http" else {}
    )


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host == "localhost"
