"""Two lists of rules, set side by side on the same examples."""

import random

from macgraph.state.tries import Mistake, Trial
from macgraph.tasks.protocol import Scorer
from macgraph.tasks.scoring import Matches, compute_z_score, score_pair

CHANGES_KEPT = 8
BEYOND_NOISE = 1.38  # in standard errors; noise alone passes it about one time in twelve


def compare_matches(task: Scorer, old: Matches, new: Matches) -> Trial:
    before, after = score_pair(task, old, new)
    return Trial(
        before=before,
        after=after,
        examples=len(old),
        z_score=compute_z_score(task, old, new),
        answers_lost=len(old) - len(new),
        fixed=find_fixed_errors(old, new),
        broke=find_fixed_errors(new, old),
    )


def loses_nothing(trial: Trial) -> bool:
    return trial["after"] >= trial["before"] and trial["answers_lost"] <= 0


def gains(trial: Trial) -> bool:
    return loses_nothing(trial) and trial["after"] > trial["before"]


def gains_beyond_noise(trial: Trial) -> bool:
    return gains(trial) and trial["z_score"] >= BEYOND_NOISE


def find_fixed_errors(first: Matches, second: Matches) -> list[Mistake]:
    """A sample of the errors in the first that the second does not make. Wrong in another way is still wrong."""
    kept = {(name, error["phrase"]) for name, found in second.items() for error in found.errors}
    errors = (error for name, found in first.items() if name in second for error in found.errors)
    return sample_errors([e for e in errors if (e["example"], e["phrase"]) not in kept], CHANGES_KEPT, "")


def sample_errors(errors: list[Mistake], most: int, seed: str) -> list[Mistake]:
    """Sample up to `most` errors of each kind, with distinct phrases."""
    by_kind: dict[str, dict[str, Mistake]] = {}
    for error in random.Random(seed).sample(errors, len(errors)):
        by_kind.setdefault(error["kind"], {}).setdefault(error["phrase"], error)
    return [error for distinct in by_kind.values() for error in list(distinct.values())[:most]]
