"""Write a rule as a question: brief the writer in several ways, and keep the wording that does best."""

import re
from collections.abc import Callable
from dataclasses import replace

from macgraph.learning.agents import Briefing, brief
from macgraph.learning.gates import LEAST_GAIN
from macgraph.learning.learn_session import LearnSession
from macgraph.learning.questions.cases import Case, Loss, list_cases
from macgraph.learning.questions.contest import choose_threshold, fits_anything, hold_contest
from macgraph.learning.questions.goals import Goal, choose_finders, group_errors, set_goal, sum_worth
from macgraph.learning.screening import lint_edit
from macgraph.rules.labels import describe_label, list_label_words
from macgraph.rules.prose.question import Question, list_questions, parse_sentence
from macgraph.state.example import Example
from macgraph.state.learn import LearnState, cluster_of
from macgraph.state.rules import Edit, apply_edit
from macgraph.state.run import Update
from macgraph.state.tries import Cluster, Refusal
from macgraph.tasks.protocol import UNLABELLED

SHOWN, CONTRASTED = 5, 4  # phrases, to a small writer
FIRST_LISTED = 12  # examples, before a rule for which the model lists is tried on the whole pool
_QUALIFIER = re.compile(r",? (?:in the|in|that|which|who|with|written|including|such as|like|expressed|regardless) .*")

AskForWordings = Callable[[Briefing, int], list[str]]  # raises ValueError when there is none


def write_question(proposal: Edit, ask: AskForWordings, state: LearnState, session: LearnSession) -> Update | None:
    """The edit with its sentence and its question. None where it is not about a question that marks."""
    examples, cluster = session.examples(state["pool"]), cluster_of(state)
    edited = next((each for each in list_questions(state["rules"]) if each.rule == proposal["rule_id"]), None)
    loss = Loss(examples, session)
    cases = list_cases(examples, state["rules"], loss, session)
    errors = group_errors(cases).get(cluster["name"]) if cluster else None
    if not (cluster and errors) or (proposal["old"] and (not edited or edited.is_exception)):
        return None
    if not (goal := set_goal(errors, cases, edited, session)):
        return {"proposal": {**proposal, "action": "remove"}}
    texts = _gather_wordings(goal, cluster, ask, state, session)
    texts += [proposal["old"]] if edited else []  # another threshold may be all that it needs
    edits = {each.subject: _define({**proposal, "new": text}, each) for text in texts if (each := _read(text, goal))}
    if not edits:  # the user's own agent may write any sentence, which the listing annotator then runs
        return {"proposal": {**proposal, "new": texts[0]}}
    if not (valid := [subject for subject, edit in edits.items() if not lint_edit(edit, state, session)]):
        return {"proposal": next(iter(edits.values()))}
    questions = [replace(goal.question, subject=subject) for subject in valid]
    if not session.asker.gives_probabilities:
        best = hold_contest(questions, goal, session).question if len(questions) > 1 else questions[0]
        return {"proposal": edits[best.subject]}
    entry = hold_contest(questions, goal, session)
    edit = edits[entry.question.subject]
    if entry.question.lists and entry.fitted and not edited:  # a label may hold nationalities beside jobs
        entry = replace(entry, question=replace(entry.question, finders=choose_finders(entry.fitted, session)))

    def measure(question: Question | None, on: list[Example] = examples) -> float:
        rules = apply_edit(state["rules"], _define(edit, question)) if question else state["rules"]
        return goal.cost(list_cases(on, rules, loss, session), edit["rule_id"])

    def estimate_change(question: Question) -> float:
        """From a few examples with errors and a few without, each of which stands for its share of the pool."""
        aimed_at = list(dict.fromkeys(case.example for case in errors))
        sides = aimed_at, [example for example in examples if example not in aimed_at]
        drawn = [(side[:FIRST_LISTED], len(side)) for side in sides if side]
        return sum((measure(question, few) - measure(None, few)) * size / len(few) for few, size in drawn)

    is_hopeless = entry.gain <= _worth_now(goal, edited)
    if entry.question.lists and not is_hopeless:  # what the model would list wrongly was not in the contest
        is_hopeless = estimate_change(choose_threshold(entry.question, estimate_change)) > -2 * LEAST_GAIN
    if is_hopeless:
        reason = "no wording told these phrases from others like them"
        return {"proposal": edit, "refusal": Refusal(verdict="rejected", reason=reason)}
    question = choose_threshold(entry.question, measure)
    if fits_anything(question, max(goal.fit, key=lambda case: len(case.passage)), examples, session):
        reason = "the model said Yes to the best wording for everyday words too"
        return {"proposal": edit, "refusal": Refusal(verdict="rejected", reason=reason)}
    return {"proposal": _define(edit, question)}


def _gather_wordings(
    goal: Goal, cluster: Cluster, ask: AskForWordings, state: LearnState, session: LearnSession
) -> list[str]:
    """A contrast leads a small model to a sharper rule for some kinds, and astray for others, so it gets both."""
    settings, briefing = session.settings, brief(state, session.settings)

    named = [_word_label(goal.question.label)] if goal.question.label else []  # so that no label leaks

    def show(fit: list[Case], contrasted: int, context_chars: int) -> Briefing:
        errors = [case.as_mistake(context_chars) for case in fit]
        if settings.has_small_writer:  # it would take a label's name for the answer
            errors = [{**error, "group": UNLABELLED} for error in errors]
        return replace(
            briefing, cluster={**cluster, "errors": errors}, contrast=[c.phrase for c in goal.unfit[:contrasted]]
        )

    if not settings.has_small_writer:
        shown = show(
            goal.sample(settings.errors_shown, str(briefing.sample)), settings.errors_shown, settings.context_chars
        )
        texts = ask(shown, state["wordings"])
        return texts + named if briefing.failures else texts
    # It would copy what was rejected, in place of reading the phrases. A reviewer's reasons it has to know.
    briefing = replace(briefing, rejections=[each for each in briefing.rejections if each["verdict"] == "refused"])
    briefings = [
        show(goal.sample(SHOWN + 1, f"{settings.seed}:{briefing.sample}"), 0, 0),
        show(goal.neighbourhood(SHOWN, briefing.failures), CONTRASTED, 0),
        show(goal.sample(SHOWN, f"{briefing.sample}:{settings.seed}"), CONTRASTED, settings.context_chars),
    ]
    texts, problems = [], []
    for each in briefings[: settings.candidates or None]:
        try:
            texts += ask(each, max(1, settings.candidates // len(briefings)) if settings.candidates else 2)
        except ValueError as problem:
            problems.append(problem)
    if not texts:
        raise problems[0]
    # It tends to add conditions that only the phrases shown happen to meet.
    texts += [_QUALIFIER.sub(".", text) for text in texts]
    return list(dict.fromkeys([*texts, *named]))


def _word_label(label: str) -> str:
    """A label with no known plural is worded as one thing, which reads better and is answered more sharply."""
    words = describe_label(label)
    is_plural = words.endswith("s") or words != " ".join(list_label_words(label))
    return f"Mark {words}." if is_plural else f"Mark any {words}."


def _read(text: str, goal: Goal) -> Question | None:
    question = parse_sentence(text)
    is_fit = question and question.is_exception == goal.question.is_exception
    return replace(goal.question, subject=question.subject) if question and is_fit else None


def _define(edit: Edit, question: Question) -> Edit:
    defined: Edit = {**edit, "question": question.definition}
    return {**defined, "label": question.label} if question.label else defined


def _worth_now(goal: Goal, edited: Question | None) -> float:
    """What the wording that is to be replaced gains."""
    right, wrong = (sum_worth(case for case in side if case.mark) for side in (goal.fit, goal.unfit))
    return right - wrong if edited else 0.0
