"""Score the chosen rules, find what is lost without each, and store that for the report."""

from macgraph.learning.budget import describe_spent
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.trials import find_fixed_errors
from macgraph.models.limits import BudgetExceededError
from macgraph.state.combination import Combination
from macgraph.state.evidence import FORMAT, Ablation, Evidence, RuleEvidence
from macgraph.state.example import Example, Json
from macgraph.state.learn import LearnState, combination_of, shipped_version
from macgraph.state.rules import Rule, needs_model
from macgraph.store.files import write_json
from macgraph.tasks.scoring import Matches, bootstrap_gain, list_shared, score_pair, summarise_gain


def write_evidence(
    state: LearnState, session: LearnSession, shown: dict[str, list[Example]]
) -> tuple[dict[str, Json], list[str]]:
    """Write the evidence file. Returns each split's scores before and after, or None, and any warnings."""
    shipped = shipped_version(state)
    rules, combination = shipped["rules"], combination_of(shipped)
    evidence = Evidence(
        format=FORMAT, version=shipped["number"], rules=[], combination=combination, scores={}, marks={}
    )
    warnings = []
    whole: dict[str, Matches] = {}
    for name, examples in shown.items():
        try:
            old = session.matches(examples, state["start"]["rules"], combination_of(state["start"]))
            found = session.answers(examples, rules, combination).found
        except BudgetExceededError as spent:
            warnings.append(f"There is no {name} score, because {describe_spent(spent)}.")
            continue
        whole[name] = session.match(examples, found)
        if left_out := len(examples) - len(list_shared(old, whole[name])):
            warnings.append(f"The annotator could not answer {left_out} {name} example(s); the scores leave them out.")
        if scores := summarise_gain(session.task, old, whole[name]):
            evidence["scores"][name] = scores
            answered = (example for example in examples if example.id in found)
            evidence["marks"][name] = {e.id: session.task.present(e.text, found[e.id]) for e in answered}
    for rule in rules:
        weight = _ablate_rule(rule, rules, combination, whole.get("validation", {}), session)
        evidence["rules"].append(RuleEvidence(rule=rule, private=session.quotes_any_split(rule), weight=weight))
    write_json(session.folder.evidence_file, evidence)
    return {name: evidence["scores"].get(name) for name in shown}, warnings


def _ablate_rule(
    rule: Rule, rules: list[Rule], combination: Combination, whole: Matches, session: LearnSession
) -> Ablation | None:
    if not whole or (needs_model(rule) and not session.settings.weigh_prose):
        return None
    try:
        ablated = session.matches(session.data.val, [other for other in rules if other is not rule], combination)
    except BudgetExceededError:
        return None
    if not list_shared(ablated, whole):
        return None
    before, after = score_pair(session.task, ablated, whole)
    return Ablation(
        loss=round(after - before, 1),
        interval=bootstrap_gain(session.task, ablated, whole),
        fixes=find_fixed_errors(ablated, whole),
        breaks=find_fixed_errors(whole, ablated),
    )
