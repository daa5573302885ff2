from macgraph.learning.evidence import write_evidence
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.reviewer import ask_reviewer
from macgraph.learning.screening import warn_of_quotations
from macgraph.state.combination import describe_combination
from macgraph.state.learn import LearnState, Update, Version, combination_of, shipped_version
from macgraph.state.review import SignOffAnswer, SignOffQuestion
from macgraph.state.rules import describe_edit
from macgraph.store.journal import Step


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
    versions: Update = {"best": shipped["number"], "latest": latest["number"]}
    answer = ask_reviewer(question, SignOffAnswer, state["step"], session.folder, **versions)
    instead = {"best": latest, "with_retrieval": None} if answer.decision == "latest" else {}
    return {"sign_off": answer.model_dump(), **instead}


def _list_missing_edits(shipped: Version, latest: Version, steps: list[Step]) -> list[dict[str, str]]:
    texts = {rule["text"] for rule in shipped["rules"]}
    lacking = []
    for step in steps:
        edit = step.get("edit")
        if not edit or not step.get("approved_by"):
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
