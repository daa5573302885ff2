"""The Decision agent. Its prompt is decide.prompt."""

from macgraph.learning.agents import ask_agent, brief, refuse_unusable
from macgraph.learning.budget import stop_learning, within_budget
from macgraph.learning.learn_session import LearnSession
from macgraph.models.replies import object_schema
from macgraph.state.example import Json, one_line
from macgraph.state.learn import LearnState, cluster_of, next_rule_id
from macgraph.state.rules import Action, Edit, Rule, count_budgeted, is_drafted, model_rules
from macgraph.state.run import Update
from macgraph.state.tries import Cluster

REASONING_CHARS = 240


@within_budget
def decide(state: LearnState, session: LearnSession) -> Update:
    """Algorithm 1, line 7: add, edit or remove a rule, within the rule budget."""
    if state["refining"]:  # the Editor has a rejected rule to narrow
        return {}
    changeable = {number: rule for number, rule in enumerate(model_rules(state["rules"]), 1) if not rule.get("pinned")}
    actions: list[Action] = ["add"] if count_budgeted(state["rules"]) < session.settings.max_rules else []
    cluster, new_id = cluster_of(state), next_rule_id(state)
    if actions and cluster and session.settings.asks_about_phrases and session.settings.has_small_writer:
        return {"proposal": _decide_by_blame(cluster, list(changeable.values()), state, session)}
    if cluster and "rule" in cluster["errors"][0] and actions:
        changeable = {n: rule for n, rule in changeable.items() if rule["id"] == cluster["errors"][0]["rule"]}
    elif actions and cluster and cluster["errors"][0]["kind"] not in session.task.errors.excess:
        # A rule that was written for other errors would come to be about two things.
        changeable = {n: rule for n, rule in changeable.items() if _source_cluster(rule) in (None, cluster["name"])}
    elif actions and cluster and session.settings.has_small_writer:
        # A small model cannot tell which rule caused a false alarm, and would spoil the first.
        reasoning = "These are marked by mistake, so they need an exclusion."
        edit = Edit(action="add", rule_id=new_id, old="", new="", reasoning=reasoning, proposed_by="decision")
        return {"proposal": edit}
    if changeable:  # a drafted rule stands for a label, so only pruning may find it needless
        actions += ["edit"] if actions and all(map(is_drafted, changeable.values())) else ["edit", "remove"]
    if not actions:
        return stop_learning("the rule budget is full, and no rule in it is the agents' to change")
    briefing, schema = brief(state, session.settings), _build_schema(actions, changeable)
    try:
        [reply] = ask_agent("decision", briefing, session, schema, actions=", ".join(actions))
        return {"proposal": _parse_proposal(reply, actions, changeable, new_id)}
    except ValueError as problem:
        return refuse_unusable("decision", problem)


def _decide_by_blame(cluster: Cluster, changeable: list[Rule], state: LearnState, session: LearnSession) -> Edit:
    """Each false alarm names its rule, which leaves nothing that a small model would decide better."""
    blamed = next((rule for rule in changeable if rule["id"] == cluster["errors"][0].get("rule")), None)
    edit = Edit(action="add", rule_id=next_rule_id(state), old="", new="", reasoning="", proposed_by="decision")
    if "rule" not in cluster["errors"][0]:
        return {**edit, "reasoning": f"No rule marks {cluster['size']} labelled phrase(s) of this kind."}
    if blamed and not brief(state, session.settings).failures:
        reasoning = f"It marks {cluster['size']} phrase(s) by mistake."
        return {**edit, "action": "edit", "rule_id": blamed["id"], "old": blamed["text"], "reasoning": reasoning}
    return {**edit, "reasoning": f"{cluster['size']} phrase(s) are marked by mistake, and need an exception."}


def _source_cluster(rule: Rule) -> str | None:
    return rule.get("provenance", {}).get("cluster")


def _build_schema(actions: list[Action], changeable: dict[int, Rule]) -> Json:
    return object_schema(
        reasoning={"type": "string", "maxLength": REASONING_CHARS},
        action={"type": "string", "enum": actions},
        rule_number={"type": "integer", "enum": list(changeable) or [0]},
    )


def _parse_proposal(reply: dict[str, Json], actions: list[Action], changeable: dict[int, Rule], new_id: str) -> Edit:
    wanted = one_line(str(reply.get("action"))).lower()
    action = next((action for action in actions if action == wanted), None)
    if action is None:
        raise ValueError(f'the action "{wanted[:20]}" is not one of {", ".join(actions)}')
    reasoning = one_line(str(reply.get("reasoning") or ""))[: 4 * REASONING_CHARS]
    proposal = Edit(action=action, rule_id=new_id, old="", new="", reasoning=reasoning, proposed_by="decision")
    if action == "add":
        return proposal
    number = one_line(str(reply.get("rule_number")))[:20]
    if not number.isdecimal() or int(number) not in changeable:
        raise ValueError(f"there is no rule {number} that may be changed")
    rule = changeable[int(number)]
    return {**proposal, "rule_id": rule["id"], "old": rule["text"]}
