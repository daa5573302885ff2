"""Real models, downloaded from huggingface.co on first use."""

import subprocess
import sys
from dataclasses import replace

import httpx
import pytest
from samples import letters, wait_for

import macgraph
from macgraph.engine.annotating import span_annotator
from macgraph.models import loop
from macgraph.models.backends import EmbeddedBackend
from macgraph.models.embedded.prefixes import find_shared_prefix
from macgraph.models.embedded.server import SLOTS, STOCK_ENGINE, EmbeddedServer, server_for
from macgraph.models.embedded.weights import resolve_gguf
from macgraph.models.request import Request, to_openai_messages

pytestmark = pytest.mark.real_models

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_converted_model_knows_a_fact_and_only_its_owner_can_ask():
    server = server_for(resolve_gguf(SMALLEST))
    question = [{"role": "user", "content": "What is the capital of France?"}]
    body = {"messages": question, "temperature": 0, "max_tokens": 16}
    with httpx.Client(base_url=server.base_url, timeout=300, trust_env=False) as client:
        assert client.post("/chat/completions", json=body).status_code == 401
        reply = client.post("/chat/completions", json=body, headers={"Authorization": f"Bearer {server.key}"})
    assert "Paris" in reply.json()["choices"][0]["message"]["content"]


def test_a_model_that_thinks_by_default_is_told_not_to(tmp_path):
    template = (
        "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{{ turn.content }}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n"
        "{% if enable_thinking is defined and not enable_thinking %}<think></think>{% endif %}{% endif %}"
    )
    copy = [sys.executable, "-m", "gguf.scripts.gguf_new_metadata", resolve_gguf(SMALLEST), "thinker.gguf"]
    subprocess.run([*copy, "--chat-template", template], check=True, capture_output=True)
    server = EmbeddedServer(tmp_path / "thinker.gguf", tuned=False)
    rendered = httpx.post(
        server.base_url.removesuffix("/v1") + "/apply-template",
        json={"messages": [{"role": "user", "content": "Hello."}]},
        headers={"Authorization": f"Bearer {server.key}"},
        timeout=300,
        trust_env=False,
    )
    server.stop()
    assert rendered.json()["prompt"].endswith("<think></think>")


def test_a_run_on_the_embedded_model_gets_replies_that_fit_the_schemas(run):
    constitution = macgraph.learn(
        letters(2),
        val=letters(1, 500),
        out=run.path,
        model=SMALLEST,
        epochs=1,
        tries=1,
        patterns=False,
        questions=False,
    )
    assert constitution.summary["usage"]["by_role"]["decision"]["calls"] == 1
    assert constitution.summary["validation"]["after"]["examples"] == 1
    assert "unusable" not in constitution.summary["verdicts"]


@pytest.fixture
def send():
    backend = EmbeddedBackend(SMALLEST, resolve_gguf(SMALLEST))
    backend.start()
    yield lambda request: loop.run(backend.send(request, seed=0))
    loop.run(backend.close())


def test_a_reply_that_is_watched_has_the_same_text_and_cost_until_it_is_ended(send):
    plain = Request("annotator", [("user", "Tell a long story about a café.")], None, 24)
    send(plain)  # so that the rest read the prompt from the cache, and round alike
    whole = send(plain)
    assert send(replace(plain, early_end=lambda _: None)) == whole
    ended = send(replace(plain, early_end=lambda so_far: so_far if len(so_far) > 10 else None))
    assert whole.text.startswith(ended.text)
    assert (ended.finish, ended.prompt_tokens) == ("stop", whole.prompt_tokens)
    assert 0 < ended.reply_tokens < whole.reply_tokens


def test_a_watched_prompt_can_be_too_long(send):
    request = Request("annotator", [("user", "word " * 6000)], None, 8, early_end=lambda _: None)
    assert send(request).finish == "too_long"


@pytest.mark.parametrize(("stock", "is_ended"), [("", True), ("1", False)])
def test_the_task_ends_a_list_unless_the_engine_is_stock(monkeypatch, stock, is_ended):
    monkeypatch.setenv(STOCK_ENGINE, stock)
    monkeypatch.setattr(span_annotator, "build_early_end", lambda _: lambda _: '{"phrases": ["2001 Zebulon"]}')
    with macgraph.load(["Mark dates."], model=SMALLEST) as constitution:
        found = constitution.invoke("On 3 May 2001 Zebulon left.")
    assert ([span["text"] for span in found] == ["2001 Zebulon"]) == is_ended


def test_the_server_stops_when_its_parent_is_killed():
    program = (
        "import os, sys, pathlib; from macgraph.models.embedded.server import server_for;"
        "print(server_for(pathlib.Path(sys.argv[1])).base_url, flush=True); os.kill(os.getpid(), 9)"
    )
    url = subprocess.run([sys.executable, "-c", program, resolve_gguf(SMALLEST)], capture_output=True, text=True).stdout
    assert url.startswith("http://127.0.0.1:")

    def is_gone():
        try:
            httpx.get(url.strip() + "/models", trust_env=False)
        except httpx.TransportError:
            return True
        return False

    wait_for(is_gone)


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "model.gguf").write_text("not a model")
    with pytest.raises(macgraph.InputError, match="not a GGUF file"):
        macgraph.load(["Mark dates."], model="model.gguf").invoke("Hello.")


def test_the_embedded_server_gives_the_probability_of_yes():
    rules = macgraph.load([{"text": "Mark any date.", "question": "figures >= 0.001"}], model=SMALLEST)
    [span] = rules.invoke("We met Oda on 3 May 2031.")
    assert span["text"] == "3 May 2031"
    assert 0 < span["confidence"] < 1


def test_a_start_that_prompts_share_is_read_once_and_copied_to_every_slot():
    server = EmbeddedServer(resolve_gguf(SMALLEST), tuned=True)
    start = ("system", "".join(f"Rule {number}: be brief.\n" for number in range(60)))
    prompts = [[start, ("user", f"Say {slot}.")] for slot in range(SLOTS)]
    try:
        server.prefixes.share(find_shared_prefix(prompts), 300)
        with httpx.Client(headers={"Authorization": f"Bearer {server.key}"}, timeout=300, trust_env=False) as client:
            bodies = [{"messages": to_openai_messages(p), "max_tokens": 1, "id_slot": n} for n, p in enumerate(prompts)]
            timings = [client.post(f"{server.base_url}/chat/completions", json=b).json()["timings"] for b in bodies]
    finally:
        server.stop()
    assert all(each["cache_n"] > 400 > 20 > each["prompt_n"] for each in timings)
