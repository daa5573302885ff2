"""A batch as one row, in which the opening that its prompts share stands once.

Most of a prompt is the same in every call. Each chat attends to that opening and to itself, at its own positions, so
the loss is what separate rows would give.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, TypedDict

import torch

from macgraph.distill.chats import Chat

NO_LOSS = -100


class Tokenised(TypedDict):
    input_ids: list[int]
    labels: list[int]


def tokenise_chat(chat: Chat, tokenizer: Any) -> Tokenised:
    prompt = tokenizer.apply_chat_template(chat[:-1], add_generation_prompt=True, return_dict=False)
    whole = tokenizer.apply_chat_template(chat, return_dict=False)
    reply_starts = shared_length([prompt, whole])
    return {"input_ids": whole, "labels": [NO_LOSS] * reply_starts + whole[reply_starts:]}


def shared_length(rows: Sequence[Sequence[int]]) -> int:
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False)))


def find_shared_prefix(chats: Sequence[Tokenised]) -> int:
    """The length of the chats' common prefix, short of each prompt's last token, which predicts the reply."""
    return min(shared_length([c["input_ids"] for c in chats]), *(c["labels"].count(NO_LOSS) - 1 for c in chats))


def pack_chats(chats: Sequence[Tokenised]) -> dict[str, torch.Tensor]:
    opening = find_shared_prefix(chats)
    cells = [(0, 0, position) for position in range(opening)]
    cells += [(n + 1, n, position) for n, chat in enumerate(chats) for position in range(opening, len(chat["labels"]))]
    branch = torch.tensor([owner for owner, _, _ in cells])
    visible = (branch[:, None] == branch[None, :]) | (branch == 0)[None, :]
    return {
        "input_ids": torch.tensor([[chats[n]["input_ids"][position] for _, n, position in cells]]),
        "labels": torch.tensor([[chats[n]["labels"][position] for _, n, position in cells]]),
        "position_ids": torch.tensor([[position for _, _, position in cells]]),
        "attention_mask": visible.tril()[None, None],
    }
