from macgraph.learning.reviewer import ask_reviewer
from macgraph.nodes.probe.strategist import find_strategy_problem
from macgraph.probing.session import ProbeSession
from macgraph.state.example import one_line
from macgraph.state.probe import ProbeState, Strategy
from macgraph.state.review import EditAnswer, EditQuestion
from macgraph.state.rules import Edit
from macgraph.state.run import Update

TRACES_SHOWN = 5


def review(state: ProbeState, session: ProbeSession) -> Update:
    """With --review, a person approves, rewords or refuses the next strategy."""
    strategies, number = list(state["strategies"]), state["reviewed"]
    strategy = strategies[number]
    traces = session.folder.traces(strategy["support"])
    lines = [f"{sum(bool(trace.success) for trace in traces)} of {len(traces)} like edits succeeded."]
    lines += [f"  {trace.edit}: {trace.detail}" for trace in traces[:TRACES_SHOWN]]
    name, reasoning = strategy["id"], "\n".join(lines)
    edit = Edit(action="add", rule_id=name, old="", new=strategy["text"], reasoning=reasoning, proposed_by="strategist")
    question: EditQuestion = {
        "kind": "edit",
        "batch": 0,
        "edit": edit,
        "diff": [f"+ {strategy['kind'].title()} strategy: {strategy['text']}"],
        "metric": "accuracy",
        "trial": None,
        "problem": None,
        "choices": ["approve", "reword", "refuse"],
    }

    def objection(given: EditAnswer) -> str | None:
        problem = find_strategy_problem(one_line(given.text), session) if given.decision == "reword" else None
        return problem and f"That wording was not taken: {problem}."

    answer, update = ask_reviewer(question, EditAnswer, state, session, objection, edit=edit)
    text = one_line(answer.text) if answer.decision == "reword" else strategy["text"]
    approved: Strategy = {**strategy, "text": text, "approved_by": answer.by}
    is_refused = answer.decision == "refuse"
    strategies[number : number + 1] = [] if is_refused else [approved]
    version = state["version"] + (answer.decision != "approve")
    update |= {"strategies": strategies, "reviewed": number + (not is_refused), "version": version}
    if not strategies:
        update["stop"] = "the reviewer refused every strategy"
    details = {"reason": one_line(answer.reason)} if is_refused else {"approved_by": answer.by}
    return session.record(state, update, "refused" if is_refused else "accepted", edit={**edit, "new": text}, **details)
