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

MAX_ROW_TOKENS = 4096  # in tokens; a row's mask grows with the square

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
        too_long = len(chats) - len(rows)
        log.warning("%d chat(s) of the %s are over %d tokens, and are left out.", too_long, target.name, room)
    together = _choose_pack_size(rows)
    arguments = SFTConfig(
        **student.arguments(),
        per_device_train_batch_size=together,
        gradient_accumulation_steps=BATCH // together,
        dataset_kwargs={"skip_prepare_dataset": True},
    )
    arguments._n_gpu = min(1, arguments.n_gpu)  # one row cannot be shared out
    dataset = Dataset.from_list(rows)
    trainer = _Trainer(student.model, arguments, pack_chats, dataset, processing_class=student.tokenizer)
    student.save(trainer.train_to_the_end(target.name))


def _choose_pack_size(rows: list[Tokenised]) -> int:
    opening = find_shared_prefix(rows)
    longest = sorted((len(row["labels"]) - opening for row in rows), reverse=True)
    sizes = BATCH, BATCH // 2, BATCH // 4
    return next((size for size in sizes if opening + sum(longest[:size]) <= MAX_ROW_TOKENS), 1)
