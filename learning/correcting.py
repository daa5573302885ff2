"""Make a run's corrections hold for a version."""

from collections.abc import Sequence
from functools import cache

from macgraph.engine.annotating.annotators import build_annotator
from macgraph.engine.mentions.value_lists import ValueLists
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.mending import Mended, mend_rules
from macgraph.rules.concept.recogniser import load_recogniser, remember_predictions
from macgraph.rules.corrections import replace_run_corrections
from macgraph.state.errors import ModelError
from macgraph.state.example import Example, Json
from macgraph.state.learn import (
    Version,
    combination_of,
)
from macgraph.state.rules import Rule
from macgraph.tasks.registry import build_task


def hold_corrections(version: Version, session: LearnSession, room: int) -> Mended:
    """Mend a version, store the lists that it needs, and have the session mark with them from now on."""
    settings, combination, corrections = session.settings, combination_of(version), session.corrections
    assert corrections, "only reached in a run that has some"
    checks = [Example(str(n), check.text, (), check.document) for n, check in enumerate(corrections.checks)]
    asking = settings.prompts["annotator"], settings.annotator_temperature, settings.every_mention
    predict = cache(lambda: remember_predictions(load_recogniser(session.get_recogniser().weights)))

    def find(rules: list[Rule], lists: ValueLists) -> Sequence[Json]:
        # As they will be applied: the session's own concepts answer for a training text as if they had not seen it.
        annotator = build_annotator(build_task(settings), session.gateway, *asking, predict, lists=lists)
        answers = session.answers(checks, rules, combination, annotator)
        if answers.failures:
            raise ModelError(f"A correction cannot be checked: {next(iter(answers.failures.values()))}.")
        return [answers.found[check.id] for check in checks]

    mended = mend_rules(version["rules"], corrections.checks, [*session.data.train, *session.data.val], find, room)
    replace_run_corrections(session.folder.path, mended.corrections)
    session.load_corrections()
    return mended
