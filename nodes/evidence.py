"""Find what is lost without each rule, and store it for the report."""

from macgraph.models.limits import BudgetSpent
from macgraph.nodes.match import errors_gone
from macgraph.runtime.session import Session
from macgraph.state.evidence import FORMAT, Evidence, RuleEvidence, Weight
from macgraph.state.example import Example
from macgraph.state.learn import LearnState, chosen
from macgraph.state.rules import Rule
from macgraph.store.files import write_json
from macgraph.tasks.scoring import answered_by_both, before_and_after, gain_interval, paired_scores


def write_evidence(state: LearnState, session: Session, shown: dict[str, list[Example]]) -> None:
    rules = chosen(state)["rules"]
    evidence = Evidence(format=FORMAT, version=chosen(state)["number"], rules=[], scores={}, marks={})
    for name, examples in shown.items():
        try:
            found = session.annotator.answers(examples, rules).found
            old = session.matches(examples, state["start"]["rules"])
        except BudgetSpent:
            continue
        if scores := before_and_after(session.task, old, session.annotator.match(examples, found)):
            evidence["scores"][name] = scores
            evidence["marks"][name] = {
                e.id: session.task.present(e.text, found[e.id]) for e in examples if e.id in found
            }
    for rule in rules:
        private = session.quotes_any_split(rule)
        evidence["rules"].append(RuleEvidence(rule=rule, private=private, weight=_weight(rule, rules, session)))
    write_json(session.folder.evidence_file, evidence)


def _weight(rule: Rule, rules: list[Rule], session: Session) -> Weight | None:
    if "pattern" not in rule and not session.settings.weigh_prose:
        return None
    others = [other for other in rules if other is not rule]
    try:
        lacking, whole = (session.matches(session.data.val, these) for these in (others, rules))
    except BudgetSpent:
        return None
    if not answered_by_both(lacking, whole):
        return None
    before, after = paired_scores(session.task, lacking, whole)
    return Weight(
        loss=round(after - before, 1),
        interval=gain_interval(session.task, lacking, whole),
        fixes=errors_gone(lacking, whole),
        breaks=errors_gone(whole, lacking),
    )
