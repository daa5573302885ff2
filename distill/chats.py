"""Chat JSON Lines, as fine-tuning services take it. Users may edit these files before training."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from macgraph.models.request import Message, to_openai_messages
from macgraph.state.errors import InputError
from macgraph.store.files import format_json_line, read_text, write_atomically

Chat = list[dict[str, str]]  # the last turn is the reply to learn


def build_chat(messages: Sequence[Message], reply: str) -> Chat:
    return to_openai_messages([*messages, ("assistant", reply)])


def write_chats(path: Path, chats: Iterable[Chat]) -> None:
    with write_atomically(path) as out:
        for *prompt, reply in chats:
            # The earlier replies are the prompt's own examples, which a weight of 0 keeps out of the loss.
            shown = [{**turn, "weight": 0} if turn["role"] == "assistant" else turn for turn in prompt]
            out.write(format_json_line({"messages": [*shown, reply]}))


def read_chats(path: Path) -> list[Chat]:
    chats = []
    for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path)), 1):
        if line.strip():
            try:
                chats.append(_parse_chat(line))
            except (ValueError, LookupError, TypeError):
                raise InputError(
                    f'{path}, line {number}: not a JSON object whose "messages" each have a role (system, user or '
                    "assistant) and a text, and end with a reply; mend or delete that line."
                ) from None
    return chats


def _parse_chat(line: str) -> Chat:
    chat = to_openai_messages([(turn["role"], turn["content"]) for turn in json.loads(line)["messages"]])
    is_sound = all(t["role"] in ("system", "user", "assistant") and isinstance(t["content"], str) for t in chat)
    if not is_sound or len(chat) < 2 or chat[-1]["role"] != "assistant":
        raise ValueError
    return chat
