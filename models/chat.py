"""LangChain's OpenAI model with less work for each call, and the HTTP options for reaching a server."""

import json
import ssl
from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI

_SPEAKERS = {"human": "user", "ai": "assistant"}


class PlainChat(ChatOpenAI):
    """It sends and reads plain JSON. The client's typed layer would double the processor time of a call.

    Parameters go out unchanged, and a cut-off reply comes back rather than raising.
    """

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        turns = [{"role": _SPEAKERS.get(turn.type, turn.type), "content": turn.content} for turn in messages]
        body = json.dumps({"model": self.model_name, "messages": turns, "stream": False, **kwargs["parameters"]})
        url = f"{self.openai_api_base}/chat/completions"
        reply = await self.root_async_client.post(url, content=body.encode(), cast_to=object)
        if isinstance(reply, str):  # some servers call their JSON plain text
            with suppress(ValueError):
                reply = json.loads(reply)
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
