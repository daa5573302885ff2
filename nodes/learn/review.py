"""The two questions to a reviewer: about an edit, and about the result."""

import re
from typing import cast

from macgraph.learning.evidence import write_evidence
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.given import ask_as_drafted, ask_edit_as_written
from macgraph.learning.reviewer import ask_reviewer
from macgraph.learning.screening import warn_of_quotations
from macgraph.rules.kinds import get_kind
from macgraph.state.example import one_line
from macgraph.state.inference import describe_combination
from macgraph.state.learn import (
    LearnState,
    Version,
    combination_of,
    make_current,
    proposal_of,
    shipped_version,
    veto_proposal,
)
from macgraph.state.review import EditAnswer, EditQuestion, SignOffAnswer, SignOffQuestion
from macgraph.state.rules import (
    Edit,
    apply_edit,
    build_rule,
    definition_of,
    describe_edit,
    diff_rules,
    keeps_words,
    kind_of,
    model_rules,
    needs_model,
    split_example,
)
from macgraph.state.run import Update
from macgraph.state.treatments import describe_treatments
from macgraph.state.tries import REFUSED, Refusal

_QUESTION = re.compile(r"(?i)\s*\bquestion:\s*`([^`]+)`")  # as the diff shows it


def review(state: LearnState, session: LearnSession) -> Update:
    """With --review, a person approves, rewords or refuses each edit that passed the gate."""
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
        "metric": session.metric if session.trial_scorer is session.task else session.trial_scorer.metric,
        "trial": state["trial"],
        "problem": f"That wording was not tried: {refusal['reason']}." if refusal else None,
        "choices": choices,
    }
    answer, update = ask_reviewer(question, EditAnswer, state, session, edit=edit)
    if answer.decision == "approve":
        return update | {"approved_by": answer.by}
    update |= veto_proposal(state, answer.reason, is_reworded=answer.decision == "reword")
    if answer.decision == "refuse":
        return update | {"refusal": Refusal(verdict="refused", reason=f"{REFUSED}: {one_line(answer.reason)}")}
    return update | {"proposal": _reword_edit(edit, one_line(answer.text), session), "trial": None, "refusal": None}


def _reword_edit(edit: Edit, text: str, session: LearnSession) -> Edit:
    """Apply a reviewer's wording. For a rule with a definition, such as a pattern, it is the new definition."""
    if needs_model(edit):
        question = _QUESTION.search(text)
        text, example = split_example(_QUESTION.sub("", text))
        reworded: Edit = {**edit, "new": text or edit["new"], "proposed_by": "person"}
        reworded = reworded if example is None else {**reworded, "example": example}
        if question:
            return {**reworded, "question": question[1]}
        asked = ask_edit_as_written(reworded, edit, session.settings)
        return ask_as_drafted(asked, session.settings) if "cites" in edit and "question" in asked else asked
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
    session.reserve_budget(state["rules"], for_validation=False)
    if session.owns_folder(state):  # or the evidence there is that of another branch
        write_evidence(state, session, {"validation": session.data.val})
    shipped = shipped_version(state)
    latest = state["latest"] or shipped
    question: SignOffQuestion = {
        "kind": "sign_off",
        "metric": session.metric,
        "version": shipped,
        "combination": describe_combination(combination_of(shipped)),
        "latest": latest,
        "lacks": _list_missing_edits(shipped, latest, state),
        "warnings": warn_of_quotations(shipped["rules"], session),
        "choices": ["approve", "refuse"] if latest["rules"] == shipped["rules"] else ["approve", "latest", "refuse"],
    }
    if treatments := session.settings.treatments:
        question["treatments"] = describe_treatments(treatments)
    if made := session.corrections:
        question["listed"] = {"always": made.always, "never": made.never}
    versions: Update = {"best": shipped["number"], "latest": latest["number"]}
    answer, update = ask_reviewer(question, SignOffAnswer, state, session, **versions)
    if answer.decision == "latest":
        update |= make_current(latest) | {"best": latest, "with_retrieval": None, "latest": None}
    return update | {"sign_off": answer.model_dump()}


def _list_missing_edits(shipped: Version, latest: Version, state: LearnState) -> list[dict[str, str]]:
    questions = {rule["text"]: rule.get("question") for rule in shipped["rules"]}
    lacking = []
    for accepted in state["accepted"]:
        edit = accepted["edit"]
        if not accepted["approved_by"] or ("cites" in edit and not model_rules(latest["rules"])):
            continue
        is_there = edit["new"] in questions and (not keeps_words(edit) or questions[edit["new"]] == edit["question"])
        if edit["old"] not in questions if edit["action"] == "remove" else is_there:
            continue
        if accepted["version"] < state["start"]["number"]:
            why = "a person's own list of rules left it out"
        elif accepted["version"] <= shipped["number"]:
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
