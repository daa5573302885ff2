"""Write a finished step to the run's journal, and tell whoever is watching."""

from typing import cast

from macgraph.learning.learn_session import Session
from macgraph.state.example import Json
from macgraph.state.learn import OF_A_PATTERN, LearnState, Update
from macgraph.state.rules import is_about_a_pattern
from macgraph.store.journal import Step


def record_step(state: LearnState, session: Session, update: Update, **details: Json) -> Update:
    update = {**update, "step": state["step"] + 1}
    after = cast(LearnState, {**state, **update})
    step = cast(Step, {"step": after["step"], "batch": after["batch_number"], "version": after["version"], **details})
    session.folder.journal.record(step, after)
    session.on_step(step)
    return update


def record_try(state: LearnState, session: Session, update: Update, verdict: str, **details: Json) -> Update:
    """End the edit under way."""
    counted = OF_A_PATTERN + verdict if state["proposal"] and is_about_a_pattern(state["proposal"]) else verdict
    verdicts = {**state["verdicts"], counted: state["verdicts"].get(counted, 0) + 1}
    cleared: Update = {
        "candidates": [],
        "proposal": None,
        "trial": None,
        "refusal": None,
        "approved_by": None,
        "verdicts": verdicts,
    }
    tried = {"kind": "edit", "verdict": verdict, "edit": state["proposal"], "trial": state["trial"]}
    return record_step(state, session, update | cleared, **tried, **details)
