from macgraph.nodes.agents import one_line
from macgraph.nodes.asking import ask_person
from macgraph.runtime.session import Session
from macgraph.state.learn import LearnState, Refusal, Update, proposal_of
from macgraph.state.review import EditAnswer
from macgraph.state.rules import apply_edit, rule_diff


def review(state: LearnState, session: Session) -> Update:
    """With --review, a person approves, rewords or refuses each edit that passed the gate."""
    if not session.settings.review:
        return {}
    edit, refusal = proposal_of(state), state["refusal"]
    choices = ["approve", "reword", "refuse"]
    if edit["action"] == "remove":
        choices.remove("reword")
    if refusal:  # of the person's own wording, by lint
        choices.remove("approve")
    question = {
        "kind": "edit",
        "batch": state["batch_number"],
        "edit": edit,
        "diff": rule_diff(state["rules"], apply_edit(state["rules"], edit)),
        "metric": session.task.metric,
        "trial": state["trial"],
        "problem": f"That wording was not tried: {refusal['reason']}." if refusal else None,
        "choices": choices,
    }
    answer = ask_person(question, EditAnswer, state, session, edit=edit)
    if answer.decision == "approve":
        return {"approved_by": answer.by}
    if answer.decision == "refuse":
        return {"refusal": Refusal(verdict="refused", reason=f"a reviewer refused it: {one_line(answer.reason)}")}
    return {"proposal": {**edit, "new": one_line(answer.text), "proposed_by": "person"}, "trial": None, "refusal": None}
