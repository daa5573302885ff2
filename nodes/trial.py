from macgraph.nodes.budget import within_budget
from macgraph.nodes.match import sample_errors
from macgraph.runtime.session import Session
from macgraph.state.learn import LearnState, Mistake, Trial, Update, proposal_of
from macgraph.state.rules import apply_edit
from macgraph.tasks.scoring import Matches, paired_scores

CHANGES_KEPT = 8


@within_budget
def trial(state: LearnState, session: Session) -> Update:
    """Algorithm 1, line 15: score the edited rules on the same batch. The old rules' replies are on record."""
    batch = session.examples(state["batch"])
    old = session.matches(batch, state["rules"])
    new = session.matches(batch, apply_edit(state["rules"], proposal_of(state)))
    before, after = paired_scores(session.task, old, new)
    lost = len(old) - len(new)
    return {"trial": Trial(before=before, after=after, answers_lost=lost, fixed=_gone(old, new), broke=_gone(new, old))}


def _gone(first: Matches, second: Matches) -> list[Mistake]:
    """Errors in the first that the second does not make."""
    kept = {(name, error["kind"], error["phrase"]) for name, match in second.items() for error in match.errors}
    errors = (error for name, match in first.items() if name in second for error in match.errors)
    return sample_errors([e for e in errors if (e["example"], e["kind"], e["phrase"]) not in kept], CHANGES_KEPT, "")
