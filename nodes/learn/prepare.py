from macgraph.learning.fork import forget_scores
from macgraph.learning.learn_session import Session
from macgraph.learning.new_run import state_settings
from macgraph.state.errors import InputError
from macgraph.state.learn import FORMAT, LearnState, Update
from macgraph.store.files import check_format


def prepare(state: LearnState, session: Session) -> Update:
    """Start from the journal's last step: the starting rules of a new run, or the point where a fork branches."""
    stored = session.folder.journal.state_after()
    if stored is None:
        raise InputError(f"{session.folder.path} has lost its journal; start a new run.")
    check_format(stored["format"], FORMAT, session.folder.path)
    settings = state_settings(session.settings)
    if code := state.get("settings", {}).get("code"):  # the identities of the user's program and metrics
        settings["code"] = code
    if settings.get("code") != stored["settings"].get("code"):
        forget_scores(stored)
        stored["failures"], stored["clusters"] = {}, []
    here = str(session.folder.path.resolve())
    return {**stored, "run": here, "settings": settings, "batches": session.batches}
