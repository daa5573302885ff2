"""How often each gate accepts a useless edit, and one worth 10 points: python tests/measure_gate.py [TRIALS]

The real trial and gate nodes judge a simulated annotator. It marks two phrases an example, each right half the time,
and redraws a fifth of its answers whenever the rules change.
"""

import random
import sys
from types import SimpleNamespace

from macgraph.learning.excerpts import Excerpts
from macgraph.models.roles import task_for
from macgraph.nodes.learn.gate import gate
from macgraph.nodes.learn.trial import trial
from macgraph.state.example import Example
from macgraph.state.settings import Settings
from macgraph.tasks.protocol import Match

TRAIN = [Example(str(n), "") for n in range(160)]
EDIT = {"action": "add", "rule_id": "r1", "old": "", "new": "Mark dates.", "proposed_by": "creator"}


def one_trial(settings, worth, seed):
    draw = random.Random(seed).random
    old = {example.id: (draw(), draw()) for example in TRAIN}
    new = {name: (draw(), draw()) if draw() < 0.2 else kept for name, kept in old.items()}

    def matches(examples, rules):
        luck, skill = (new, 0.5 + worth / 100) if rules else (old, 0.5)
        hits = {example.id: sum(chance < skill for chance in luck[example.id]) for example in examples}
        return {name: Match({"tp": n, "fp": 2 - n, "fn": 2 - n}, []) for name, n in hits.items()}

    excerpts = Excerpts(TRAIN, task_for(settings), settings)
    session = SimpleNamespace(
        settings=settings,
        task=task_for(settings),
        excerpts=excerpts,
        matches=matches,
        examples=excerpts.named,
        pool_of=list,
        keep_back=lambda for_validation: None,
    )
    state = {"rules": [], "proposal": EDIT, "batch": [example.id for example in TRAIN[:8]], "version": seed}
    state |= {"pool": [], "clusters": [], "errors": [], "tries_left": 1}
    state |= trial(state, session)
    return gate(state, session)["refusal"] is None, state["trial"]["examples"]


def acceptance(kind, worth, trials):
    """The percentage accepted, and the mean number of examples in a trial."""
    results = [one_trial(Settings(gate=kind), worth, seed) for seed in range(trials)]
    return 100 * sum(passed for passed, _ in results) / trials, sum(size for _, size in results) / trials


if __name__ == "__main__":
    for kind in ("strict", "paired"):
        for worth in (0, 10):
            share, size = acceptance(kind, worth, int(sys.argv[1]) if sys.argv[1:] else 200)
            print(f"{kind} gate, edits worth {worth}: {share:.1f}% accepted, on {size:.0f} examples")
