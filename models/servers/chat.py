"""LangChain's OpenAI chat model, set up for any OpenAI-compatible server."""

import json
from types import SimpleNamespace

import openai
from langchain_openai.chat_models.base import BaseChatOpenAI

from macgraph.models.request import EarlyEnd
from macgraph.models.servers.completions import repair_completion
from macgraph.models.servers.http_client import make_async_http_client, make_client_options, make_http_client
from macgraph.state.example import Json

_PATH = "/chat/completions"


def make_chat_model(base_url: str, model: str, key: str) -> BaseChatOpenAI:
    """Build a model whose `ainvoke` takes `parameters`, which are sent unchanged, and optionally `early_end`."""
    chat = BaseChatOpenAI(  # ChatOpenAI would rename the system role for some models
        model=model,
        **make_client_options(base_url, key),
        use_responses_api=False,
        disable_streaming=True,
        cache=False,
        openai_proxy=None,
        http_async_client=make_async_http_client(base_url),
        http_client=make_http_client(base_url),  # unused, but the default one reads proxies and certificates
    )
    chat.async_client = SimpleNamespace(with_raw_response=_Completions(chat.root_async_client))
    return chat


class _Completions:
    """Replaces OpenAI's chat resource, which needs an X-Stainless header and cannot stop a reply early."""

    def __init__(self, client: openai.AsyncOpenAI) -> None:
        self._client = client

    async def create(
        self, model: str, messages: Json, parameters: dict[str, Json], early_end: EarlyEnd | None = None, **_: object
    ) -> SimpleNamespace:
        body = {"model": model, "messages": messages, "stream": False, **parameters}
        try:
            completion = await (self._stream(body, early_end) if early_end else self._post(body))
        except openai.BadRequestError as error:
            # For this class, LangChain warns about schemas that the backend recovers from by itself.
            raise openai.APIStatusError(error.message, response=error.response, body=error.body) from None
        return SimpleNamespace(parse=lambda: repair_completion(completion))

    async def _post(self, body: dict[str, Json]) -> Json:
        return await self._client.post(_PATH, content=_encode(body), cast_to=object)

    async def _stream(self, body: dict[str, Json], early_end: EarlyEnd) -> dict[str, Json]:
        """Stream a completion from llama.cpp, and hang up once `early_end` returns a reply."""
        content = _encode(body | {"stream": True, "timings_per_token": True})  # so each chunk has token counts
        chunks = await self._client.post(
            _PATH, content=content, cast_to=object, stream=True, stream_cls=openai.AsyncStream[Json]
        )
        text = ""
        async with chunks:
            async for chunk in chunks:
                [choice] = chunk["choices"]
                text += choice["delta"].get("content") or ""
                if choice["finish_reason"]:
                    return _make_completion(text, choice["finish_reason"], chunk["timings"])
                if "timings" in chunk and (reply := early_end(text)):
                    return _make_completion(reply, "stop", chunk["timings"])
        raise ConnectionError("the stream ended before the reply did")


def _encode(body: dict[str, Json]) -> bytes:
    return json.dumps(body).encode()  # OpenAI's encoder fails on a lone surrogate


def _make_completion(text: str, finish_reason: str, timings: dict[str, int]) -> dict[str, Json]:
    usage = {"prompt_tokens": timings["cache_n"] + timings["prompt_n"], "completion_tokens": timings["predicted_n"]}
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": usage}
