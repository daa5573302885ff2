"""A model's streamed reply with the values put back."""

import json
from collections.abc import Callable, Iterator

from langchain_core.messages import AIMessage, AIMessageChunk

from macgraph.engine.chat.conversation import RESTORED, drop_copies, is_call_block, is_text_block
from macgraph.engine.vault.vault import RestoringStream, Vault
from macgraph.state.example import Json


class ReplyStream:
    """Text is passed on as it comes. Tool calls come whole in the last chunk, since their arguments must be parsed."""

    def __init__(self, vault: Vault) -> None:
        self._text, self._whole = RestoringStream(vault), AIMessageChunk(content="")
        self._index: Json = None  # of the block whose text is under way; None for plain content

    def feed(self, message: AIMessage) -> AIMessageChunk:
        # A model that cannot stream sends one whole message.
        chunk = (
            message if isinstance(message, AIMessageChunk) else AIMessageChunk(**message.model_dump(exclude={"type"}))
        )
        self._whole += chunk
        blocks = chunk.content
        return AIMessageChunk(
            content=self._text.feed(blocks) if isinstance(blocks, str) else list(self._feed_blocks(blocks)),
            id=chunk.id,
            additional_kwargs=drop_copies(chunk.additional_kwargs),
            response_metadata=chunk.response_metadata,
            usage_metadata=chunk.usage_metadata,
        )

    def close(self, restore: Callable[[AIMessage], AIMessage]) -> AIMessageChunk:
        whole = restore(self._whole)
        calls: list[Json] = [call | {"args": json.dumps(call["args"])} for call in whole.tool_calls]
        return AIMessageChunk(
            content=self._text.close() if isinstance(whole.content, str) else self._end_block(),
            id=whole.id,
            tool_call_chunks=[call | {"index": at} for at, call in enumerate(calls + whole.invalid_tool_calls)],
            additional_kwargs={key: value for key, value in whole.additional_kwargs.items() if key == "parsed"},
            response_metadata={RESTORED: whole.response_metadata[RESTORED]},
            chunk_position="last",
        )

    def _feed_blocks(self, blocks: list[Json]) -> Iterator[Json]:
        for block in ({"type": "text", "text": each} if isinstance(each, str) else each for each in blocks):
            if is_text_block(block):
                yield from self._end_block() if block.get("index") != self._index else ()
                self._index = block.get("index")
                yield block | {"text": self._text.feed(block["text"])}
            elif not is_call_block(block):
                yield block

    def _end_block(self) -> list[Json]:
        place = {} if self._index is None else {"index": self._index}
        return [{"type": "text", "text": rest} | place] if (rest := self._text.close()) else []
