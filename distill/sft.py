"""Supervised training of one adapter, with the loss on the replies alone."""

import logging
from collections.abc import Sequence
from pathlib import Path

from datasets import Dataset
from trl import SFTConfig, SFTTrainer

from macgraph.distill.chats import Chat
from macgraph.distill.packing import Tokenised, find_shared_prefix, pack_chats, tokenise_chat
from macgraph.distill.resumable import ResumableTrainer
from macgraph.distill.student import BATCH, Student
from macgraph.state.distillation import Training
from macgraph.state.errors import InputError

LONGEST_ROW = 4096  # in tokens; a row's mask grows with the square

log = logging.getLogger("macgraph")


class _Trainer(ResumableTrainer, SFTTrainer):
    pass


def train_sft(chats: Sequence[Chat], settings: Training, target: Path) -> None:
    student = Student(settings, target)
    room = student.model.config.max_position_embeddings
    rows = [row for chat in chats if len((row := tokenise_chat(chat, student.tokenizer))["labels"]) <= room]
    if not rows:
        raise InputError(f"No chat of the {target.name} fits in {room} tokens; choose a student with more room.")
    if len(rows) < len(chats):
        log.warning(
            "%d chat(s) of the %s are over %d tokens, and are left out.", len(chats) - len(rows), target.name, room
        )
    together = _chats_in_a_row(rows)
    arguments = SFTConfig(
        **student.arguments(),
        per_device_train_batch_size=together,
        gradient_accumulation_steps=BATCH // together,
        dataset_kwargs={"skip_prepare_dataset": True},
    )
    arguments._n_gpu = min(1, arguments.n_gpu)  # one row cannot be shared out
    trainer = _Trainer(
        student.model, arguments, pack_chats, Dataset.from_list(rows), processing_class=student.tokenizer
    )
    student.save(trainer.train_to_the_end(target.name))


def _chats_in_a_row(rows: list[Tokenised]) -> int:
    opening = find_shared_prefix(rows)
    longest = sorted((len(row["labels"]) - opening for row in rows), reverse=True)
    return next(
        (count for count in (BATCH, BATCH // 2, BATCH // 4) if opening + sum(longest[:count]) <= LONGEST_ROW), 1
    )
