"""The tests that a trial must pass."""

from macgraph.learning.trials import gains, gains_beyond_noise, loses_nothing
from macgraph.rules.kinds import marking_kinds
from macgraph.rules.prose.question import parse_sentence
from macgraph.state.rules import TUNING, Edit, kind_of
from macgraph.state.settings import Settings
from macgraph.state.tries import Trial

# In standard errors. These end a trial early, as does no gain at all after so many examples.
CLEAR_WIN, CLEAR_LOSS = 2.6, -1.3
LIKELY_GAIN = 1.01  # one example alone gives 1
LEAST_GAIN = 0.4  # points, for one more question about every phrase
FUTILITY_EXAMPLES = 32


class StrictGate:
    """Accepts any gain on the batch (Algorithm 1, line 16)."""

    def wants_more(self, trial: Trial, confirmed: bool) -> bool:
        """Whether to try further examples. `confirmed` says that those after the first round show a gain too."""
        return False

    def objection(self, trial: Trial, edit: Edit) -> str | None:
        """Why the edit fails, or None when it passes."""
        if trial["answers_lost"] > 0:
            return "the annotator could not answer with it"
        if trial["after"] <= trial["before"]:
            return "no gain" if trial["after"] == trial["before"] else "scored lower"
        return None


class PairedGate(StrictGate):
    """Requires a gain that noise would not explain. A removal only has to lose nothing."""

    def wants_more(self, trial: Trial, confirmed: bool) -> bool:
        settled = trial["z_score"] <= CLEAR_LOSS or (confirmed and trial["z_score"] >= CLEAR_WIN)
        hopeless = trial["examples"] >= FUTILITY_EXAMPLES and trial["z_score"] < 0
        return not settled and not hopeless and trial["answers_lost"] <= 0

    def objection(self, trial: Trial, edit: Edit) -> str | None:
        if edit["action"] == "remove" and loses_nothing(trial):
            return None
        return super().objection(trial, edit) or (None if gains_beyond_noise(trial) else "may be noise")


class PoolGate(PairedGate):
    """For a trial on the whole pool. A rare kind has a few cases in it at most, and without a rule it leaks."""

    def objection(self, trial: Trial, edit: Edit) -> str | None:
        if edit["action"] == "add" and 0 < trial["after"] - trial["before"] < LEAST_GAIN:
            return "gains too little"
        is_enough = edit["action"] == "add" and gains(trial) and trial["z_score"] >= LIKELY_GAIN
        return None if is_enough and not _is_exception(edit) else super().objection(trial, edit)


class AnyGainGate(PairedGate):
    """For what is tried once, and wanted anyway: a rule for every class, or a threshold that leaks less."""

    def objection(self, trial: Trial, edit: Edit) -> str | None:
        return StrictGate.objection(self, trial, edit)


def _is_exception(edit: Edit) -> bool:
    return bool((question := parse_sentence(edit["new"])) and question.is_exception)


def choose_gate(edit: Edit, settings: Settings, has_whole_pool: bool = False, is_draft: bool = False) -> StrictGate:
    if (is_draft and settings.asks_conditions) or edit["proposed_by"] == TUNING:
        return AnyGainGate()
    if kind := marking_kinds().get(kind_of(edit)):
        # Noise passes a search that tries thousands of rules. A label's own rule is tried once, and the labels want it.
        return StrictGate() if kind.covers_labels and edit["action"] == "add" else PairedGate()
    return StrictGate() if settings.gate != "paired" else PoolGate() if has_whole_pool else PairedGate()
