from dataclasses import asdict

from macgraph.models.limits import BudgetSpent
from macgraph.nodes.budget import stop_reason
from macgraph.nodes.evidence import write_evidence
from macgraph.nodes.lint import quotations
from macgraph.runtime.session import Session
from macgraph.state.constitution import ConstitutionFile, constitution_for
from macgraph.state.example import Example, Json
from macgraph.state.learn import LearnState, Update, agents_verdicts, chosen
from macgraph.store.files import write_json
from macgraph.store.run_folder import FORMAT
from macgraph.tasks.scoring import answered_by_both, before_and_after


def finish(state: LearnState, session: Session) -> Update:
    """Score the chosen rules on held-out data, which has steered nothing, and write the results."""
    session.gateway.keep_back = 0
    warnings = quotations(chosen(state)["rules"], session)
    scores = {
        name: _compare(name, examples, state, session, warnings)
        for name, examples in (("validation", session.data.val), ("test", session.data.test))
    }
    if session.settings.no_model and not chosen(state)["rules"]:
        warnings.append("No pattern helped on validation data; label more examples, or learn with a model.")
    write_evidence(state, session, {"validation": session.data.val, "test": session.data.test})
    refused = state["sign_off"] is not None and state["sign_off"]["decision"] == "refuse"
    status = "refused" if refused else "failed" if set(agents_verdicts(state)) == {"unusable"} else "done"
    budget = session.gateway.budget
    summary = {
        "format": FORMAT,
        "status": status,
        "stopped_early": state["stop"],
        "version": chosen(state)["number"],
        "rules": [rule["text"] for rule in chosen(state)["rules"]],
        "batches": state["batch_number"],
        "examples": {name: len(examples) for name, examples in vars(session.data).items()},
        "verdicts": state["verdicts"],
        **scores,
        "usage": asdict(budget.spent) | {"by_role": {role: asdict(used) for role, used in budget.by_role.items()}},
        "warnings": warnings,
    }
    if status == "done":
        write_json(session.folder.constitution_file, _constitution(state, session, scores).model_dump(mode="json"))
    else:
        session.folder.constitution_file.unlink(missing_ok=True)  # left by a branch that Studio has rewound
    write_json(session.folder.summary_file, summary)
    return {"summary": summary}


def _compare(name: str, examples: list[Example], state: LearnState, session: Session, warnings: list[str]) -> Json:
    try:
        old, new = (session.matches(examples, version["rules"]) for version in (state["start"], chosen(state)))
    except BudgetSpent as spent:
        warnings.append(f"There is no {name} score, because {stop_reason(spent)}.")
        return None
    if left_out := len(examples) - len(answered_by_both(old, new)):
        warnings.append(f"The annotator could not answer {left_out} {name} example(s); the scores leave them out.")
    return before_and_after(session.task, old, new)


def _constitution(state: LearnState, session: Session, scores: dict[str, Json]) -> ConstitutionFile:
    model = session.gateway.backends["annotator"].model
    constitution = constitution_for(chosen(state)["rules"], session.settings, model)
    constitution.scores = {name: compared["after"] for name, compared in scores.items() if compared}
    constitution.signed_off_by = state["sign_off"]["by"] if state["sign_off"] else None
    return constitution
