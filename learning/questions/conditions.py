"""Choose among statements about a whole text by asking them about training texts."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean, pstdev

from macgraph.engine.annotating.askers import ask_conditions
from macgraph.learning.agents import brief
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.writing import AskForWordings
from macgraph.learning.screening import lint_edit
from macgraph.rules.prose.condition import OPENING, Condition, parse_condition, to_log_odds
from macgraph.state.example import Example
from macgraph.state.learn import LearnState
from macgraph.state.rules import Edit
from macgraph.state.run import Update

TO_FIT, NOT_TO_FIT = 8, 16  # texts
LEAST_SPREAD = 0.5  # in log odds, so that a few answers that happen to agree do not look like a sharp rule


def write_condition(proposal: Edit, ask: AskForWordings, state: LearnState, session: LearnSession) -> Update | None:
    """The edit with the best wording for the class that the errors should have had. None if they name no class."""
    briefing = brief(state, session.settings)
    if not (label := briefing.cluster and briefing.cluster["errors"][0]["group"]):
        return None
    texts = ask(replace(briefing, opening=OPENING.format(label)), state["wordings"])
    edits: list[Edit] = [{**proposal, "new": text} for text in texts]
    valid = [edit for edit in edits if not lint_edit(edit, state, session)]
    return {"proposal": choose_condition(valid, label, session) or (valid or edits)[0]}


def choose_condition(edits: Sequence[Edit], label: str, session: LearnSession) -> Edit | None:
    """The edit whose sentence best tells the class's texts from the others. None if none can be asked."""
    parsed = {own.statement: edit for edit in edits if (own := parse_condition(edit["new"])) and own.label == label}
    best = find_sharpest(list(parsed), session.data.train, lambda example: example.label == label, session)
    return {**parsed[best.statement], "question": best.definition} if best else None


def find_sharpest(
    statements: list[str], examples: list[Example], should_fit: Callable[[Example], bool], session: LearnSession
) -> Condition | None:
    """The one that best parts the texts that it should fit from the others, with a threshold halfway between them."""
    if not statements or not session.asker.gives_probabilities:
        return None
    conditions = [Condition("", statement) for statement in statements]
    drawn = random.Random(session.settings.seed).sample(examples, len(examples))
    fit, unfit = ([example for example in drawn if should_fit(example) == is_own] for is_own in (True, False))
    sides = [_ask(conditions, side, session) for side in (fit[:TO_FIT], unfit[:NOT_TO_FIT])]
    if not all(sides):
        return None

    def measure_separation(condition: Condition) -> float:
        yes, no = ([answers[condition] for answers in side] for side in sides)
        return (fmean(yes) - fmean(no)) / max(LEAST_SPREAD, (pstdev(yes) + pstdev(no)) / 2)

    best = max(conditions, key=measure_separation)
    halfway = fmean(fmean(answers[best] for answers in side) for side in sides)
    threshold = min(max(float(f"{1 / (1 + math.exp(-halfway)):.2g}"), 0.001), 0.99)
    return replace(best, threshold=threshold)


def _ask(conditions: list[Condition], examples: list[Example], session: LearnSession) -> list[dict[Condition, float]]:
    """The log odds of Yes, for each text that got all its answers."""
    answers = ask_conditions([(example.text, conditions) for example in examples], session.asker)
    return [{each: to_log_odds(sure) for each, sure in own.items()} for own, failure in answers if not failure]
