"""Score the chosen rules, find what is lost without each, and store that for the report."""

from macgraph.learning.budget import describe_spent
from macgraph.learning.concept_evidence import trace_tradeoff, weigh_concepts
from macgraph.learning.learn_session import AGREEMENT, LearnSession
from macgraph.learning.trials import find_fixed_errors
from macgraph.models.limits import BudgetExceededError
from macgraph.state.evidence import FORMAT, Ablation, Evidence, RuleEvidence
from macgraph.state.example import Example, Json
from macgraph.state.inference import WITHOUT_MODEL, InferenceConfig
from macgraph.state.learn import LearnState, combination_of, shipped_version
from macgraph.state.rules import Rule, marking_rules, model_rules, needs_model
from macgraph.store.files import write_json
from macgraph.tasks.protocol import Match, sum_counts
from macgraph.tasks.scoring import (
    Matches,
    bootstrap_gain,
    bootstrap_scores,
    list_shared,
    percentile_interval,
    score_pair,
    summarise_gain,
    summarise_matches,
)
from macgraph.tasks.spans.metrics import leakage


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
            warnings.append(f"There is no {name} score, because {describe_spent(spent, session)}.")
            continue
        whole[name] = session.match(examples, found)
        if left_out := len(examples) - len(list_shared(old, whole[name])):
            warnings.append(f"The annotator could not answer {left_out} {name} example(s); the scores leave them out.")
        if any(example.is_model_labelled for example in examples):
            if whole[name]:
                figures = summarise_matches(session.task, list(whole[name].values()))
                evidence["agreement"] = {"split": name, **figures, "metric": AGREEMENT}
        elif scores := summarise_gain(session.task, old, whole[name]):
            evidence["scores"][name] = scores
            answered = (example for example in examples if example.id in found)
            evidence["marks"][name] = {e.id: session.task.present(e.text, found[e.id]) for e in answered}
    concepts = weigh_concepts(rules, session)
    for rule in rules:
        weight = _ablate_rule(rule, rules, combination, whole.get("validation", {}), session)
        evidence["rules"].append(RuleEvidence(rule=rule, private=session.quotes_any_split(rule), weight=weight))
        if rule["id"] in concepts:
            evidence["rules"][-1]["concept"] = concepts[rule["id"]]
    if tradeoff := trace_tradeoff(rules, session):
        evidence["tradeoff"] = tradeoff
    if (aim := session.settings.max_leak) is not None:
        scored = [(name, whole[name]) for name in evidence["scores"]]
        unshown = f"No held-out example that a person labelled shows whether the aim of {aim:g}% leakage is met."
        warnings += _check_leak_aim(*scored[-1], aim) if scored else [unshown]
    write_json(session.folder.evidence_file, evidence)
    return {name: evidence["scores"].get(name) for name in shown}, warnings


def bound_leakage(matches: list[Match]) -> tuple[float, float]:
    """A 95% interval. With few leaks or none, the bootstrap is too sure of itself; the rule of three is not."""
    counts, (low, high) = sum_counts(matches), percentile_interval(bootstrap_scores(leakage, matches))
    return low, max(high, 300 / max(3, counts["offset_tp"] + counts["offset_fn"]))


def _check_leak_aim(split: str, matches: Matches, aim: float) -> list[str]:
    """A warning, unless the upper end of the leakage's 95% interval is within the aim."""
    counts = sum_counts(matches.values())
    _, bound = bound_leakage(list(matches.values()))
    leaked = f"{leakage(counts):.1f}% leaked on {split} data"
    if leakage(counts) > aim:
        return [f"The aim of {aim:g}% leakage is not met: {leaked}; label more, or fork with a lower aim."]
    if bound > aim:
        return [
            f"The data cannot show that the aim of {aim:g}% is met: {leaked}, but it could be {bound:.1f}%; label more."
        ]
    return []


def _ablate_rule(
    rule: Rule, rules: list[Rule], combination: InferenceConfig, whole: Matches, session: LearnSession
) -> Ablation | None:
    if not whole or (needs_model(rule) and not session.settings.weigh_prose):
        return None
    try:
        others = [other for other in rules if other is not rule]
        # Without the last prose rule, a list that has others would not fall back on the model's own judgement.
        is_model_idle = (
            needs_model(rule) and marking_rules(others) and not (model_rules(others) or combination["shots"])
        )
        ablated = session.matches(session.data.val, others, WITHOUT_MODEL if is_model_idle else combination)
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
