"""What macgraph changes in TRL's trainers: checkpoints without pickle, no telemetry, and progress in the log."""

import json
import logging
import shutil
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from transformers import PrinterCallback, Trainer, TrainerCallback

SECONDS_BETWEEN_CHECKPOINTS = 120
SECONDS_BETWEEN_REPORTS = 15
OPTIMISER = "optimiser.safetensors"

log = logging.getLogger("macgraph")


class ResumableTrainer(Trainer):
    """A mixin that checkpoints in safetensors. List it before a TRL trainer among the bases."""

    def train_to_the_end(self, name: str) -> list[dict[str, Any]]:
        """Train, from the last checkpoint if there is one, and return the figures of every step."""
        self.remove_callback(PrinterCallback)
        self.add_callback(_Pace(name))
        self.train(resume_from_checkpoint=str(saved[-1]) if (saved := self._checkpoints()) else None)
        return [entry for entry in self.state.log_history if "loss" in entry]

    def _checkpoints(self) -> list[Path]:
        return sorted(Path(str(self.args.output_dir)).glob("step-*"))

    def _send_telemetry(self) -> None:
        pass

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        assert self.optimizer
        assert self.lr_scheduler
        older, scratch = self._checkpoints(), Path(str(self.args.output_dir), "unfinished")
        self.accelerator.unwrap_model(model).save_pretrained(scratch, save_embedding_layers=False)
        self.state.save_to_json(str(scratch / "trainer_state.json"))
        optimiser = self.optimizer.state_dict()
        tensors = {f"{n}.{name}": tensor for n, own in optimiser["state"].items() for name, tensor in own.items()}
        rest = {"groups": optimiser["param_groups"], "schedule": self.lr_scheduler.state_dict()}
        save_file(tensors, scratch / OPTIMISER, {"rest": json.dumps(rest)})
        scratch.rename(scratch.with_name(f"step-{self.state.global_step:09}"))
        for checkpoint in older:
            shutil.rmtree(checkpoint)

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        assert self.optimizer
        assert self.lr_scheduler
        if checkpoint is None:
            return
        state: defaultdict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        with safe_open(Path(checkpoint, OPTIMISER), framework="pt") as tensors:
            rest = json.loads(tensors.metadata()["rest"])
            for key in tensors.keys():  # noqa: SIM118 (not a dict)
                number, name = key.split(".")
                state[int(number)][name] = tensors.get_tensor(key).clone()
        self.optimizer.load_state_dict({"state": dict(state), "param_groups": rest["groups"]})
        self.lr_scheduler.load_state_dict(rest["schedule"])


class _Pace(TrainerCallback):
    def __init__(self, name: str) -> None:
        self._name, self._steps = name, 0
        self._began = self._saved = self._reported = time.monotonic()

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        torch.manual_seed(args.seed + state.global_step)  # so that a checkpoint needs no random state

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._steps += 1
        if time.monotonic() - self._saved >= SECONDS_BETWEEN_CHECKPOINTS:
            control.should_save, self._saved = True, time.monotonic()

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        now, left = time.monotonic(), state.max_steps - state.global_step
        if "loss" in logs and (self._steps == 1 or not left or now - self._reported >= SECONDS_BETWEEN_REPORTS):
            self._reported, minutes = now, (now - self._began) / self._steps * left / 60
            figure = "reward" if "reward" in logs else "loss"
            status = f"step {state.global_step} of {state.max_steps}, {figure} {logs[figure]:.3f}"
            log.info("%s: %s%s", self._name, status, f", about {minutes:.0f} min left" if minutes > 1 else "")
