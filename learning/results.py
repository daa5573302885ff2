"""What a run ends with: its summary and its constitution."""

from dataclasses import asdict

from macgraph.engine.rule_labels import label_rules
from macgraph.learning.concept_evidence import list_uncovered
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.policy import split_policy
from macgraph.learning.screening import warn_of_quotations
from macgraph.learning.split import read_splits
from macgraph.rules.concept.sources import identify_sources
from macgraph.rules.kinds import list_concepts
from macgraph.rules.pattern.builtin import list_untested_identifiers
from macgraph.state.constitution import ConstitutionFile, WithoutExamples, build_constitution
from macgraph.state.example import Json
from macgraph.state.learn import LearnState, combination_of, count_agent_verdicts, shipped_version
from macgraph.state.rules import Rule, count_budgeted
from macgraph.store.run_folder import FORMAT
from macgraph.tasks.scoring import summarise_matches
from macgraph.tasks.spans.errors import MISSED
from macgraph.tasks.spans.metrics import MOSTLY


def summarise_run(
    state: LearnState, session: LearnSession, scores: dict[str, Json], gaps: list[str]
) -> dict[str, Json]:
    """The content of the run's summary file. `gaps` are warnings of what the scores leave out."""
    shipped = shipped_version(state)
    warnings = warn_of_quotations(shipped["rules"], session) + gaps
    if state["stop"] and (latest := state["latest"]) and latest["score"] is None:
        warnings.append(
            f"Version {latest['number']} was not validated, because {state['stop']}, so an earlier one was kept; "
            "`macgraph fork` with a larger budget goes on from it."
        )
    if session.settings.no_model and not count_budgeted(shipped["rules"]):
        warnings.append("No pattern helped on validation data; label more examples, or learn with a model.")
    if uncovered := _list_uncovered_labels(label_rules(shipped["rules"], session.data.train), scores, session):
        warnings.append(f"No rule covers {', '.join(uncovered)}, so most of that may be missed.")
    policy = _summarise_policy(state, session) if session.settings.policy else None
    if policy and policy["labelled"] < policy["documents"]:
        step = max(step["step"] for step in session.folder.journal.steps() if step["kind"] == "policy") - 1
        warnings.append(
            f"{policy['documents'] - policy['labelled']} document(s) have no labels; if a budget ran out, "
            f"`macgraph fork {session.folder.path} --step {step} --out NEW` with a larger one labels them."
        )
    if unmended := [change["example"] for change in state["corrected"] if not change["by"]]:
        warnings.append(f"The corrections to {', '.join(dict.fromkeys(unmended))} could not be made to hold.")
    warnings += filter(None, [session.manifest.test_caveat])
    refused = state["sign_off"] is not None and state["sign_off"]["decision"] == "refuse"
    status = "refused" if refused else "failed" if set(count_agent_verdicts(state)) == {"unusable"} else "done"
    budget, data = session.gateway.budget, session.data
    return {
        "format": FORMAT,
        "status": status,
        "stopped_early": state["stop"],
        "corrections": _summarise_corrections(state, session),
        "version": shipped["number"],
        "rules": [rule["text"] for rule in shipped["rules"]],
        "rule_examples": [rule.get("example") for rule in shipped["rules"]],
        "combination": combination_of(shipped),
        "untested_identifiers": list_untested_identifiers(shipped["rules"], [*data.train, *data.val, *data.test]),
        "batches": state["batch_number"],
        "examples": {name: len(examples) for name, examples in vars(session.data).items()},
        "verdicts": state["verdicts"],
        **scores,
        "agreement": session.folder.evidence().get("agreement"),
        "policy": policy,
        "uncovered": uncovered,
        "usage": asdict(budget.spent) | {"by_role": {role: asdict(used) for role, used in budget.by_role.items()}},
        "warnings": warnings,
    }


def _list_uncovered_labels(rules: list[Rule], scores: dict[str, Json], session: LearnSession) -> list[str]:
    """The labels that no rule was made for, unless the held-out data shows that other rules mark most of them."""
    settings = session.settings
    if settings.task != "spans" and not settings.concepts:
        return []
    clusters = {rule.get("provenance", {}).get("cluster") for rule in rules}
    labels = list_uncovered(rules, session) if settings.concepts else settings.labels
    own = {rule.get("label") for rule in rules}
    leaked = {k: v for each in scores.values() if each for k, v in each["after"].get("leakage_by_label", {}).items()}
    unruled = (label for label in labels if label not in own and f"{MISSED}: {label}" not in clusters)
    return [label for label in unruled if leaked.get(label, 100) >= MOSTLY]


def _summarise_corrections(state: LearnState, session: LearnSession) -> dict[str, Json] | None:
    if not (made := session.corrections):
        return None
    counts = {"checks": len(made.checks), "always": len(made.always), "never": len(made.never)}
    return counts | {"changes": state["corrected"]}


def _summarise_policy(state: LearnState, session: LearnSession) -> dict[str, Json]:
    edits = [made["edit"] for made in state["accepted"]]
    removed = {edit["rule_id"] for edit in edits if edit["action"] == "remove" or edit.get("by_hand")}
    accepted = (edit for edit in edits if edit["rule_id"] not in removed)
    drafted = [{"text": edit["new"], "cites": edit["cites"]} for edit in accepted if "cites" in edit]
    cited = {rule["cites"] for rule in drafted}
    given, labelled = (
        sum(example.is_model_labelled for split in vars(data).values() for example in split)
        for data in (read_splits(session.folder, session.manifest, with_model_labels=False), session.data)
    )
    unused = [sentence.text for sentence in split_policy(session.settings.policy) if sentence.text not in cited]
    return {"rules": drafted, "unused": unused, "documents": given, "labelled": labelled}


def build_final_constitution(state: LearnState, session: LearnSession, scores: dict[str, Json]) -> ConstitutionFile:
    model = session.gateway.backends["annotator"].model
    rules = label_rules(shipped_version(state)["rules"], session.data.train)
    constitution = build_constitution(rules, shipped_version(state).get("combination"), session.settings, model)
    constitution.weights = session.get_recogniser().weights.digest if list_concepts(rules) else None
    constitution.sources = identify_sources(rules)
    constitution.corrections = session.corrections.digest if session.corrections else None
    constitution.scores = {name: compared["after"] for name, compared in scores.items() if compared}
    if state["with_retrieval"] and (best := state["best"]):
        matches = list(session.validated(best).values())  # on record already
        alone = {"validation": summarise_matches(session.task, matches)} if matches else {}
        constitution.without_examples = WithoutExamples(combination=combination_of(best), scores=alone)
    constitution.signed_off_by = state["sign_off"]["by"] if state["sign_off"] else None
    return constitution.with_digest()
