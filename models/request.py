"""A model request, and the Backend protocol that serves it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from macgraph.state.constitution import ModelInfo
from macgraph.state.endpoints import AnyRole
from macgraph.state.example import Json
from macgraph.store.calls import Reply

SERVER_TIMEOUT = 120.0

Message = tuple[str, str]  # role, content
EarlyEnd = Callable[[str], str | None]  # partial reply -> a complete one to stop with, or None to go on


def to_openai_messages(messages: Iterable[Message]) -> list[dict[str, str]]:
    return [{"role": role, "content": content} for role, content in messages]


@dataclass(frozen=True)
class Request:
    role: AnyRole
    messages: list[Message]
    schema: Json  # of the reply; or a list of tools in OpenAI's form, for native calls; or None, for plain text
    max_tokens: int
    temperature: float = 0.0
    sample: int = 0  # a deliberate second sample is a new call
    early_end: EarlyEnd | None = field(default=None, compare=False)
    told: Mapping[str, object] = field(default_factory=dict, compare=False)  # the values that filled its prompt
    wants_probability: bool = False  # of Yes, as the first token of the reply
    prefix: list[Message] = field(default_factory=list, compare=False)  # shared with the requests that go with it

    def to_record(self) -> dict[str, Json]:
        left_out = "early_end", "told", "prefix", "wants_probability"  # the last follows from the prompt
        return {name: value for name, value in vars(self).items() if name not in left_out}

    def key(self, model: str, seed: int) -> str:
        return hashlib.sha256(json.dumps([model, seed, self.to_record()], sort_keys=True).encode()).hexdigest()

    @property
    def tools(self) -> list[Json] | None:
        return self.schema if isinstance(self.schema, list) else None

    @property
    def max_total_tokens(self) -> int:
        """An upper bound on prompt plus reply tokens: no token is shorter than a byte."""
        prompt = sum(len(content.encode(errors="replace")) + 8 for _, content in self.messages)
        return prompt + len(json.dumps(self.schema)) + self.max_tokens


class TransientError(Exception):
    """A retryable failure: a 429, a 5xx, a timeout or a lost connection."""

    def __init__(self, cause: str, retry_after: float | None = None, is_rate_limit: bool = False) -> None:
        super().__init__(cause)
        self.retry_after = retry_after
        self.is_rate_limit = is_rate_limit


class Backend(Protocol):
    """One model, wherever it runs."""

    model: ModelInfo
    identity: str  # part of the cache key, so it differs whenever replies could
    where: str  # its name in error messages
    timeout: float = SERVER_TIMEOUT
    slots: int | None = None  # calls that it can take at once, where that is known
    max_tokens: int | None = None  # a limit on replies that the user set on the model, which replaces a request's

    def start(self) -> None:
        """Get ready for a call. This may block for long, and is skipped while the cache has every reply."""
        return

    async def send(self, request: Request, seed: int) -> Reply: ...

    async def close(self) -> None:
        return
