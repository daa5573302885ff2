from macgraph.nodes.probe.prompts import with_probe_prompts
from macgraph.probing.folder import ProbeFolder
from macgraph.probing.new_probe import create_probe, plan_probe
from macgraph.probing.session import ProbeSession
from macgraph.probing.targets import probe_backends
from macgraph.state.forms import ProbeForm
from macgraph.state.learn import Update
from macgraph.state.probe import ProbeState
from macgraph.store.run_folder import unused_folder


def start_probe(form: ProbeForm) -> Update:
    """Studio's first node. It makes a folder like any other probe's."""
    plan = with_probe_prompts(plan_probe(form.filled("data", "out"), form.data or None))
    folder = ProbeFolder(form.out or unused_folder("probe"))
    folder.check_unused()
    create_probe(folder, plan, probe_backends(plan.settings, folder, {}), {})
    return {"run": str(folder.path.resolve())}


def prepare(state: ProbeState, session: ProbeSession) -> Update:
    """Start from the journal's last step, which is how a probe that began in Studio is taken over."""
    return session.last_state() | {"plan": session.settings.model_dump(include={"expand", "epochs", "review"})}
