"""Backends for image generation and vision. The call record holds an image's file name, not its bytes."""

import base64
import binascii
import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import openai

from macgraph.models.request import SERVER_TIMEOUT, Backend, Message, Request
from macgraph.models.servers.failures import get_error_message, get_status, handle_error
from macgraph.models.servers.http_client import make_async_http_client, make_client_options
from macgraph.state.constitution import ModelInfo
from macgraph.state.errors import ModelError
from macgraph.store.calls import Reply
from macgraph.store.files import open_bytes, replace_atomically

IMAGE = "image"  # the role of a message that is the name of an image file
_MAGIC_NUMBERS = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"RIFF": "webp"}


class ImageBackend(Backend):
    """Calls an OpenAI-compatible /images/generations, and replies with the saved file's name."""

    timeout = 3 * SERVER_TIMEOUT

    def __init__(self, base_url: str, name: str, key: str, folder: Path) -> None:
        self.model = ModelInfo(name=name, kind="server")
        self.identity, self.where = name, base_url
        self._secret, self._folder = key, folder
        self._sends_response_format = True  # DALL-E needs it, and GPT Image rejects it

    async def send(self, request: Request, seed: int) -> Reply:
        options: dict[str, Any] = {"response_format": "b64_json"} if self._sends_response_format else {}
        http = make_async_http_client(self.where)
        client = openai.AsyncOpenAI(**make_client_options(self.where, self._secret), http_client=http)
        try:
            async with client:
                result = await client.images.generate(model=self.model.name, prompt=request.messages[-1][1], **options)
        except Exception as error:
            if options and get_status(error) in (400, 422) and "response_format" in get_error_message(error):
                self._sends_response_format = False
                return await self.send(request, seed)
            if getattr(error, "code", None) in ("moderation_blocked", "content_policy_violation"):
                return Reply("", "refused")
            return handle_error(error, self.where, self._secret, "check that it is an image model")
        return Reply(self._save_image(getattr(result, "data", None)), "stop")

    def _save_image(self, images: Any) -> str:
        try:
            content = base64.b64decode(images[0].b64_json)
            suffix = next(kind for magic, kind in _MAGIC_NUMBERS.items() if content.startswith(magic))
        except (TypeError, IndexError, AttributeError, StopIteration, binascii.Error):
            # A link is not followed: it could lead to any address.
            raise ModelError(f"{self.where} sent no PNG, JPEG or WebP as b64_json; use a server that does.") from None
        name = f"{hashlib.sha256(content).hexdigest()[:32]}.{suffix}"
        with replace_atomically(self._folder / name) as scratch:
            scratch.write_bytes(content)
        return name


class VisionBackend(Backend):
    """Wraps a vision model, attaching the image file that a request's last message names."""

    def __init__(self, chat: Backend, folder: Path) -> None:
        self._chat, self._folder = chat, folder
        self.model, self.identity, self.where = chat.model, chat.identity, chat.where
        self.timeout, self.slots, self.max_tokens = chat.timeout, chat.slots, chat.max_tokens

    def start(self) -> None:
        self._chat.start()

    async def close(self) -> None:
        await self._chat.close()

    async def send(self, request: Request, seed: int) -> Reply:
        *earlier, (role, text), (_, name) = request.messages
        with open_bytes(self._folder / name) as file:
            url = f"data:image/{Path(name).suffix[1:]};base64,{base64.b64encode(file.read()).decode()}"
        parts = [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}]
        return await self._chat.send(replace(request, messages=[*earlier, cast(Message, (role, parts))]), seed)
