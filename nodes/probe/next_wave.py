"""Rate the starting prompts, explore, and then steer without and with the constitution, one edit deeper each time."""

from dataclasses import asdict

from macgraph.probing.session import ProbeSession
from macgraph.probing.traces import EditTrace
from macgraph.state.probe import Arm, ProbeState
from macgraph.state.run import Update

_ORDER: list[Arm | None] = [None, "start", "explore", "unguided", "guided"]


def next_wave(state: ProbeState, session: ProbeSession) -> Update:
    arm, depth, spent = state["arm"], state["depth"], dict(state["spent"])
    wave = _extend_wave(state, session)
    totals = asdict(session.gateway.budget.spent)
    while not wave and arm != "guided":
        if arm not in (None, "start") and session.manifest.given is None and state["surrogate"] is None:
            break  # the strategies are yet to be learned
        arm = _ORDER[_ORDER.index(arm) + 1]
        wave, depth, spent[str(arm)] = _start_wave(arm, session), -1 if arm == "start" else 0, totals
    session.folder.save(wave)
    return {"arm": arm, "depth": depth + 1, "wave": [trace.id for trace in wave], "spent": spent}


def _start_wave(arm: Arm | None, session: ProbeSession) -> list[EditTrace]:
    manifest, settings, folder = session.manifest, session.settings, session.folder
    assert arm
    if arm == "start":
        starts = folder.traces(manifest.unseen if manifest.reuses_traces else manifest.explored + manifest.unseen)
        for start in starts:
            start.invalid = session.rater.objection(start.prompt, start)
        return starts
    if arm == "explore" and manifest.reuses_traces:
        return []
    folder.forget(arm)
    # A prompt that meets the goal unedited shows nothing about edits.
    ids = manifest.explored if arm == "explore" else manifest.unseen
    starts = [start for start in folder.traces(ids) if start.success is False]
    if arm == "explore":
        return [_child(start, f"{arm}/{start.id}/{n}", arm, 0) for start in starts for n in range(settings.width)]
    return [_child(start, f"{arm}/{start.id}/{seed}", arm, seed) for start in starts for seed in range(settings.seeds)]


def _extend_wave(state: ProbeState, session: ProbeSession) -> list[EditTrace]:
    arm, settings = state["arm"], session.settings
    if arm in (None, "start") or state["depth"] >= (settings.depth if arm == "explore" else settings.steps):
        return []
    width = settings.width if arm == "explore" else 1
    parents = [trace for trace in session.folder.traces(state["wave"]) if not trace.success]
    return [_child(parent, f"{parent.id}.{n}", parent.arm, parent.seed) for parent in parents for n in range(width)]


def _child(parent: EditTrace, name: str, arm: Arm, seed: int) -> EditTrace:
    return EditTrace(id=name, arm=arm, start=parent.start, seed=seed, depth=parent.depth + 1, before=parent.outcome)
