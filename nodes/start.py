"""Studio's first nodes, which turn a form into what the rest of a graph needs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from macgraph.nodes.prompts import prompt_for, with_prompts_written
from macgraph.readers.rules import examples_of_run, read_constitution
from macgraph.runtime import demo
from macgraph.runtime.applier import Applier, build_applier, use_of
from macgraph.runtime.new_run import create_run, plan_run, unused_folder
from macgraph.runtime.parts import backends_for, task_for
from macgraph.state.forms import ApplyForm, LearnForm
from macgraph.state.learn import Update
from macgraph.state.settings import ROLES, ApplySettings, Settings, checked
from macgraph.store.calls import CallRecord
from macgraph.store.run_folder import RunFolder


def start(form: LearnForm) -> Update:
    """Make a run folder like any other, so that `history`, `diff` and `fork` work on it."""
    given = form.filled("data", "val", "test", "start_from", "out")
    settings = checked(Settings, given if form.data else demo.SETTINGS | given)
    val, test = (None, None) if form.data else (demo.VAL, demo.TEST)
    plan = plan_run(settings, form.data or demo.TRAIN, form.val or val, form.test or test, form.start_from or None)
    plan = with_prompts_written(plan)
    folder = RunFolder(form.out or unused_folder("studio"))
    folder.check_unused()
    create_run(folder, plan, backends_for(plan.settings, ROLES, {})["annotator"].model)
    return {"run": str(folder.path.resolve())}


@contextmanager
def applier_for(form: ApplyForm) -> Iterator[Applier]:
    stored = read_constitution(form.constitution)
    settings = checked(ApplySettings, form.filled("constitution", "text", "examples"))
    examples = form.examples or examples_of_run(form.constitution, stored)
    template = prompt_for("annotator", task_for(stored), stored.prompt)
    use = use_of(stored, settings, examples)
    applier = build_applier(stored, template, settings, {}, use, lambda: CallRecord(None))
    with closing(applier.gateway):
        yield applier
