"""A model's streamed reply with the values put back."""

import json

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.tool import tool_call_chunk

from macgraph.engine.chat.conversation import RESTORED, drop_copies, is_call_block, list_restored, restore_value
from macgraph.engine.vault.vault import RestoringStream, Vault
from macgraph.state.example import Json


class ReplyStream:
    """Text is passed on as it comes. Tool calls come whole in the last chunk, since their arguments must be parsed."""

    def __init__(self, vault: Vault) -> None:
        self._vault, self._whole = vault, AIMessageChunk(content="")
        self._texts: dict[Json, RestoringStream] = {}  # by the index of their block; None for plain content

    def feed(self, message: AIMessage) -> AIMessageChunk:
        # A model that cannot stream sends one whole message.
        chunk = (
            message if isinstance(message, AIMessageChunk) else AIMessageChunk(**message.model_dump(exclude={"type"}))
        )
        self._whole += chunk
        blocks = chunk.content
        content = (
            self._feed_text(blocks, None)
            if isinstance(blocks, str)
            else [self._feed_block(b) for b in blocks if not is_call_block(b)]
        )
        return AIMessageChunk(
            content=content,
            id=chunk.id,
            additional_kwargs=drop_copies(chunk.additional_kwargs),
            response_metadata=chunk.response_metadata,
            usage_metadata=chunk.usage_metadata,
        )

    def close(self) -> AIMessageChunk:
        rests = {index: rest for index, stream in self._texts.items() if (rest := stream.close())}
        blocks: list[Json] = [
            rest if index is None else {"type": "text", "text": rest, "index": index} for index, rest in rests.items()
        ]
        calls = [
            *((call, json.dumps(restore_value(call["args"], self._vault))) for call in self._whole.tool_calls),
            *((call, call["args"]) for call in self._whole.invalid_tool_calls),
        ]
        return AIMessageChunk(
            content=blocks if rests.keys() - {None} else "".join(blocks),
            id=self._whole.id,
            tool_call_chunks=[
                tool_call_chunk(name=call["name"], args=arguments, id=call["id"], index=at)
                for at, (call, arguments) in enumerate(calls)
            ],
            response_metadata={RESTORED: list_restored(self._whole, self._vault)},
            chunk_position="last",
        )

    def _feed_block(self, block: Json) -> Json:
        if isinstance(block, str):
            return self._feed_text(block, None)
        return block | {"text": self._feed_text(block["text"], block.get("index"))} if "text" in block else block

    def _feed_text(self, text: str, index: Json) -> str:
        return self._texts.setdefault(index, RestoringStream(self._vault)).feed(text)
