"""Before the first batch: the starting state, and the search for rules that need no model."""

from typing import cast

from macgraph.learning import demo
from macgraph.learning.fork import forget_scores
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.new_run import create_run, dump_state_settings, plan_run
from macgraph.learning.search import search_for_edit
from macgraph.models.roles import connect_roles
from macgraph.nodes.learn.prompts import fill_plan_prompts
from macgraph.state.checking import validate_input
from macgraph.state.endpoints import ROLES
from macgraph.state.forms import LearnForm
from macgraph.state.learn import LearnState, Update
from macgraph.state.settings import Settings
from macgraph.store.run_folder import RunFolder, pick_unused_folder


def start(form: LearnForm) -> Update:
    """Make a run folder like any other, so that `history`, `diff` and `fork` work on it."""
    given = form.filled("data", "val", "test", "start_from", "out")
    settings = validate_input(Settings, given if form.data else demo.SETTINGS | given)
    val, test = (None, None) if form.data else (demo.VAL, demo.TEST)
    plan = plan_run(settings, form.data or demo.TRAIN, form.val or val, form.test or test, form.start_from or None)
    plan = fill_plan_prompts(plan)
    folder = RunFolder(form.out or pick_unused_folder("studio"))
    folder.check_unused()
    create_run(folder, plan, connect_roles(plan.settings, ROLES, {})["annotator"].model)
    return {"run": str(folder.path.resolve())}


def prepare(state: LearnState, session: LearnSession) -> Update:
    """Start from the journal's last step. Scores from another version of the user's code no longer count."""
    stored, settings = cast(LearnState, session.last_state()), dump_state_settings(session.settings)
    if code := state.get("settings", {}).get("code"):  # the identities of the user's program and metrics
        settings["code"] = code
    if settings.get("code") != stored["settings"].get("code"):
        forget_scores(stored)
        stored["failures"], stored["clusters"] = {}, []
    return {**stored, "settings": settings, "batches": session.batches}


def induce(state: LearnState, session: LearnSession) -> Update:
    """Propose an edit to the rules that need no model, from a search of the training data."""
    edit = search_for_edit(state, session)
    return {"proposal": edit} if edit else {"inducing": False}
