"""Real steps on SmolLM2-135M, downloaded from huggingface.co on first use."""

import json

import httpx
import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file
from samples import letters, read_json
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM

import macgraph
from macgraph.distill import resumable
from macgraph.distill.baselines import train_baseline
from macgraph.distill.chats import build_chat
from macgraph.distill.loss_curve import read_losses
from macgraph.distill.packing import pack_chats, tokenise_chat
from macgraph.distill.sft import train_sft
from macgraph.labels.dataset import read_dataset
from macgraph.models.adapted import connect_adapted
from macgraph.models.embedded.convert_adapter import convert_adapter
from macgraph.models.embedded.server import server_for
from macgraph.models.embedded.weights import resolve_gguf
from macgraph.models.gateway import Gateway
from macgraph.models.request import Request, to_openai_messages
from macgraph.state.distillation import Adapters, Training
from macgraph.state.endpoints import Endpoint
from macgraph.state.settings import ModelSettings
from macgraph.store.adapter_folder import AdapterFolder
from macgraph.store.calls import CallRecord

pytestmark = pytest.mark.real_models

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
BRIEF = "Rules:\n$rules\nText: $text"


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(SMALLEST)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, tokenizer):
    """Random weights, for what needs no knowledge."""
    folder = tmp_path_factory.mktemp("tiny")
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    torch.manual_seed(0)
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.3, **sizes)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def sums(count):
    shown = [("user", "1 + 1?"), ("assistant", "two")]
    return [build_chat([*shown, ("user", f"{n * 7} + 1?")], str(n * 7 + 1)) for n in range(count)]


def test_a_packed_batch_has_the_loss_of_separate_rows_and_only_on_the_replies(tiny, tokenizer):
    model = AutoModelForCausalLM.from_pretrained(tiny)
    chats = [*sums(3), sums(1)[0]]
    rows = [tokenise_chat(chat, tokenizer) for chat in chats]
    learned = [[token for token in row["labels"] if token >= 0] for row in rows]
    assert [tokenizer.decode(tokens).strip() for tokens in learned] == [f"{c[-1]['content']}<|im_end|>" for c in chats]
    apart = [model(**{name: torch.tensor([values]) for name, values in row.items()}).loss.item() for row in rows]
    expected = sum(loss * len(tokens) for loss, tokens in zip(apart, learned, strict=True)) / sum(map(len, learned))
    assert model(**pack_chats(rows)).loss.item() == pytest.approx(expected, rel=1e-5)
    assert pack_chats(rows)["input_ids"].numel() < sum(len(row["labels"]) for row in rows) / 2


def test_training_resumes_to_the_same_weights_without_pickle_or_telemetry(tiny, tmp_path, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    for outlet in ("trl.trainer.base_trainer.send_telemetry", "torch.save", "torch.load"):
        monkeypatch.setattr(outlet, lambda *_, **__: pytest.fail("This must not be used."))
    settings, begun = Training(student=tiny, epochs=2), []
    train_sft(sums(24), settings, tmp_path / "whole")

    def begin(self, args, state, control, usual=resumable._Pace.on_step_begin, **_):
        begun.append(state.global_step)
        if len(begun) == 5:
            raise KeyboardInterrupt
        usual(self, args, state, control)

    monkeypatch.setattr(resumable, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(resumable._Pace, "on_step_begin", begin)
    with pytest.raises(KeyboardInterrupt):
        train_sft(sums(24), settings, tmp_path / "stopped")
    train_sft(sums(24), settings, tmp_path / "stopped")
    assert begun == [0, 1, 2, 3, 4, 4, 5]
    assert read_losses(tmp_path / "stopped") == pytest.approx(read_losses(tmp_path / "whole"))
    torch.testing.assert_close(
        *(load_file(tmp_path / name / "adapter_model.safetensors") for name in ("whole", "stopped"))
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["stopped", "whole"]


def test_distilling_lowers_the_loss_and_the_adapter_changes_the_answers(learn_prose, cli, run, tmp_path):
    learn_prose(prompts={"annotator": BRIEF}, rule_examples=False)
    flags = ["--no-top-up", "--set", "least_score=100", "--set", "most_traces=4", "--set", "learning_rate=0.001"]
    result = cli("distill", run.path, "--out", "plus", "--student", SMALLEST, "--epochs", 8, "--json", *flags)
    annotator = json.loads(result.out)["roles"]["annotator"]
    assert annotator["last_loss"] < annotator["first_loss"] / 4
    assert "step 8 of 8" in result.err
    config = read_json(tmp_path / "plus/annotator/adapter_config.json")
    assert (config["r"], config["lora_alpha"], config["lora_dropout"], len(config["target_modules"])) == (
        64,
        128,
        0.05,
        7,
    )

    unseen = letters(3, 40)
    with macgraph.load(run.path, model=SMALLEST) as base, macgraph.load(run.path, adapters="plus") as adapted:
        assert adapted.evaluate(unseen)["score"] > max(80, base.evaluate(unseen)["score"])


def test_the_embedded_server_gives_each_role_what_peft_gives(tokenizer, tmp_path):
    folder, messages = AdapterFolder(tmp_path), [("system", "Be brief."), ("user", "Name a colour.")]
    taught = {"annotator": "Seven purple otters.", "creator": "Marble tastes of rain."}
    for role, reply in taught.items():
        train_sft(
            [build_chat(messages, reply)], Training(student=SMALLEST, epochs=10, learning_rate=5e-4), folder.of(role)
        )
    folder.write_adapters(Adapters(student=SMALLEST, task="spans", names={role: role for role in taught}))
    gateway = Gateway(connect_adapted(Endpoint(), folder, [*taught, "editor"]), ModelSettings(), CallRecord(None))
    roles = ["annotator", "editor", "creator", "annotator"]  # in turn, so that no role may use another's cache
    served = [gateway.ask([Request(role, messages, None, 8, sample=n)])[0].text for n, role in enumerate(roles)]

    prompt = tokenizer.apply_chat_template(
        to_openai_messages(messages), add_generation_prompt=True, return_tensors="pt"
    )
    model = PeftModel.from_pretrained(
        AutoModelForCausalLM.from_pretrained(SMALLEST, dtype="float32"), folder.of("creator")
    )
    written = model.generate(**prompt, max_new_tokens=8, do_sample=False)[0, prompt["input_ids"].shape[1] :]
    assert served[2] == tokenizer.decode(written, skip_special_tokens=True) == taught["creator"]
    assert served[0] == served[3] == taught["annotator"]
    assert served[1] not in taught.values()


def test_the_embedded_server_turns_queries_and_keys_as_peft_does(tokenizer, tmp_path):
    """Their rows are in another order in GGUF. A trained adapter leans on them too little to show a mistake."""
    torch.manual_seed(0)
    lora = LoraConfig(r=64, lora_alpha=128, target_modules=["q_proj", "k_proj"], init_lora_weights=False)
    model = get_peft_model(AutoModelForCausalLM.from_pretrained(SMALLEST, dtype="float32"), lora)
    model.save_pretrained(tmp_path, save_embedding_layers=False)
    convert_adapter(tmp_path / "adapter_model.safetensors", tmp_path / "adapter.gguf", 128, model.config.to_dict())
    server, turns = (
        server_for(resolve_gguf(SMALLEST), tmp_path / "adapter.gguf"),
        to_openai_messages([("user", "Name a colour.")]),
    )
    body = {"messages": turns, "max_tokens": 1, "logprobs": True, "top_logprobs": 10}
    with httpx.Client(base_url=server.base_url, timeout=300, trust_env=False) as client:
        reply = client.post("/chat/completions", json=body, headers={"Authorization": f"Bearer {server.key}"}).json()
    served = reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]

    def distance():
        prompt = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt")
        expected = model(**prompt).logits[0, -1].log_softmax(0)
        return sum(abs(expected[token["id"]].item() - token["logprob"]) for token in served)

    with model.disable_adapter():
        from_the_base = distance()
    assert distance() < from_the_base / 4


def test_grpo_is_rewarded_by_the_metric(tmp_path):
    example = {"text": "Ask Mr Roe.", "spans": [{"start": 4, "end": 10}]}
    prompt = '[user]\nText: Ask Mr Poe.\n[assistant]\n{"phrases": ["Mr Poe"]}\n[user]\n$rules\nText: $text'
    with macgraph.load({"format": 1, "rules": [], "prompt": prompt}, model=SMALLEST) as rules:
        annotator, folder = rules.engine.get_annotator(), AdapterFolder(tmp_path / "grpo")
        train_baseline(
            "grpo", read_dataset([example]).examples, "spans", annotator, Training(student=SMALLEST, epochs=2), folder
        )
    rewards = [float(row.split(",")[2]) for row in (folder.of("annotator") / "loss.csv").read_text().split()[1:]]
    assert len(rewards) == 2
    assert 0 < max(rewards) <= 1
    weights = load_file(folder.of("annotator") / "adapter_model.safetensors")
    assert any(tensor.any() for name, tensor in weights.items() if "lora_B" in name)


def test_a_student_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(macgraph.InputError, match="cannot be the student"):
        train_sft(sums(1), Training(student=str(tmp_path)), tmp_path / "annotator")
