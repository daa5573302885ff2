"""`macgraph distill`: collect, train and compare. Each stage that is done is skipped when the job is run again."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

from macgraph.distill.chats import Chat, build_chat, read_chats, write_chats
from macgraph.distill.collecting import collect_samples, split_traces
from macgraph.distill.comparing import compare_agreement, compare_annotations, compare_edits
from macgraph.distill.loss_curve import read_losses
from macgraph.distill.teachers import resolve_teacher
from macgraph.distill.traces import TeacherCall, TeacherRun
from macgraph.models.adapted import connect_adapted
from macgraph.models.gateway import Gateway
from macgraph.models.request import Backend
from macgraph.models.roles import connect_endpoint
from macgraph.state.checking import validate_input
from macgraph.state.distillation import DEFAULT_STUDENT, FORMAT, Adapters, Collecting, DistillManifest, Training
from macgraph.state.endpoints import ROLES, AnyRole, Endpoint, Role
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.settings import ModelSettings
from macgraph.store.adapter_folder import PEFT_WEIGHTS, AdapterFolder
from macgraph.store.calls import CallRecord
from macgraph.store.files import read_json, write_json
from macgraph.store.run_folder import RunFolder, digest_file

log = logging.getLogger("macgraph")


def select_stages(given: Mapping[str, Json]) -> tuple[Collecting, Training]:
    """Divide the options between the settings for collecting and those for training."""
    collecting = {name: value for name, value in given.items() if name in Collecting.model_fields}
    training = {name: value for name, value in given.items() if name not in collecting or name == "seed"}
    if Path(student := str(training.get("student", DEFAULT_STUDENT))).expanduser().is_dir() and student:
        training["student"] = str(Path(student).expanduser().absolute())  # the adapters may be used from elsewhere
    return validate_input(Collecting, collecting), validate_input(Training, training)


def check_extra() -> None:
    if not (find_spec("peft") and find_spec("trl")):
        raise InputError(
            "Training needs PEFT and TRL; in macgraph's folder, run: pip install -c constraints.txt '.[distill]'"
        )


def adapter_name(folder: AdapterFolder, role: Role) -> str:
    return f"{role}-{digest_file(folder.of(role) / PEFT_WEIGHTS)[:8]}"


class Distillation:
    """One MAC+ job. Its stages run inside `folder.creating()`, and `collect` comes first."""

    def __init__(
        self, runs: Sequence[RunFolder], folder: AdapterFolder, collecting: Collecting, training: Training
    ) -> None:
        opened = {(run := TeacherRun(given, collecting.least_score)).manifest.id: run for given in runs}
        self._folder, self._runs = folder, list(opened.values())
        self._manifest = DistillManifest(runs=sorted(opened), collecting=collecting, training=training)
        if len(tasks := sorted({run.settings.task for run in self._runs})) > 1:
            raise InputError(f"These runs are for several tasks ({', '.join(tasks)}); distil each task on its own.")

    def collect(self) -> None:
        folder, wanted, stored = self._folder, self._manifest, self._folder.manifest()
        same_data = stored and (stored.runs, stored.collecting) == (wanted.runs, wanted.collecting)
        if stored and any(map(folder.has_trained, ROLES)) and not (same_data and stored.training == wanted.training):
            raise InputError(
                f"{folder.path} holds training on other runs or with other settings; choose another --out."
            )
        if stored and same_data:
            self._manifest = stored.model_copy(update={"training": wanted.training})
        else:
            for role, collected in stored.collected.items() if stored else ():
                if (file := folder.data_file(role)).exists() and digest_file(file) != collected:
                    raise InputError(
                        f"{file} was edited, and other runs or settings would replace it; pass the earlier ones, or "
                        "choose another --out."
                    )
            self._collect_traces()
        folder.write_manifest(self._manifest)

    def _collect_traces(self) -> None:
        folder, manifest, kept = self._folder, self._manifest, {}
        for role in ROLES:
            pool, _ = split_traces(self._runs, role, manifest.collecting.seed)
            kept[role], manifest.roles[role] = collect_samples(role, pool, manifest.collecting, folder.calls_file)
        if not any(figures["calls"] for figures in manifest.roles.values()):
            raise InputError("These runs made no model call on training data; distil a run that learned prose rules.")
        folder.manifest_file.unlink(missing_ok=True)
        for role, traces in kept.items():
            write_chats(folder.data_file(role), (build_chat(t.request.messages, str(t.answer)) for t in traces))
            manifest.collected[role] = digest_file(folder.data_file(role))
        folder.note_seen(example for run in self._runs for example in run.data.train)

    def train(self) -> None:
        from macgraph.distill.sft import train_sft

        folder, manifest = self._folder, self._manifest
        for role, chats in self._read_pending_chats().items():
            log.info("Training the %s on %d chats.", role, len(chats))
            manifest.trained_on[role] = {"digest": digest_file(folder.data_file(role)), "chats": len(chats)}
            folder.write_manifest(manifest)
            train_sft(chats, manifest.training, folder.of(role))
        if not (names := {role: adapter_name(folder, role) for role in ROLES if folder.of(role).exists()}):
            raise InputError(
                f"No role has {manifest.collecting.fewest_traces} traces; add runs, or pass --all-traces or a lower "
                "--set fewest_traces."
            )
        task, asks = self._runs[0].settings.task, any(run.settings.questions for run in self._runs)
        folder.write_adapters(Adapters(student=manifest.training.student, task=task, names=names, questions=asks))

    def _read_pending_chats(self) -> dict[Role, list[Chat]]:
        folder, found = self._folder, {}
        for role in ROLES:
            file, begun = folder.data_file(role), self._manifest.trained_on.get(role)
            if begun and folder.has_trained(role) and file.exists() and digest_file(file) != begun["digest"]:
                raise InputError(f"{file} was edited after training began; delete {folder.of(role)}* to train anew.")
            if self._manifest.roles[role]["enough"] and not folder.of(role).exists() and (chats := read_chats(file)):
                found[role] = chats
        return found

    def judge(self, named: Endpoint) -> Backend:
        """Connect the judge. Whatever `named` leaves out is the teacher's."""
        if named == Endpoint():
            return resolve_teacher(self._runs[0], "decision", "name a judge with --judge-model and --judge-base-url")
        return connect_endpoint(named.over(self._runs[0].settings.endpoint("decision")), {}, None)

    def compare(self, student: Endpoint, judge: Backend) -> dict[Role, Json]:
        names = self._folder.adapters().names
        backends = connect_adapted(student, self._folder, [*names, None])
        results: dict[Role, Json] = {}
        for role, name in names.items():
            inputs = split_traces(self._runs, role, self._manifest.collecting.seed)[1]
            results[role] = {"adapter": name, "inputs": len(inputs)}
            if inputs:
                log.info("Comparing the %s on %d held-out inputs.", role, len(inputs))
                base, adapted = (self._answer(role, backends[which], inputs) for which in (None, role))
                if inputs[0].is_lesson:
                    results[role] |= compare_agreement(inputs, base, adapted)
                elif role == "annotator":
                    results[role] |= compare_annotations(base, adapted)
                else:
                    with self._open_gateway("judge", judge) as judging:
                        results[role] |= compare_edits(base, adapted, judging)
        return results

    def _answer(self, role: Role, backend: Backend, inputs: list[TeacherCall]) -> list[TeacherCall]:
        with self._open_gateway(role, backend) as gateway:
            replies = gateway.ask([replace(call.request, temperature=0.0, sample=0) for call in inputs])
        return [replace(call, reply=reply) for call, reply in zip(inputs, replies, strict=True)]

    def _open_gateway(self, role: AnyRole, backend: Backend) -> closing[Gateway]:
        settings = ModelSettings(reply_tokens=self._runs[0].settings.reply_tokens)
        return closing(Gateway({role: backend}, settings, CallRecord(self._folder.calls_file)))

    def summarise(self, comparison: dict[Role, Json] | None = None) -> dict[str, Json]:
        """Write and return the summary. An earlier comparison stays for as long as its adapter does."""
        folder, manifest = self._folder, self._manifest
        names = {role: adapter_name(folder, role) for role in manifest.trained_on if folder.of(role).exists()}
        roles = {role: figures | {"adapter": names.get(role)} for role, figures in manifest.roles.items()}
        for role in names:
            losses = read_losses(folder.of(role))
            tenth = max(1, len(losses) // 10)
            ends = {"first_loss": round(fmean(losses[:tenth]), 3), "last_loss": round(fmean(losses[-tenth:]), 3)}
            roles[role] |= {"chats": manifest.trained_on[role]["chats"], "steps": len(losses), **ends}
        if not comparison and folder.summary_file.exists():
            comparison = read_json(folder.summary_file)["comparison"]
        current = {role: result for role, result in (comparison or {}).items() if result["adapter"] == names.get(role)}
        summary = {"format": FORMAT, "student": manifest.training.student, "roles": roles, "comparison": current}
        write_json(folder.summary_file, summary)
        return summary
