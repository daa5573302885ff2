"""Continue whatever a folder holds: a run or a probe."""

from macgraph._learning import carry_on
from macgraph._probing import continue_probe
from macgraph.cli.watching import watching
from macgraph.cli.watching_probes import print_probe, watching_probe
from macgraph.models.tracing import Trace
from macgraph.probing.folder import ProbeFolder
from macgraph.state.example import Json
from macgraph.store.run_folder import RunFolder


def continue_run(
    folder: RunFolder, trace: Trace, checkpointer: str | None, changes: Json, answer: Json = None, by: str = ""
) -> None:
    if not folder.is_probe():
        with watching(folder, trace, checkpointer, by) as attendance:
            carry_on(folder, attendance, {}, changes, answer)
        return
    probe = ProbeFolder(folder.path)
    with watching_probe(probe, trace, checkpointer, by) as attendance:
        continue_probe(probe, attendance, {}, changes, answer)
    print_probe(probe)
