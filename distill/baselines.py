"""The MAC paper's training baselines: an annotator's adapter learned from the labels, with no rules."""

import random
from collections.abc import Sequence
from typing import Literal

from macgraph.distill.chats import build_chat
from macgraph.distill.grpo import LEARNING_RATE, ROLLOUTS, train_grpo
from macgraph.distill.job import adapter_name
from macgraph.distill.sft import train_sft
from macgraph.distill.traces import AnnotatorInput
from macgraph.engine.annotating.annotator import Annotator, Job
from macgraph.state.distillation import Adapters, Training
from macgraph.state.endpoints import Role
from macgraph.state.example import Example, Passage, TaskName
from macgraph.store.adapter_folder import AdapterFolder


def train_baseline(
    method: Literal["sft", "grpo"],
    examples: Sequence[Example],
    task_name: TaskName,
    annotator: Annotator,
    settings: Training,
    folder: AdapterFolder,
) -> None:
    """Train an annotator's adapter on examples that are short enough for one call each."""
    task, target = annotator.task, folder.of("annotator")
    with folder.creating():
        if not target.exists() and method == "sft":
            shown = (pair for example in examples for pair in task.demonstrations(example))
            chats = [build_chat(annotator.request(Job(0, Passage(0, t)), []).messages, reply) for t, reply in shown]
            train_sft(chats, settings, target)
        elif not target.exists():
            # With its rollouts, GRPO then reads as many answers as SFT does.
            drawn = random.Random(settings.seed).sample(examples, max(1, len(examples) // ROLLOUTS))
            questions = [AnnotatorInput(example, Passage(0, example.text), "train") for example in drawn]
            asked = [(question, annotator.request(Job(0, question.passage), [])) for question in questions]
            train_grpo(asked, task, settings.model_copy(update={"learning_rate": LEARNING_RATE}), target)
        names: dict[Role, str] = {"annotator": adapter_name(folder, "annotator")}
        folder.write_adapters(Adapters(student=settings.student, task=task_name, names=names))
