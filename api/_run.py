"""`Run`: the one object behind the command line and the Python API."""

import getpass
import logging
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, Literal, cast

from macgraph._constitution import Constitution, as_rule_source, find_corrections, load_run_constitution
from macgraph.documents.sources import Source
from macgraph.graph.learn import build_learn
from macgraph.graph.probe import build_probe
from macgraph.learning.budget import ran_out_of_budget
from macgraph.learning.driver import Reviewer, advise_on_failure, drive_graph
from macgraph.learning.estimate import estimate_cost
from macgraph.learning.fork import ForkPlan, create_fork, plan_correction, plan_fork
from macgraph.learning.guidelines import read_text_options
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.new_run import RunPlan, connect_run, create_run, plan_run
from macgraph.learning.own_agents import set_aside_agents
from macgraph.learning.session import Backends, Progress, Session
from macgraph.models.objects import Objects
from macgraph.models.tracing import TraceMode, build_client
from macgraph.nodes.learn.prompts import fill_fork_prompts, fill_plan_prompts
from macgraph.nodes.probe.prompts import fill_probe_prompts
from macgraph.probing.folder import ProbeFolder
from macgraph.probing.new_probe import create_probe, plan_probe
from macgraph.probing.session import ProbeSession
from macgraph.probing.targets import connect_probe
from macgraph.reports.page import render_report_page
from macgraph.reports.probe_page import render_probe_page
from macgraph.rules.files import RuleSource
from macgraph.state.checking import validate_input
from macgraph.state.endpoints import Endpoint
from macgraph.state.errors import InputError
from macgraph.state.evidence import Evidence
from macgraph.state.review import Question, validate_answer
from macgraph.state.settings import Settings
from macgraph.store.checkpoints import check_reachable, without_password
from macgraph.store.files import write_atomically
from macgraph.store.journal import Step
from macgraph.store.run_folder import RunFolder

StrPath = str | os.PathLike[str]
OnStep = Callable[[Step], None]
Status = Literal["running", "paused", "stopped", "done", "failed", "refused"]

_BUDGETS = {"max_calls", "max_tokens", "max_seconds"}

log = logging.getLogger("macgraph")


class Run:
    """The folder of a learning run or a probe. Any process can open it, look at it, answer it and resume it.

    `trace` and `checkpointer` are for this object's use of the run. See docs/review.md.
    """

    def __init__(self, path: StrPath, *, trace: TraceMode = "off", checkpointer: str | None = None) -> None:
        self.path = Path(path)
        self.is_probe = RunFolder(path).is_probe()
        self._session_type: type[Session] = ProbeSession if self.is_probe else LearnSession
        self._folder = self._session_type.folder_type(path)
        self._trace, self._checkpointer = trace, checkpointer
        self._objects: Objects = {}
        self._new_backends: Backends | None = None  # of a run that was just made

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @classmethod
    def create(
        cls,
        examples: Source,
        *,
        out: StrPath | None = None,
        val: Source | None = None,
        test: Source | None = None,
        start_from: RuleSource | Constitution | None = None,
        pin: Sequence[int] = (),
        trace: TraceMode = "off",
        checkpointer: str | None = None,
        **settings: Any,
    ) -> "Run":
        """Check everything and lay out a run, in a temporary folder if there is no `out`. `resume` starts it."""
        plan, objects = _plan(examples, val, test, start_from, pin, settings)
        folder = RunFolder(out or tempfile.mkdtemp(prefix="macgraph-"))
        _check_start(folder, trace, checkpointer, plan.warnings)
        backends = connect_run(plan.settings, objects)
        create_run(folder, plan, backends["annotator"].model, without_password(checkpointer))
        return cls(folder.path, trace=trace, checkpointer=checkpointer)._attach_backends(objects, backends)

    @staticmethod
    def estimate(
        examples: Source,
        *,
        val: Source | None = None,
        test: Source | None = None,
        start_from: RuleSource | Constitution | None = None,
        pin: Sequence[int] = (),
        **settings: Any,
    ) -> dict[str, dict[str, int]]:
        """The calls and tokens that such a run would take, by case. No model is called."""
        return estimate_cost(_plan(examples, val, test, start_from, pin, settings)[0])

    @classmethod
    def create_probe(
        cls,
        data: Source | None,
        *,
        out: StrPath,
        test: Source | None = None,
        start_from: StrPath | None = None,
        traces: StrPath | None = None,
        trace: TraceMode = "off",
        checkpointer: str | None = None,
        **settings: Any,
    ) -> "Run":
        """As `create`, for a probe. With no `data`, it takes the bundled questions."""
        weights = settings["tagger"].engine.weights if isinstance(settings.get("tagger"), Constitution) else None
        tagger = {"tagger": as_rule_source(settings.pop("tagger"))} if "tagger" in settings else {}
        options, objects = set_aside_agents(settings)
        plan = fill_probe_prompts(plan_probe(options | tagger, data, test, start_from, traces, weights))
        folder = ProbeFolder(out)
        _check_start(folder, trace, checkpointer, plan.warnings)
        backends = connect_probe(plan.settings, folder, objects)
        create_probe(folder, plan, backends, objects, without_password(checkpointer))
        return cls(out, trace=trace, checkpointer=checkpointer)._attach_backends(objects, backends)

    def fork(
        self,
        *,
        out: StrPath,
        step: int | None = None,
        start_from: RuleSource | Constitution | None = None,
        **settings: Any,
    ) -> "Run":
        """Lay out a new run from a past step, by default the last, with other rules or settings."""
        return self._branch(out, settings, partial(plan_fork, self._folder, step, as_rule_source(start_from)))

    def correct(self, labelled: Source, *, out: StrPath, **settings: Any) -> "Run":
        """Lay out a new run that changes this one's rules as little as makes them mark `labelled` rightly."""
        return self._branch(out, settings, partial(plan_correction, self._folder, labelled))

    def _branch(self, out: StrPath, settings: dict[str, Any], plan_with: Callable[[Settings], ForkPlan]) -> "Run":
        changes, objects = set_aside_agents(read_text_options(settings))
        objects, inherited, folder = {**self._objects, **objects}, self._folder.manifest().settings, RunFolder(out)
        if changes.get("model") or changes.get("adapters"):  # adapters go with one model only
            changes = {"model": None, "adapters": None} | changes
        changed = fill_fork_prompts(inherited, inherited.changed(changes))
        plan = plan_with(changed)
        _check_start(folder, self._trace, self._checkpointer)
        stays_embedded = inherited.endpoint("annotator") == plan.settings.endpoint("annotator") == Endpoint()
        backends = connect_run(
            plan.settings, objects, self._folder.manifest().annotator.name if stays_embedded else None
        )
        create_fork(folder, plan, backends["annotator"].model, without_password(self._checkpointer), objects)
        return Run(out, trace=self._trace, checkpointer=self._checkpointer)._attach_backends(objects, backends)

    def resume(
        self,
        *,
        reviewer: Reviewer | None = None,
        on_step: OnStep | None = None,
        on_start: Callable[[Progress], None] | None = None,
        **settings: Any,
    ) -> dict[str, Any]:
        """Go on to the end, and return the summary. Raises Paused at a question that no `reviewer` answers.

        `settings` may change where the models are, the limits and the budgets.
        """
        summary, is_new = self.summary, self._new_backends is not None
        if summary is None or (self.is_probe and ran_out_of_budget(summary) and settings.keys() & _BUDGETS):
            with open_session(self, settings, {}) as session, advise_on_failure(session, is_new):
                session.on_step = on_step or session.on_step
                if on_start:
                    on_start(session.progress())
                build = build_probe if self.is_probe else build_learn
                drive_graph(session, build, reviewer, self._trace, self._checkpointer)
        else:
            changes, objects = set_aside_agents(settings)
            self._objects = {**self._objects, **objects}
            if changes and not objects:
                raise self._finished_error()
        self._session_type.check_summary(self._folder, summary := self.summary or {})
        return summary

    def answer(self, decision: str, **details: str) -> None:
        """Store the answer to the question, with its `text`, `reason` and `by`. The next `resume` acts on it."""
        if self.summary:
            raise self._finished_error()
        with self._folder.locked():
            if (question := self._folder.question()) is None:
                raise InputError(f"{self.path} is not waiting for review; `macgraph history {self.path}` shows why.")
            answer = validate_answer(question, {"decision": decision, **details})
            self._folder.store_answer(question, answer | {"by": answer["by"].strip() or getpass.getuser()})

    @property
    def status(self) -> Status:
        """Where the run stands. A "paused" run waits for `answer`, and a "stopped" one for `resume`."""
        if summary := self.summary:
            return cast(Status, summary["status"])
        return "running" if self._folder.is_locked() else "paused" if self.question else "stopped"

    @property
    def question(self) -> Question | None:
        """The review question that awaits an answer, if any."""
        question = self._folder.question()
        return None if question is None or self._folder.answer_to(question) else question

    @property
    def steps(self) -> list[Step]:
        return self._folder.journal.steps()

    @property
    def decisions(self) -> list[dict[str, Any]]:
        """The audit log."""
        return self._folder.audit_log()

    @property
    def evidence(self) -> Evidence | None:
        """What each rule is worth, and the marks on held-out data, once the run is finished or awaits sign-off."""
        return self._folder.evidence() if self._folder.evidence_file.exists() else None

    @property
    def summary(self) -> dict[str, Any] | None:
        return self._folder.summary()

    def constitution(self) -> Constitution:
        """The rules that the run ended with, on its own model."""
        return load_run_constitution(self._folder, self._objects)

    def report(self, out: StrPath | None = None, *, with_text: bool = True) -> Path:
        """Write the HTML page, by default into the run's folder, and return its path."""
        folder, target = ProbeFolder(self.path), Path(out or self.path / "report.html")
        sources = self._session_type.read_manifest(folder).sources
        if RunFolder(target.parent).owns(target) or str(target.resolve()) in sources:
            raise InputError(f"{target} belongs to a run and would be overwritten; choose another --out.")
        page = (render_probe_page if self.is_probe else render_report_page)(folder, with_text)
        with write_atomically(target) as file:
            file.write(page)
        return target

    def _attach_backends(self, objects: Objects, backends: Backends) -> "Run":
        self._objects, self._new_backends = objects, backends
        return self

    def _finished_error(self) -> InputError:
        if self.is_probe:
            return InputError(f"{self.path} has finished; a new probe can reuse its work with --traces {self.path}.")
        return InputError(f"{self.path} has finished; `macgraph fork {self.path} --out NEW` goes on from it.")


def open_session(run: Run, settings: Mapping[str, Any], known: Objects) -> AbstractContextManager[Session]:
    """Lock a run's folder and connect its models, with these changes to its settings."""
    changes, objects = set_aside_agents(settings)
    run._objects, backends, run._new_backends = {**run._objects, **known, **objects}, run._new_backends, None
    return run._session_type.open(run.path, run._objects, None if changes else backends, changes)


def _plan(
    examples: Source,
    val: Source | None,
    test: Source | None,
    start_from: RuleSource | Constitution | None,
    pin: Sequence[int],
    settings: dict[str, Any],
) -> tuple[RunPlan, Objects]:
    options, objects = set_aside_agents(read_text_options(settings))
    plan = plan_run(
        validate_input(Settings, options),
        examples,
        val,
        test,
        as_rule_source(start_from),
        pin,
        find_corrections(start_from),
    )
    return fill_plan_prompts(plan), objects


def _check_start(folder: RunFolder, trace: TraceMode, checkpointer: str | None, warnings: Sequence[str] = ()) -> None:
    """Run the cheap checks, which come before any model is connected."""
    folder.check_unused()
    if trace != "off":
        build_client(trace, auto_batch_tracing=False)
    check_reachable(checkpointer)
    for warning in warnings:
        log.warning("%s", warning)
