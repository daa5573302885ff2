"""The two questions to a reviewer: about an edit, and about the result."""

from typing import cast

from macgraph.learning.evidence import write_evidence
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.reviewer import ask_reviewer
from macgraph.learning.screening import warn_of_quotations
from macgraph.rules.kinds import get_kind
from macgraph.state.example import one_line
from macgraph.state.inference import describe_combination
from macgraph.state.learn import (
    REFUSED,
    LearnState,
    Refusal,
    Update,
    Version,
    combination_of,
    proposal_of,
    shipped_version,
)
from macgraph.state.review import EditAnswer, EditQuestion, SignOffAnswer, SignOffQuestion
from macgraph.state.rules import (
    Edit,
    apply_edit,
    build_rule,
    definition_of,
    describe_edit,
    diff_rules,
    kind_of,
    model_rules,
    needs_model,
    split_example,
)
from macgraph.store.journal import Step


def review(state: LearnState, session: LearnSession) -> Update:
    """With --review, a person approves, rewords or refuses each edit that passed the gate."""
    if not session.settings.review:
        return {}
    edit, refusal = proposal_of(state), state["refusal"]
    choices = ["approve", "reword", "refuse"]
    if edit["action"] == "remove":
        choices.remove("reword")
    if refusal:  # of the person's own wording, by lint
        choices.remove("approve")
    question: EditQuestion = {
        "kind": "edit",
        "batch": state["batch_number"],
        "edit": edit,
        "diff": diff_rules(state["rules"], apply_edit(state["rules"], edit)),
        "metric": session.task.metric,
        "trial": state["trial"],
        "problem": f"That wording was not tried: {refusal['reason']}." if refusal else None,
        "choices": choices,
    }
    answer = ask_reviewer(question, EditAnswer, state["step"], session.folder, edit=edit)
    if answer.decision == "approve":
        return {"approved_by": answer.by}
    if answer.decision == "refuse":
        return {"refusal": Refusal(verdict="refused", reason=f"{REFUSED}: {one_line(answer.reason)}")}
    return {"proposal": _reword_edit(edit, one_line(answer.text)), "trial": None, "refusal": None}


def _reword_edit(edit: Edit, text: str) -> Edit:
    """Apply a reviewer's wording. For a rule with a definition, such as a pattern, it is the new definition."""
    if needs_model(edit):
        text, example = split_example(text)
        reworded: Edit = {**edit, "new": text or edit["new"], "proposed_by": "person"}
        return reworded if example is None else {**reworded, "example": example}
    redefined = cast(Edit, {**edit, kind_of(edit): text, "new": "", "proposed_by": "person"})
    try:
        rule = get_kind(edit).normalise(build_rule(redefined))
        return cast(Edit, {**redefined, kind_of(edit): definition_of(rule), "new": rule["text"]})
    except ValueError:  # lint says why
        return {**redefined, "new": "(unreadable)"}


def sign_off(state: LearnState, session: LearnSession) -> Update:
    """With --review, show what would ship, and every approved edit that it lacks."""
    if not session.settings.review:
        return {}
    session.reserve_budget(for_validation=False)
    write_evidence(state, session, {"validation": session.data.val})
    shipped, steps = shipped_version(state), session.folder.journal.steps()
    scores = [step["score"] for step in steps if step["kind"] == "validation" and step["version"] == state["version"]]
    latest = Version(number=state["version"], rules=state["rules"], score=scores[-1] if scores else None)
    if combination := session.folder.journal.combination_at(state["version"]):
        latest["combination"] = combination
    question: SignOffQuestion = {
        "kind": "sign_off",
        "metric": session.task.metric,
        "version": shipped,
        "combination": describe_combination(combination_of(shipped)),
        "latest": latest,
        "lacks": _list_missing_edits(shipped, latest, steps),
        "warnings": warn_of_quotations(shipped["rules"], session),
        "choices": ["approve", "refuse"] if latest["rules"] == shipped["rules"] else ["approve", "latest", "refuse"],
    }
    if made := session.corrections:
        question["listed"] = {"always": made.always, "never": made.never}
    versions: Update = {"best": shipped["number"], "latest": latest["number"]}
    answer = ask_reviewer(question, SignOffAnswer, state["step"], session.folder, **versions)
    instead = {"best": latest, "with_retrieval": None} if answer.decision == "latest" else {}
    return {"sign_off": answer.model_dump(), **instead}


def _list_missing_edits(shipped: Version, latest: Version, steps: list[Step]) -> list[dict[str, str]]:
    texts = {rule["text"] for rule in shipped["rules"]}
    lacking = []
    for step in steps:
        edit = step.get("edit")
        if not edit or not step.get("approved_by") or ("cites" in edit and not model_rules(latest["rules"])):
            continue
        if edit["old"] not in texts if edit["action"] == "remove" else edit["new"] in texts:
            continue
        if step["version"] <= shipped["number"]:
            why = "a later change replaced it"
        elif latest["score"] is None or shipped["score"] is None:
            why = "the run ended before it could be validated"
        else:
            why = (
                f"version {shipped['number']} scored {shipped['score']:.1f} on validation, "
                f"and the latest version {latest['score']:.1f}"
            )
        lacking.append({"edit": describe_edit(edit), "why": why})
    return lacking
