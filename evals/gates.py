"""How often each gate accepts a useless edit, and one worth 10 points.

The real trial and gate judge a simulated annotator. It marks two phrases an example, each right half the time,
and redraws a fifth of its answers whenever the rules change.
"""

import random
from types import SimpleNamespace
from typing import Any

from macgraph.learning.excerpts import Excerpts
from macgraph.learning.gates import choose_gate
from macgraph.nodes.learn.gate import try_edit
from macgraph.state.example import Example, Json
from macgraph.state.rules import Rule
from macgraph.state.settings import Settings
from macgraph.tasks.protocol import Match
from macgraph.tasks.registry import build_task
from macgraph.tasks.scoring import Matches

TRIALS = 200
TRAIN = [Example(str(n), "") for n in range(160)]
EDIT = {"action": "add", "rule_id": "r1", "old": "", "new": "Mark dates.", "proposed_by": "creator"}


def bench_gates() -> dict[str, Json]:
    rows = {}
    for name, worth in ((name, worth) for name in ("strict", "paired") for worth in (0, 10)):
        results = [_try_edit(Settings.model_validate({"gate": name}), worth, seed) for seed in range(TRIALS)]
        accepted, examples = map(sum, zip(*results, strict=True))
        rows[f"{name}, worth {worth}"] = {"score": 100 * accepted / TRIALS, "examples": examples / TRIALS}
    return {"metric": "Accepted, %", "rows": rows}


def _try_edit(settings: Settings, worth: int, seed: int) -> tuple[bool, int]:
    """Whether the edit passed, and on how many examples."""
    draw = random.Random(seed).random
    old = {example.id: (draw(), draw()) for example in TRAIN}
    new = {name: (draw(), draw()) if draw() < 0.2 else kept for name, kept in old.items()}

    def matches(examples: list[Example], rules: list[Rule]) -> Matches:
        draws, accuracy = (new, 0.5 + worth / 100) if rules else (old, 0.5)
        hits = {example.id: sum(chance < accuracy for chance in draws[example.id]) for example in examples}
        return {name: Match({"tp": n, "fp": 2 - n, "fn": 2 - n}, []) for name, n in hits.items()}

    excerpts = Excerpts(TRAIN, task := build_task(settings), settings)
    session: Any = SimpleNamespace(
        settings=settings, trial_scorer=task, excerpts=excerpts, matches=matches, pool_of=list
    )
    session.examples, session.tries_whole_pool = excerpts.named, False
    state: Any = {
        "rules": [],
        "proposal": EDIT,
        "batch": [{"id": example.id} for example in TRAIN[:8]],
        "version": seed,
    }
    state |= {"pool": [], "clusters": [], "phase": "batches", "tries_left": 1}
    trial = try_edit(state, session)["trial"]
    return choose_gate(state["proposal"], settings).objection(trial, state["proposal"]) is None, trial["examples"]
