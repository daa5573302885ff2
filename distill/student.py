"""The model that is trained, with a fresh LoRA adapter as in the MAC paper, and the files that it leaves."""

import shutil
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from macgraph.distill.loss_curve import write_curve
from macgraph.models.embedded.convert_adapter import convert_adapter
from macgraph.state.distillation import Training
from macgraph.state.errors import InputError
from macgraph.store.adapter_folder import GGUF_WEIGHTS, PEFT_WEIGHTS, partial_path

RANK, ALPHA, DROPOUT = 64, 128, 0.05
PROJECTIONS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]
BATCH = 8


class Student:
    def __init__(self, settings: Training, target: Path) -> None:
        self._settings, self._target = settings, target
        self._work = partial_path(target)
        self._bf16 = _has_fast_bf16()
        torch.manual_seed(settings.seed)
        lora = LoraConfig(
            task_type="CAUSAL_LM", r=RANK, lora_alpha=ALPHA, lora_dropout=DROPOUT, target_modules=PROJECTIONS
        )
        try:
            self.tokenizer: Any = AutoTokenizer.from_pretrained(settings.student, trust_remote_code=False)
            self.tokenizer.get_chat_template()
            base = AutoModelForCausalLM.from_pretrained(
                settings.student,
                dtype=torch.bfloat16 if self._bf16 else torch.float32,
                attn_implementation="sdpa",  # it takes the mask of a packed batch
                use_safetensors=True,
                trust_remote_code=False,
            )
            self.model: Any = get_peft_model(base, lora)
        except (OSError, ValueError) as error:
            cause = str(error).strip().split("\n")[0].split(". ")[0]
            raise InputError(
                f"{settings.student} cannot be the student ({cause}); name a chat model in safetensors, as a hub "
                "repository or a folder."
            ) from None

    def arguments(self) -> dict[str, Any]:
        """The trainer arguments that every kind of training shares."""
        on_gpu = torch.accelerator.is_available()
        return {
            "output_dir": str(self._work),
            "seed": self._settings.seed,
            "num_train_epochs": self._settings.epochs,
            "learning_rate": self._settings.learning_rate,
            "lr_scheduler_type": "cosine",
            "warmup_steps": 0.1,
            "use_cpu": not on_gpu,
            "bf16": self._bf16,
            "activation_checkpointing": on_gpu,  # a GPU is short of memory, and a CPU of time
            "dataloader_pin_memory": False,
            "logging_steps": 1,
            "save_strategy": "no",
            "report_to": "none",
            "disable_tqdm": True,
        }

    def save(self, steps: list[dict[str, Any]]) -> None:
        """Write the adapter and its loss curve. The target folder appears whole, or not at all."""
        scratch = self._work / "finished"
        self.model.save_pretrained(scratch, save_embedding_layers=False)
        (scratch / "README.md").unlink(missing_ok=True)  # an empty model card
        if self.model.config.model_type == "llama":
            convert_adapter(scratch / PEFT_WEIGHTS, scratch / GGUF_WEIGHTS, ALPHA, self.model.config.to_dict())
        write_curve(scratch, steps)
        scratch.rename(self._target)
        shutil.rmtree(self._work)


def _has_fast_bf16() -> bool:
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return not torch.accelerator.is_available() and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
