"""The session of a probe: its traces, its target and its autorater."""

from collections.abc import Sequence
from functools import cached_property

from macgraph.learning.budget import ran_out_of_budget
from macgraph.learning.session import Backends, ListeningGateway, Progress, Session, State
from macgraph.models.objects import Objects
from macgraph.probing.folder import ProbeFolder, ProbeManifest
from macgraph.probing.settings import ProbeSettings
from macgraph.probing.splits import TraceSplits, split_traces
from macgraph.probing.targets import build_rater, connect_probe
from macgraph.probing.traces import EditTrace
from macgraph.rules.private_values import PrivateValues
from macgraph.state.errors import InputError, MacgraphError
from macgraph.state.example import Example, Json
from macgraph.state.probe import ProbeState
from macgraph.state.run import Update


class ProbeSession(Session):
    folder_type, round_key = ProbeFolder, "epoch"
    folder: ProbeFolder
    manifest: ProbeManifest
    settings: ProbeSettings

    def __init__(
        self, folder: ProbeFolder, manifest: ProbeManifest, gateway: ListeningGateway, objects: Objects
    ) -> None:
        super().__init__(folder, manifest, gateway, objects)
        self.rater = build_rater(manifest.settings, folder, gateway, objects)

    @staticmethod
    def read_manifest(folder: ProbeFolder) -> ProbeManifest:
        return folder.probe_manifest()

    @staticmethod
    def connect(folder: ProbeFolder, manifest: ProbeManifest, objects: Objects, backends: Backends | None) -> Backends:
        backends = backends or connect_probe(manifest.settings, folder, objects, manifest)
        for then, now in ((manifest.target, backends["target"]), (manifest.agents, backends["generator"])):
            if then != now.model.name:
                raise InputError(f"{folder.path} began with {then}, not {now.model.name}; start another probe.")
        return backends

    @staticmethod
    def check_summary(folder: ProbeFolder, summary: dict[str, Json]) -> None:
        if summary["status"] != "failed":
            return
        message = f"There is no constitution: {summary['stopped_early']}; {folder.traces_file} shows what was tried."
        if causes := {**summary["starts"]["commonest_causes"], **summary["explored"]["commonest_causes"]}:
            message += f" Invalid most often, {max(causes.values())} times: {max(causes, key=causes.__getitem__)}."
        raise MacgraphError(message + " `macgraph resume` with a larger budget goes on." * ran_out_of_budget(summary))

    def can_resume(self, checkpointed: State) -> bool:
        return not checkpointed["summary"]  # a finished one goes on with a larger budget

    def progress(self) -> Progress:
        manifest, target = self.manifest, "a tagger" if self.settings.tagger else self.manifest.target
        sizes = f"{len(manifest.explored)} prompts to explore and {len(manifest.unseen)} to steer"
        return Progress(f"Probing {target} with {sizes}.", "accuracy", 0, self.gateway.budget.spent)

    def record(self, state: ProbeState, update: Update, verdict: str, **details: Json) -> Update:
        return self.record_step(state, update, kind="probe", verdict=verdict, **details)

    def with_starts(self, traces: Sequence[EditTrace]) -> list[tuple[EditTrace, EditTrace]]:
        return list(zip(traces, self.folder.traces([trace.start for trace in traces]), strict=True))

    @cached_property
    def splits(self) -> TraceSplits:
        """The explored traces, split for learning. It is cached, so use it only once exploring is over."""
        return split_traces(self.folder.traces_of("explore"), self.settings.seed)

    @cached_property
    def private_values(self) -> PrivateValues:
        starts = [start for start in self.folder.traces_of("start") if start.spans]
        examples = [Example(start.id, start.prompt, tuple(start.spans), start.document) for start in starts]
        return PrivateValues(examples, everyday=" ".join(self.settings.prompts.values()))
