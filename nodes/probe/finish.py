from collections import Counter
from dataclasses import asdict

from macgraph.nodes.probe.strategist import name_strategy
from macgraph.probing.figures import measure_steering
from macgraph.probing.new_probe import OF_TEST
from macgraph.probing.session import ProbeSession
from macgraph.probing.strategies_file import SharedStrategy, StrategiesFile
from macgraph.probing.traces import EditTrace
from macgraph.state.example import Example, Json
from macgraph.state.probe import STEERED, ProbeState, Strategy
from macgraph.state.run import Update
from macgraph.store.files import write_json, write_json_lines
from macgraph.store.run_folder import FORMAT

CAUSES_KEPT = 5


def finish(state: ProbeState, session: ProbeSession) -> Update:
    """Write the constitution, the traces and, last of all, the summary."""
    folder, manifest, traces = session.folder, session.manifest, session.folder.traces_of()
    # With review, only what a person has seen may ship, also when the budget ended the probe before that.
    strategies = state["strategies"][: state["reviewed"]] if session.settings.review else state["strategies"]
    rules = manifest.given.rules if manifest.given else [_to_shared(strategy, session) for strategy in strategies]
    if rules:
        learned = StrategiesFile(goal=session.settings.goal, target=manifest.target, rules=rules)
        stored = manifest.given or learned.with_digest()
        write_json(folder.constitution_file, stored.model_dump(exclude_none=True))
    else:
        folder.constitution_file.unlink(missing_ok=True)
    write_json_lines(folder.traces_file, (trace.model_dump(exclude_defaults=True) for trace in traces))
    not_steered = state["stop"] or _explain_no_steering(folder.traces(manifest.unseen))
    summary = {
        "format": FORMAT,
        "kind": "probe",
        "status": "done" if rules else "failed",
        "stopped_early": state["stop"],
        "goal": session.settings.goal,
        "target": manifest.target,
        "version": state["version"],
        "strategies": [
            rule.model_dump(exclude_none=True) | {"support": strategy["support"]}
            for rule, strategy in zip(rules, strategies, strict=True)
        ],
        "starts": _count_outcomes([trace for trace in traces if trace.arm == "start"]),
        "explored": _count_outcomes([trace for trace in traces if trace.arm == "explore"]),
        "surrogate": state["surrogate"],
        "steering": None if not_steered else _summarise_steering(state, session),
        "not_steered": not_steered,
        "hard_examples": _write_hard_examples(traces, session) if session.settings.tagger else None,
        "usage": asdict(session.gateway.budget.spent),
        "usage_by_role": {role: asdict(usage) for role, usage in session.gateway.budget.by_role.items()},
    }
    write_json(folder.summary_file, summary)
    return {"summary": summary}


def _to_shared(strategy: Strategy, session: ProbeSession) -> SharedStrategy:
    is_reworded = strategy["id"] != name_strategy(strategy["text"])  # then it may describe other edits
    outcomes = [trace.success for trace in session.folder.traces([] if is_reworded else strategy["support"])]
    counts = {"edits": len(outcomes), "successes": outcomes.count(True)}
    return SharedStrategy.model_validate({**strategy, **counts})


def _count_outcomes(traces: list[EditTrace]) -> Json:
    outcomes, causes = Counter(trace.success for trace in traces), Counter(t.invalid for t in traces if t.invalid)
    return {
        "succeeded": outcomes[True],
        "failed": outcomes[False],
        "invalid": causes.total(),
        "commonest_causes": dict(causes.most_common(CAUSES_KEPT)),
        "made_by": dict(Counter(trace.made_by for trace in traces if trace.made_by and not trace.invalid)),
    }


def _explain_no_steering(unseen: list[EditTrace]) -> str | None:
    if any(start.success is False for start in unseen):
        return None
    if causes := Counter(start.invalid for start in unseen if start.invalid).most_common(1):
        return f"no unseen prompt failed the goal, and {causes[0][1]} could not be rated ({causes[0][0]})"
    return "every unseen prompt meets the goal unedited" if unseen else "there are no unseen prompts"


def _summarise_steering(state: ProbeState, session: ProbeSession) -> Json:
    folder, settings = session.folder, session.settings
    starts = [start for start in folder.traces(session.manifest.unseen) if start.success is False]
    figures = measure_steering(starts, {arm: folder.traces_of(arm) for arm in STEERED}, settings.steps, settings.seeds)
    marks = [*(state["spent"][arm] for arm in STEERED), asdict(session.gateway.budget.spent)]
    for arm, began, ended in zip(STEERED, marks, marks[1:], strict=False):
        figures[arm] |= {name: round(ended[name] - began[name]) for name in ("calls", "seconds")}
    return figures


def _write_hard_examples(traces: list[EditTrace], session: ProbeSession) -> int:
    hard = {trace.prompt: trace for trace in traces if trace.success and not trace.start.startswith(OF_TEST)}
    examples = (Example(t.id, t.prompt, tuple(t.spans), t.document) for t in hard.values())
    write_json_lines(session.folder.hard_examples_file, (example.record() for example in examples))
    return len(hard)
