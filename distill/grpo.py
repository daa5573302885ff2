"""The MAC paper's GRPO baseline: an annotator trained with the task's metric as its reward."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from macgraph.distill.resumable import ResumableTrainer
from macgraph.distill.student import Student
from macgraph.distill.traces import AnnotatorInput
from macgraph.models.request import Request, to_openai_messages
from macgraph.models.servers.dialect import TOP_P
from macgraph.state.distillation import Training
from macgraph.store.calls import Reply
from macgraph.tasks.protocol import Task

ROLLOUTS, LEARNING_RATE = 8, 1e-5


class _Trainer(ResumableTrainer, GRPOTrainer):
    pass


def train_grpo(asked: Sequence[tuple[AnnotatorInput, Request]], task: Task, settings: Training, target: Path) -> None:
    def metric(completions: list[Any], number: list[int], **_: Any) -> list[float | None]:
        matches = (
            asked[n][0].match(task, Reply(completion[0]["content"], "stop"), asked[n][1].schema)
            for n, completion in zip(number, completions, strict=True)
        )
        return [task.score(match.counts) / 100 if match else 0.0 for match in matches]

    student = Student(settings, target)
    arguments = GRPOConfig(
        **student.arguments(),
        per_device_train_batch_size=ROLLOUTS,
        num_generations=ROLLOUTS,
        max_completion_length=max(len(question.passage.text) for question, _ in asked) // 2 + 16,
        temperature=1.0,
        top_p=TOP_P,
        beta=0.0,
    )
    prompts = Dataset.from_list(
        [{"prompt": to_openai_messages(r.messages), "number": n} for n, (_, r) in enumerate(asked)]
    )
    trainer = _Trainer(student.model, metric, arguments, prompts, processing_class=student.tokenizer)
    student.save(trainer.train_to_the_end("grpo"))
