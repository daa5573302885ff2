from macgraph.learning.new_run import unused_folder
from macgraph.nodes.probe.prompts import with_probe_prompts
from macgraph.probing.folder import ProbeFolder
from macgraph.probing.new_probe import create_probe, plan_probe
from macgraph.probing.session import ProbeSession, probe_backends
from macgraph.state.errors import InputError
from macgraph.state.forms import ProbeForm
from macgraph.state.learn import Update
from macgraph.state.probe import FORMAT, ProbeState
from macgraph.store.files import check_format


def start_probe(form: ProbeForm) -> Update:
    """Studio's first node. It makes a folder like any other probe's."""
    plan = with_probe_prompts(plan_probe(form.filled("data", "out"), form.data or None))
    folder = ProbeFolder(form.out or unused_folder("probe"))
    folder.check_unused()
    create_probe(folder, plan, probe_backends(plan.settings, folder, {}), {})
    return {"run": str(folder.path.resolve())}


def prepare(state: ProbeState, session: ProbeSession) -> Update:
    """Start from the journal's last step, which is how a probe that began in Studio is taken over."""
    stored = session.folder.journal.state_after()
    if stored is None:
        raise InputError(f"{session.folder.path} has lost its journal; start a new probe.")
    check_format(stored["format"], FORMAT, session.folder.path)
    plan = session.settings.model_dump(include={"expand", "epochs", "review"})
    return {**stored, "plan": plan, "run": str(session.folder.path.resolve())}
