"""How long `redact` takes on a prompt of 1 KB, and whether the service keeps 32 clients apart for a minute."""

import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median, quantiles

import httpx

from macgraph import Constitution, Vault, learn, load
from macgraph.evals.data_sets import load_suite_set
from macgraph.state.errors import MacgraphError
from macgraph.state.example import Json

PROMPT_CHARS, CLIENTS, SERVICE_SECONDS = 1024, 32, 60


def bench_round_trip(data: Path) -> dict[str, Json]:
    train, val, test = load_suite_set(data, "tab").splits.values()
    texts = [record["text"] for record in test]
    prompts = [t[at : at + PROMPT_CHARS] for t in texts for at in range(0, len(t) - PROMPT_CHARS, PROMPT_CHARS)]
    rows = {
        "built-in patterns": _time_redaction(load("builtin:identifiers"), prompts),
        "learned patterns": _time_redaction(learn(train, val=val, no_model=True), prompts),
        "concepts": _time_redaction(learn(train, val=val, kinds="pattern,concept", quick=True), prompts),
        "service": _load_service(),
    }
    return {"metric": "Median ms", "rows": rows}


def _time_redaction(rules: Constitution, prompts: list[str]) -> dict[str, Json]:
    """Each prompt is new to the rules, and has a vault."""
    rules.redact(prompts[0])
    seconds = []
    for prompt in prompts[1:]:
        began = time.perf_counter()
        rules.redact(prompt, vault=Vault())
        seconds.append(time.perf_counter() - began)
    return _summarise(seconds)


def _load_service() -> dict[str, Json]:
    command = [sys.executable, "-m", "macgraph", "serve", "builtin:identifiers", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = (re.search(r"http://[\d.:]+", line) for line in process.stderr or ())
            if not (address := next(filter(None, said), None)):
                raise MacgraphError("`macgraph serve` did not start.")
            converse = partial(_converse, address[0], time.monotonic() + SERVICE_SECONDS)
            with ThreadPoolExecutor(CLIENTS) as clients:
                turns = [turn for own in clients.map(converse, range(CLIENTS)) for turn in own]
        finally:
            process.terminate()
    return _summarise([seconds for seconds, _ in turns]) | {"wrong": sum(not is_right for _, is_right in turns)}


def _converse(address: str, until: float, client: int) -> list[tuple[float, bool]]:
    """Each round trip's seconds, and whether both of its answers were right. All clients have the same stand-ins."""
    turns = []
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as service:
        vault = service.post("/vaults").json()
        for turn in count(1):
            if (began := time.monotonic()) > until:
                break
            value = f"guest{client}.{turn}@example.org"
            sent = service.post("/redact", json=vault | {"text": f"Write to {value}."}).json().get("text")
            back = service.post("/restore", json=vault | {"text": f"Sent to [EMAIL_{turn}]"}).json().get("text")
            turns.append((time.monotonic() - began, (sent, back) == (f"Write to [EMAIL_{turn}].", f"Sent to {value}")))
    return turns


def _summarise(seconds: list[float]) -> dict[str, Json]:
    slow = quantiles(seconds, n=20)[-1]
    return {"score": round(1000 * median(seconds), 2), "95th_percentile": 1000 * slow, "calls": len(seconds)}
