"""probe and resume_probe."""

import logging
from contextlib import nullcontext
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import StateGraph

from macgraph._constitution import rules_of
from macgraph._driver import Attendance, OnStep, Reviewer, StrPath, advice_on_failure, attendance_of, run_to_the_end
from macgraph.formats.sources import Source
from macgraph.graph.probe import NODES, wire
from macgraph.models.roles import Objects, set_aside_objects
from macgraph.models.tracing import Trace
from macgraph.nodes.probe.prompts import with_probe_prompts
from macgraph.probing.folder import ProbeFolder
from macgraph.probing.new_probe import ProbePlan, create_probe, plan_probe
from macgraph.probing.session import Backends, open_probe, probe_backends
from macgraph.state.errors import InputError, MacgraphError
from macgraph.state.probe import ProbeState
from macgraph.store.checkpoints import open_checkpointer, without_password

BUDGETS = {"max_calls", "max_tokens", "max_seconds"}

log = logging.getLogger("macgraph")


def probe(
    data: Source,
    *,
    out: StrPath,
    test: Source | None = None,
    start_from: StrPath | None = None,
    traces: StrPath | None = None,
    reviewer: Reviewer | None = None,
    on_step: OnStep | None = None,
    trace: Trace = "off",
    checkpointer: str | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Learn which small edits to prompts change a model's behaviour, and steer it with them. Returns the summary.

    `data` is a file or a list of starting prompts. `settings` are those of docs/probing.md; a model may be a LangChain
    chat model, and `rater` a function of a prompt and its response.
    """
    tagger = {"tagger": rules_of(settings.pop("tagger"))} if "tagger" in settings else {}
    options, objects = set_aside_objects({"review": reviewer is not None} | settings)
    plan, folder = plan_probe(options | tagger, data, test, start_from, traces), ProbeFolder(out)
    begin_probe(folder, plan, attendance_of(reviewer, on_step, trace, checkpointer), objects)
    return probe_summary(folder)


def resume_probe(
    run: StrPath,
    *,
    answer: dict[str, Any] | None = None,
    reviewer: Reviewer | None = None,
    on_step: OnStep | None = None,
    trace: Trace = "off",
    checkpointer: str | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Continue a probe, as `resume` continues a run."""
    changes, objects = set_aside_objects(settings)
    folder = ProbeFolder(run)
    continue_probe(folder, attendance_of(reviewer, on_step, trace, checkpointer), objects, changes, answer)
    return probe_summary(folder)


def begin_probe(folder: ProbeFolder, plan: ProbePlan, attendance: Attendance, objects: Objects) -> None:
    plan = with_probe_prompts(plan)
    folder.check_unused()
    attendance.check()
    for warning in plan.warnings:
        log.warning("%s", warning)
    backends = probe_backends(plan.settings, folder, objects)
    create_probe(folder, plan, backends, objects, without_password(attendance.checkpointer))
    _drive(folder, attendance, objects, backends)


def continue_probe(
    folder: ProbeFolder, attendance: Attendance, objects: Objects, changes: dict[str, Any], answer: Any = None
) -> None:
    folder.probe_manifest()
    summary = folder.summary()
    if summary is None or (_ran_out(summary) and changes.keys() & BUDGETS):
        _drive(folder, attendance, objects, changes=changes, answer=answer)
    elif answer is not None or (changes and not objects):
        raise InputError(f"{folder.path} has finished; a new probe can reuse its work with --traces {folder.path}.")


def _ran_out(summary: dict[str, Any]) -> bool:
    return str(summary["stopped_early"]).startswith("the budget")


def probe_summary(folder: ProbeFolder) -> dict[str, Any]:
    summary = folder.summary() or {}
    if summary["status"] == "failed":
        causes = {**summary["starts"]["commonest_causes"], **summary["explored"]["commonest_causes"]}
        cause = (
            f" Invalid most often, {max(causes.values())} times: {max(causes, key=causes.__getitem__)}."
            if causes
            else ""
        )
        cause += " `macgraph resume` with a larger budget goes on." * _ran_out(summary)
        raise MacgraphError(
            f"There is no constitution: {summary['stopped_early']}; {folder.traces_file} shows what was tried.{cause}"
        )
    return summary


def _drive(
    folder: ProbeFolder,
    attendance: Attendance,
    objects: Objects,
    backends: Backends | None = None,  # given for a probe that was just made
    changes: dict[str, Any] | None = None,
    answer: dict[str, Any] | None = None,
) -> None:
    with open_probe(folder, objects, backends, changes) as session:
        if attendance.on_open:
            attendance.on_open(session)
        answered = None if answer is None else folder.waiting_question()
        builder, manifest, settings = StateGraph(ProbeState), session.manifest, session.settings
        wire(builder, lambda state: nullcontext(session))
        rounds = 2 + settings.depth + 2 * settings.steps + settings.epochs + settings.first_size + settings.last_size
        config = RunnableConfig(configurable={"thread_id": manifest.id}, recursion_limit=rounds * len(NODES))
        with (
            open_checkpointer(attendance.checkpointer or manifest.checkpointer, folder.checkpoints_file) as saver,
            advice_on_failure(folder, session.gateway, is_new=backends is not None),
        ):
            graph = builder.compile(checkpointer=saver, name="probe")
            stored = graph.get_state(config).values
            # One that ended on its budget goes on from the journal's last step.
            given = None if stored.get("format") and not stored["summary"] else {"run": str(folder.path)}
            folder.summary_file.unlink(missing_ok=True)
            run_to_the_end(graph, given, config, folder, attendance, answer, answered)
