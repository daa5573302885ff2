from macgraph.nodes.probe.prompts import fill_probe_prompts
from macgraph.probing.folder import ProbeFolder
from macgraph.probing.new_probe import create_probe, plan_probe
from macgraph.probing.session import ProbeSession
from macgraph.probing.targets import connect_probe
from macgraph.state.forms import ProbeForm
from macgraph.state.learn import Update
from macgraph.state.probe import ProbeState
from macgraph.store.run_folder import pick_unused_folder


def start_probe(form: ProbeForm) -> Update:
    """Studio's first node. It makes a folder like any other probe's."""
    plan = fill_probe_prompts(plan_probe(form.filled("data", "out"), form.data or None))
    folder = ProbeFolder(form.out or pick_unused_folder("probe"))
    folder.check_unused()
    create_probe(folder, plan, connect_probe(plan.settings, folder, {}), {})
    return {"run": str(folder.path.resolve())}


def prepare(state: ProbeState, session: ProbeSession) -> Update:
    """Start from the journal's last step, which is how a probe that began in Studio is taken over."""
    return session.last_state() | {"plan": session.settings.model_dump(include={"expand", "epochs", "review"})}
