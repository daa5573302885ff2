from typing import cast

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.reviewer import ask_reviewer
from macgraph.rules.kinds import get_kind
from macgraph.state.example import one_line
from macgraph.state.learn import LearnState, Refusal, Update, proposal_of
from macgraph.state.review import EditAnswer, EditQuestion
from macgraph.state.rules import (
    Edit,
    apply_edit,
    build_rule,
    definition_of,
    diff_rules,
    kind_of,
    needs_model,
    split_example,
)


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
        return {"refusal": Refusal(verdict="refused", reason=f"a reviewer refused it: {one_line(answer.reason)}")}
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
