"""Runs and probes of older formats, brought up to today's as they are read. No other code knows those formats."""

from collections.abc import Callable, Mapping
from typing import Any

from macgraph.state.example import Json
from macgraph.state.learn import Version, first_phase, forget_scores, initial_state, make_current, shipped_version
from macgraph.state.rules import build_edit, definition_of, needs_model
from macgraph.state.run import FORMAT, Update, initial_run_state
from macgraph.state.tries import abridge

_DECIDED_BY_PRESET = {
    *("excerpts", "group_by_meaning", "group_errors", "guideline_chars", "ignore_shapes", "max_rule_chars"),
    *("propose_patterns", "prune", "refuse_nonsense", "temperature_step", "trial_examples"),
}


def migrate_manifest(stored: Json) -> Json:
    if not isinstance(settings := stored.get("settings"), dict):
        return stored
    return stored | {"settings": {name: settings[name] for name in settings if name not in _DECIDED_BY_PRESET}}


def migrate_record(stored: Json) -> Json:
    """A step, question or decision. Rules named no kind, trials had a "strength", and marks could be "ignored"."""
    if isinstance(stored, list):
        return [migrate_record(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    kept = {key: migrate_record(value) for key, value in stored.items() if not (key == "ignored" and "shots" in stored)}
    if kept.keys() & {"pattern", "old_pattern"} and kept.keys() & {"id", "rule_id"}:
        kept.setdefault("kind", "pattern")
    return {("z_score" if key == "strength" and "answers_lost" in kept else key): value for key, value in kept.items()}


def migrate_state(
    stored: Mapping[str, Json],
    steps: list[Any],
    decisions: list[Any],
    state_after: Callable[[int], Any],
    at_sign_off: bool = False,
) -> Update:
    """A state of format 1, which left to the journal's `steps` and the audit log what it now holds itself."""
    if "strategies" in stored:
        return {**initial_run_state(), **stored, "format": FORMAT, "decisions": len(decisions)}
    old = migrate_record(dict(stored))
    flags: Any = {"policy": old.get("sentence") is not None, "search": old["inducing"], "draft": old.get("drafting")}
    pending = [phase for phase in flags if flags[phase]]
    fresh = initial_state(old["start"], pending)
    state: Any = {name: default if old.get(name) is None else old[name] for name, default in fresh.items()}
    state |= {"format": FORMAT, "phase": first_phase(pending), "decisions": len(decisions), "summary": None}
    state |= {"batch": [{"id": name, "text": ""} for name in old["batch"]], "code": old["settings"].get("code", [])}
    state |= _list_tries(steps) | {"vetoes": _list_vetoes(steps, decisions, state_after), "validated": None}
    if old["validated"] == old["version"]:
        scored: Any = next((s for s in reversed(steps) if s["version"] == old["version"] and "score" in s), {})
        found = {key: scored[key] for key in ("score", "combination") if key in scored}
        state["validated"] = {"number": old["version"], "rules": old["rules"], "score": None} | found
    if old["stop"] == "only corrections were asked for":
        state |= {"stop": None, "phase": "selection"}
    if not old["proposal"]:
        state["refusal"] = None
    if any((stored[name] or {}).get("combination", {}).get("ignored") for name in ("start", "best")):
        forget_scores(state)
    elif at_sign_off:
        shipped, latest = shipped_version(state), Version(number=old["version"], rules=old["rules"], score=None)
        state["latest"] = (state["validated"] or latest) if shipped["rules"] != old["rules"] else None
        state |= {"phase": "sign_off"} | make_current(shipped)
    return dict(state)


def _list_tries(steps: list[Any]) -> Update:
    tries: Update = {"rejections": [], "accepted": []}
    for step in (step for step in steps if step["kind"] == "edit" and step.get("edit")):
        kept = {"step": step["step"], "edit": abridge(step["edit"])}
        if step["verdict"] == "accepted":
            fixed = [error["example"] for error in (step.get("trial") or {}).get("fixed", ())]
            tries["accepted"].append(
                kept | {"version": step["version"], "approved_by": step["approved_by"], "fixed": fixed}
            )
        elif step["verdict"] in ("linted", "rejected", "refused"):
            tries["rejections"].append(kept | {"verdict": step["verdict"], "reason": step["reason"]})
    return tries


def _list_vetoes(steps: list[Any], decisions: list[Any], state_after: Callable[[int], Any]) -> list[Json]:
    vetoes = [
        {"edit": abridge(made["edit"]), "reason": made["reason"]}
        for made in decisions
        if made["on"] == "edit" and made["decision"] != "approve"
        if (made["decision"] == "refuse" if needs_model(made["edit"]) else made["edit"]["proposed_by"] != "person")
    ]
    for fork in (step["step"] for step in steps if step["kind"] == "fork"):
        before, after = migrate_record([state_after(fork - 1), state_after(fork)])
        if after["start"]["number"] > before["version"]:
            kept = {"", *map(definition_of, after["rules"])}
            left_out = (rule for rule in before["rules"] if definition_of(rule) not in kept)
            vetoes += [{"edit": build_edit(None, rule, "person"), "reason": "it was left out"} for rule in left_out]
    return vetoes
