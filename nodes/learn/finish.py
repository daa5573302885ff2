from dataclasses import asdict

from macgraph.applying.rule_labels import with_pattern_labels
from macgraph.learning.evidence import write_evidence
from macgraph.learning.learn_session import Session
from macgraph.nodes.learn.lint import quotations
from macgraph.rules.pattern.builtin import KINDS, coverage_of
from macgraph.state.constitution import ConstitutionFile, WithoutExamples, constitution_for
from macgraph.state.example import Json
from macgraph.state.learn import LearnState, Update, agents_verdicts, chosen, combination_of
from macgraph.state.rules import Rule, budgeted
from macgraph.store.files import write_json
from macgraph.store.run_folder import FORMAT
from macgraph.tasks.scoring import figures


def finish(state: LearnState, session: Session) -> Update:
    """Score the chosen rules on held-out data, which has steered nothing, and write the results."""
    session.gateway.keep_back = 0
    warnings = quotations(chosen(state)["rules"], session)
    scores, gaps = write_evidence(state, session, {"validation": session.data.val, "test": session.data.test})
    warnings += gaps
    if state["stop"] and state["version"] not in (state["validated"], chosen(state)["number"]):
        warnings.append(
            f"Version {state['version']} was not validated, because {state['stop']}, so an earlier one was kept; "
            "`macgraph fork` with a larger budget goes on from it."
        )
    if session.settings.no_model and not budgeted(chosen(state)["rules"]):
        warnings.append("No pattern helped on validation data; label more examples, or learn with a model.")
    refused = state["sign_off"] is not None and state["sign_off"]["decision"] == "refuse"
    status = "refused" if refused else "failed" if set(agents_verdicts(state)) == {"unusable"} else "done"
    budget = session.gateway.budget
    summary = {
        "format": FORMAT,
        "status": status,
        "stopped_early": state["stop"],
        "version": chosen(state)["number"],
        "rules": [rule["text"] for rule in chosen(state)["rules"]],
        "rule_examples": [rule.get("example") for rule in chosen(state)["rules"]],
        "combination": combination_of(chosen(state)),
        "untested_identifiers": _untested_identifiers(chosen(state)["rules"], session),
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


def _untested_identifiers(rules: list[Rule], session: Session) -> list[str]:
    kinds = {rule.get("pattern") for rule in rules}
    examples = [*session.data.train, *session.data.val, *session.data.test] if kinds.intersection(KINDS) else []
    return [each.name for each in coverage_of(examples) if each.kind in kinds and not each.found]


def _constitution(state: LearnState, session: Session, scores: dict[str, Json]) -> ConstitutionFile:
    model = session.gateway.backends["annotator"].model
    rules = with_pattern_labels(chosen(state)["rules"], session.data.train, session.task)
    constitution = constitution_for(rules, chosen(state).get("combination"), session.settings, model)
    constitution.scores = {name: compared["after"] for name, compared in scores.items() if compared}
    if state["with_retrieval"] and (best := state["best"]):
        matches = list(session.validated(best).values())  # on record already
        alone = {"validation": figures(session.task, matches)} if matches else {}
        constitution.without_examples = WithoutExamples(combination=combination_of(best), scores=alone)
    constitution.signed_off_by = state["sign_off"]["by"] if state["sign_off"] else None
    return constitution.with_digest()
