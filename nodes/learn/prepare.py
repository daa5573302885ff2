from typing import cast

from macgraph.learning.fork import forget_scores
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.new_run import dump_state_settings
from macgraph.state.learn import LearnState, Update


def prepare(state: LearnState, session: LearnSession) -> Update:
    """Start from the journal's last step. Scores from another version of the user's code no longer count."""
    stored, settings = cast(LearnState, session.last_state()), dump_state_settings(session.settings)
    if code := state.get("settings", {}).get("code"):  # the identities of the user's program and metrics
        settings["code"] = code
    if settings.get("code") != stored["settings"].get("code"):
        forget_scores(stored)
        stored["failures"], stored["clusters"] = {}, []
    return {**stored, "settings": settings, "batches": session.batches}
