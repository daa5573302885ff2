"""mac-prompt, the MAC authors' package. It speaks only HTTP and has no budget, so a relay stands before the harness."""

import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from macgraph.evals.local_server import serve_locally
from macgraph.evals.peers.harness import BATCH, Harness, Program
from macgraph.models.limits import BudgetExceededError
from macgraph.models.replies import object_schema
from macgraph.state.errors import MacgraphError, ModelError
from macgraph.state.example import Json

ANNOTATOR, AGENTS, ADAPTER = "annotator", "agents", "adapter"  # the names of its models
EPOCHS = 3
ERRORS_WITH_TOOLS = 4  # each quotes its functions, and the usual 8 overflow the embedded model's context
KEEP_ALIVE = False  # on a connection that stays open, it sends requests twice

_TASK_PROMPT = "{{CONSTITUTION_BLOCK}}\nUser: {{TEXT_CONTENT}}"  # the relay puts the two into the common prompt
_RULE = re.compile(r"^\d+\. (.*)", re.MULTILINE)
_TIME = re.compile(r"^# created: .*\n", re.MULTILINE)  # in its prompts; a resumed run would find no reply on record
_TEXT = {"type": "string"}
_ACTION = {"type": "string", "enum": ["add", "edit", "remove"]}
_DECISION = object_schema(reasoning=_TEXT, action=_ACTION, rule_index={"type": "integer"})


def optimise(harness: Harness) -> Program:
    """Run mac-prompt through the relay. Given a description, it first rewrites its agents' prompts for the task."""
    described = harness.task.wording["instruction"]
    with serve_locally(Relay(harness).answer, KEEP_ALIVE) as url:
        result = run_mac_prompt(harness, url, EPOCHS, adapt_model=ADAPTER, task_description=described)
        return _to_program(result["rules"])


def run_mac_prompt(harness: Harness, url: str, epochs: int, **others: str) -> dict[str, Json]:
    """Run mac-prompt in its own process. Returns its rules, and the seconds that it took to learn them."""
    settings = {
        **{"model": ANNOTATOR, "mac_model": AGENTS, "base_url": url, "mac_base_url": url, "adapt_base_url": url},
        **{"task_prompt": _TASK_PROMPT, "output_key": harness.answer_key, "rule_type": "annotation rules"},
        **{"num_epochs": epochs, "batch_size": BATCH, "random_seed": harness.seed},
        **{"algorithm": {"num_batches": max(1, len(harness.train) // BATCH)}, **others},
    }
    if harness.answer_key == "calls" and harness.has_little_room:
        settings["error_context"] = {"max_error_examples": ERRORS_WITH_TOOLS}
    train, val = (
        [(harness.shown(example), _as_texts(harness.right_answer(example))) for example in examples]
        for examples in (harness.train, harness.val)
    )
    # Some of its calls ignore base_url, so the client's default is the same address, and it gets no real key.
    kept = {name: value for name, value in os.environ.items() if not name.upper().endswith(("_PROXY", "_KEY"))}
    environment = kept | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none", "PYTHONHASHSEED": "0"}
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "result.json")
        job = {"settings": settings, "train": train, "val": val, "result": str(result)}
        ended = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("mac_prompt_process.py")],
            input=json.dumps(job | {"partial_credit": harness.answer_key == "phrases"}),
            capture_output=True,
            text=True,
            cwd=scratch,
            env=environment,
        )
        if ended.returncode:
            raise MacgraphError(f"mac-prompt failed: {' '.join(ended.stderr.split())[-300:]}")
        return dict(json.loads(result.read_text(encoding="utf-8")))


class Relay:
    """Answers mac-prompt's requests. Near the end of the budget only validation is, so its last rules can win."""

    def __init__(self, harness: Harness) -> None:
        self._harness = harness
        self._held_out = {harness.shown(example).strip(): example for example in harness.val}
        self._examples = {harness.shown(example).strip(): example for example in harness.train} | self._held_out
        self._closing = False

    def answer(self, body: Json) -> str:
        messages = [(turn["role"], _TIME.sub("", turn["content"])) for turn in body["messages"] if turn["content"]]
        with suppress(BudgetExceededError, ModelError):  # the harness keeps a failure, and raises it at the end
            if body["model"] == ANNOTATOR:
                return self._annotate("\n".join(content for _, content in messages[:-1]), messages[-1][1].strip())
            if body["model"] == ADAPTER:
                return self._harness.write(messages)
            if self._can_afford(1 + BATCH):
                decides = any('"action"' in content for _, content in messages)
                schema = _DECISION if decides else object_schema(rule_text=_TEXT)
                return self._harness.write(messages, schema, body.get("temperature", 1.0))
        return "{}"

    def _annotate(self, rules: str, text: str) -> str:
        harness, example = self._harness, self._examples[text]
        if text not in self._held_out and not self._can_afford(1):
            return "{}"
        [tried] = harness.attempts(_to_program(_RULE.findall(rules)), [example])
        # Its metric compares texts, and a call can be right in several ways.
        reply = harness.reply_of(_as_texts(harness.right_answer(example) if tried.score == 1 else tried.answer))
        # It reads a reply only up to the first closing brace, even one inside a string.
        return reply[:-1].replace("}", r"\u007d") + "}"

    def _can_afford(self, calls: int) -> bool:
        self._closing = self._closing or self._harness.meter.calls_left() < calls + len(self._harness.val)
        return not self._closing


def _to_program(rules: list[str]) -> Program:
    """The rules as one numbered instruction. The harness numbers the first."""
    return Program("\n".join(f"{number}. {rule}" for number, rule in enumerate(rules, 1)).removeprefix("1. "))


def _as_texts(answer: list[Json]) -> list[str]:
    return [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in answer]
