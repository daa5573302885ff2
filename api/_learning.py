"""One call for a whole run or probe."""

import shutil
from typing import Any

from macgraph._constitution import Constitution
from macgraph._run import OnStep, Run, StrPath
from macgraph.documents.sources import Source
from macgraph.learning.driver import Reviewer
from macgraph.models.tracing import TraceMode
from macgraph.rules.files import RuleSource
from macgraph.state.errors import InputError


def learn(
    examples: Source,
    *,
    out: StrPath | None = None,
    val: Source | None = None,
    test: Source | None = None,
    start_from: RuleSource | Constitution | None = None,
    reviewer: Reviewer | None = None,
    on_step: OnStep | None = None,
    trace: TraceMode = "off",
    checkpointer: str | None = None,
    **settings: Any,
) -> Constitution:
    """Learn rules from labelled examples: a file, or records such as {"text": ..., "spans": [...]}.

    With `policy`, the path of a written policy, the examples need no labels.
    `out` is the run's folder; without it, a temporary one is kept only if the run does not finish.
    `settings` are those of docs/learning.md, and a model may be a LangChain chat model.
    """
    given: dict[str, Any] = {"val": val, "test": test, "start_from": start_from, "review": reviewer is not None}
    run = Run.create(examples, out=out, trace=trace, checkpointer=checkpointer, **given | settings)
    run.resume(reviewer=reviewer, on_step=on_step)
    constitution = run.constitution()
    if out is None:
        shutil.rmtree(run.path)
    return constitution


def resume(
    run: StrPath,
    *,
    answer: dict[str, Any] | None = None,
    reviewer: Reviewer | None = None,
    on_step: OnStep | None = None,
    trace: TraceMode = "off",
    checkpointer: str | None = None,
    **settings: Any,
) -> Constitution:
    """Continue a run. `answer`, such as {"decision": "approve"}, replies to the question at which it is paused.

    `settings` may change where the models are, the limits and the budgets; for anything else, fork.
    """
    opened = Run(run, trace=trace, checkpointer=checkpointer)
    if opened.is_probe:
        raise InputError(f"{opened.path} holds a probe; continue it with `macgraph.resume_probe`.")
    _resume(opened, answer, reviewer=reviewer, on_step=on_step, **settings)
    return opened.constitution()


def fork(
    run: StrPath,
    *,
    out: StrPath,
    step: int | None = None,
    start_from: RuleSource | Constitution | None = None,
    reviewer: Reviewer | None = None,
    on_step: OnStep | None = None,
    trace: TraceMode = "off",
    checkpointer: str | None = None,
    **settings: Any,
) -> Constitution:
    """Start a new run from a past step of another (by default its last), with other rules or settings."""
    changes = ({"review": True} if reviewer else {}) | settings
    forked = Run(run, trace=trace, checkpointer=checkpointer).fork(out=out, step=step, start_from=start_from, **changes)
    forked.resume(reviewer=reviewer, on_step=on_step)
    return forked.constitution()


def correct(
    run: StrPath,
    labelled: Source,
    *,
    out: StrPath,
    reviewer: Reviewer | None = None,
    on_step: OnStep | None = None,
    **settings: Any,
) -> Constitution:
    """Mend a run's rules so that they mark `labelled` just as it is labelled, now and in every later version.

    The result's `summary["corrections"]["changes"]` says which fault got a rule, and which a listed value.
    """
    corrected = Run(run).correct(labelled, out=out, **({"review": True} if reviewer else {}) | settings)
    corrected.resume(reviewer=reviewer, on_step=on_step)
    return corrected.constitution()


def probe(
    data: Source,
    *,
    out: StrPath,
    test: Source | None = None,
    start_from: StrPath | None = None,
    traces: StrPath | None = None,
    reviewer: Reviewer | None = None,
    on_step: OnStep | None = None,
    trace: TraceMode = "off",
    checkpointer: str | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Learn which small edits to prompts change a model's behaviour, and steer it with them. Returns the summary.

    `data` is a file or a list of starting prompts. `settings` are those of docs/probing.md; a model may be a LangChain
    chat model, and `rater` a function of a prompt and its response.
    """
    given: dict[str, Any] = {"test": test, "start_from": start_from, "traces": traces, "review": reviewer is not None}
    run = Run.create_probe(data, out=out, trace=trace, checkpointer=checkpointer, **given | settings)
    return run.resume(reviewer=reviewer, on_step=on_step)


def resume_probe(
    run: StrPath,
    *,
    answer: dict[str, Any] | None = None,
    reviewer: Reviewer | None = None,
    on_step: OnStep | None = None,
    trace: TraceMode = "off",
    checkpointer: str | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Continue a probe, as `resume` continues a run."""
    opened = Run(run, trace=trace, checkpointer=checkpointer)
    if not opened.is_probe:
        raise InputError(f"{opened.path} holds rules learned from examples, and no probe; name a probe's folder.")
    return _resume(opened, answer, reviewer=reviewer, on_step=on_step, **settings)


def _resume(run: Run, answer: dict[str, Any] | None, **options: Any) -> dict[str, Any]:
    if answer is not None:
        run.answer(**{"decision": "", **answer})
    return run.resume(**options)
