"""learn, resume and fork."""

import logging
import shutil
import tempfile
from typing import Any

from macgraph._constitution import Constitution, constitution_of_run, rules_of
from macgraph._driver import Attendance, OnStep, Reviewer, StrPath, attendance_of, drive
from macgraph.formats.sources import Source
from macgraph.learning.fork import create_fork, plan_fork
from macgraph.learning.guidelines import with_guidelines_read
from macgraph.learning.new_run import Plan, create_run, plan_run
from macgraph.models.request import Backend
from macgraph.models.roles import Objects, backends_for, scored_by, set_aside_objects, task_for
from macgraph.models.tracing import Trace
from macgraph.nodes.learn.prompts import with_prompts_after, with_prompts_written
from macgraph.retrieval.embedder import embedder_folder
from macgraph.rules.files import RuleSource
from macgraph.state.checking import checked
from macgraph.state.endpoints import ROLES, Role
from macgraph.state.errors import InputError, MacgraphError, ModelError
from macgraph.state.settings import Settings
from macgraph.store.checkpoints import without_password
from macgraph.store.run_folder import RunFolder

log = logging.getLogger("macgraph")


def learn(
    examples: Source,
    *,
    out: StrPath | None = None,
    val: Source | None = None,
    test: Source | None = None,
    start_from: RuleSource | Constitution | None = None,
    reviewer: Reviewer | None = None,
    on_step: OnStep | None = None,
    trace: Trace = "off",
    checkpointer: str | None = None,
    **settings: Any,
) -> Constitution:
    """Learn rules from labelled examples: a file, or records such as {"text": ..., "spans": [...]}.

    `out` is the run's folder; without it, a temporary one is kept only if the run does not finish.
    `settings` are those of docs/learning.md, and a model may be a LangChain chat model.
    """
    options, objects = set_aside_objects({"review": reviewer is not None} | with_guidelines_read(settings))
    plan = with_prompts_written(plan_run(checked(Settings, options), examples, val, test, rules_of(start_from)))
    folder = RunFolder(out or tempfile.mkdtemp(prefix="macgraph-"))
    start(folder, plan, attendance_of(reviewer, on_step, trace, checkpointer), objects)
    constitution = _result(folder, objects)
    if out is None:
        shutil.rmtree(folder.path)
    return constitution


def resume(
    run: StrPath,
    *,
    answer: dict[str, Any] | None = None,
    reviewer: Reviewer | None = None,
    on_step: OnStep | None = None,
    trace: Trace = "off",
    checkpointer: str | None = None,
    **settings: Any,
) -> Constitution:
    """Continue a run. `answer`, such as {"decision": "approve"}, replies to the question at which it is paused.

    `settings` may change where the models are, the limits and the budgets; for anything else, fork.
    """
    changes, objects = set_aside_objects(settings)
    folder = RunFolder(run)
    if folder.is_probe():
        raise InputError(f"{folder.path} holds a probe; continue it with `macgraph.resume_probe`.")
    carry_on(folder, attendance_of(reviewer, on_step, trace, checkpointer), objects, changes, answer)
    return _result(folder, objects)


def fork(
    run: StrPath,
    *,
    out: StrPath,
    step: int | None = None,
    start_from: RuleSource | Constitution | None = None,
    reviewer: Reviewer | None = None,
    on_step: OnStep | None = None,
    trace: Trace = "off",
    checkpointer: str | None = None,
    **settings: Any,
) -> Constitution:
    """Start a new run from a past step of another (by default its last), with other rules or settings."""
    changes, objects = set_aside_objects(({"review": True} if reviewer else {}) | with_guidelines_read(settings))
    folder = RunFolder(out)
    attendance = attendance_of(reviewer, on_step, trace, checkpointer)
    branch(RunFolder(run), folder, step, rules_of(start_from), changes, attendance, objects)
    return _result(folder, objects)


def start(folder: RunFolder, plan: Plan, attendance: Attendance, objects: Objects) -> None:
    for warning in plan.warnings:
        log.warning("%s", warning)
    backends = _checked_backends(folder, plan.settings, attendance, objects)
    create_run(folder, plan, backends["annotator"].model, without_password(attendance.checkpointer))
    drive(folder, attendance, objects, backends)


def carry_on(
    folder: RunFolder, attendance: Attendance, objects: Objects, changes: dict[str, Any], answer: Any = None
) -> None:
    folder.manifest()
    if folder.summary() is None:
        drive(folder, attendance, objects, changes=changes, answer=answer)
    elif answer is not None or (changes and not objects):
        raise InputError(f"{folder.path} has finished; `macgraph fork {folder.path} --out NEW` goes on from it.")


def branch(
    parent: RunFolder,
    folder: RunFolder,
    step: int | None,
    rules: RuleSource | None,
    changes: dict[str, Any],
    attendance: Attendance,
    objects: Objects,
) -> None:
    inherited = parent.manifest().settings
    if changes.get("model") or changes.get("adapters"):  # adapters go with one model only
        changes = {"model": None, "adapters": None} | changes
    planned = plan_fork(parent, step, rules, with_prompts_after(inherited, inherited.changed(changes)))
    backends = _checked_backends(folder, planned.settings, attendance, objects)
    create_fork(folder, planned, backends["annotator"].model, without_password(attendance.checkpointer), objects)
    drive(folder, attendance, objects, backends)


def summary_of(folder: RunFolder) -> dict[str, Any]:
    """The summary of a run that ended with a constitution."""
    summary = folder.summary() or {}
    if summary["status"] == "failed":
        raise ModelError(
            f"No reply from the agents was usable (`macgraph history {folder.path}` shows why), so there is no "
            "constitution; choose a stronger --agent-model, or raise --reply-tokens for a reasoning model."
        )
    if summary["status"] == "refused":
        raise MacgraphError(f"The reviewer refused the constitution, so {folder.path} has none; fork it to try again.")
    for warning in summary["warnings"]:
        log.warning("%s", warning)
    return summary


def _checked_backends(
    folder: RunFolder, settings: Settings, attendance: Attendance, objects: Objects
) -> dict[Role, Backend]:
    """Whatever can be wrong is found before the folder is made, the cheapest check first."""
    folder.check_unused()
    attendance.check()
    scored_by(task_for(settings), settings.metric, settings.corpus_metric, objects)
    backends = backends_for(settings, ROLES, objects)
    if settings.shots:
        embedder_folder(settings.embedder)
    return backends


def _result(folder: RunFolder, objects: Objects) -> Constitution:
    return constitution_of_run(folder, summary_of(folder), objects)
