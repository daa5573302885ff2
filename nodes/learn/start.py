"""Studio's first node of learning, which turns a form into a run."""

from macgraph.learning import demo
from macgraph.learning.new_run import create_run, plan_run
from macgraph.models.roles import connect_roles
from macgraph.nodes.learn.prompts import fill_plan_prompts
from macgraph.state.checking import validate_input
from macgraph.state.endpoints import ROLES
from macgraph.state.forms import LearnForm
from macgraph.state.learn import Update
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
