"""The invented example that goes with a new prose rule."""

from macgraph.learning.learn_session import LearnSession
from macgraph.state.rules import Edit, Rule
from macgraph.state.tries import Mistake


def add_rule_example(edit: Edit, errors: list[Mistake], rules: list[Rule], session: LearnSession) -> Edit:
    """Give an edit its rule's existing example or, failing that, a disguised training sentence."""
    kept = next((rule.get("example") for rule in rules if rule["id"] == edit["rule_id"]), None)
    if kept:
        return {**edit, "example": kept}
    # An example is answered in the text of a reply, which would draw a model away from native calls.
    wanted = session.settings.rule_examples and session.settings.task != "text" and not session.settings.native_tools
    wanted = wanted and not session.settings.asks_conditions  # none is shown
    # Whole documents have whole sentences, and show which words are common.
    source_of = session.excerpts.source_of
    errors = [{**error, "example": source_of(error["example"])} for error in errors]
    if wanted and errors and (invented := session.disguiser.example_for(errors)):
        return {**edit, "example": invented[0], "example_from": invented[1]}
    return edit
