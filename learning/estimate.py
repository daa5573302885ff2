"""What a run would cost, worked out from its real prompts without calling a model."""

import math
from collections.abc import Sequence

from macgraph.learning.excerpts import Excerpts
from macgraph.learning.learn_session import LARGEST_POOL, TRIAL_EXAMPLES, count_wordings
from macgraph.learning.new_run import RunPlan
from macgraph.learning.policy import split_policy
from macgraph.rules.prose.candidates import find_figures, find_names
from macgraph.state.endpoints import Role
from macgraph.state.example import Example
from macgraph.state.rules import count_budgeted, model_rules
from macgraph.state.settings import Settings
from macgraph.tasks.registry import build_task

CHARS_PER_TOKEN = 3.6
QUESTIONS_TRIED, QUESTIONS_ASKED, QUESTION_CHARS = 12, 4, 140  # typical; the first two for each phrase
RULE_CHARS, ERROR_CHARS, REPLY_CHARS, POLICY_PROMPT_CHARS = 80, 30, 160, 1800  # typical


def estimate_cost(plan: RunPlan) -> dict[str, dict[str, int]]:
    """Calls and tokens if every batch takes one try, and if every batch takes them all. Stopping early costs less."""
    if plan.settings.policy and not plan.settings.learns_prose:
        return {"Drafting and labelling": _estimate_policy(plan)}
    if plan.settings.no_model:
        return {"No model": {"calls": 0, "tokens": 0}}
    tries = plan.settings.tries
    return {"One try a batch": _estimate_usage(plan, 1), f"All {tries} tries": _estimate_usage(plan, tries)}


def _estimate_policy(plan: RunPlan) -> dict[str, int]:
    settings, task = plan.settings, build_task(plan.settings)
    sentences = len(split_policy(settings.policy))
    passages = [p.text for split in vars(plan.data).values() for example in split for p in task.passages(example.text)]
    prompt = len(settings.prompts["annotator"]) + RULE_CHARS * min(settings.max_rules, sentences) + REPLY_CHARS
    calls, chars = len(passages), sum(prompt + len(text) for text in passages)
    if _asks_one_by_one(settings):
        calls, chars = _count_questions(passages, min(sentences, QUESTIONS_ASKED))
    return {"calls": sentences + calls, "tokens": round((sentences * POLICY_PROMPT_CHARS + chars) / CHARS_PER_TOKEN)}


def _asks_one_by_one(settings: Settings) -> bool:
    annotator = settings.endpoint("annotator")
    return settings.asks_about_phrases and (annotator.is_embedded or annotator.is_small)


def _count_questions(texts: Sequence[str], each_phrase: int) -> tuple[int, int]:
    """Calls and characters, where each question is a call with its passage."""
    asked = [(len(find_names(text)) + len(find_figures(text)), len(text) + QUESTION_CHARS) for text in texts]
    return each_phrase * sum(n for n, _ in asked), each_phrase * sum(n * size for n, size in asked)


def _estimate_usage(plan: RunPlan, tries: int) -> dict[str, int]:
    settings, data, task = plan.settings, plan.data, build_task(plan.settings)
    epochs = settings.epochs if settings.learns_prose else 0
    excerpts = Excerpts(data.train, task, settings)
    train = excerpts.all
    batches = epochs * math.ceil(len(train) / settings.batch_size)
    written = sum(len(rule["text"]) for rule in model_rules(plan.start["rules"]))
    rules = written + RULE_CHARS * min(settings.max_rules - count_budgeted(plan.start["rules"]), batches) / 2
    calls, chars = 0, 0.0

    def annotate(examples: Sequence[Example], times: int) -> None:
        nonlocal calls, chars
        passages = [passage.text for example in examples for passage in task.passages(example.text, example.tools)]
        answers = sum(span.end - span.start + 4 for example in examples for span in example.spans)
        calls += times * len(passages)
        chars += times * (sum(len(settings.prompts["annotator"]) + rules + len(text) for text in passages) + answers)

    annotate(train, epochs * (1 + tries))
    if settings.gate == "paired":
        annotate(train[: max(0, TRIAL_EXAMPLES - settings.batch_size)], batches * tries)
    if settings.weigh_prose and tries > 1:
        annotate(data.val, min(settings.max_rules, len(model_rules(plan.start["rules"])) + batches))
    annotate(data.val, 1 + math.ceil(batches / (settings.validate_every * excerpts.per_example)))
    is_local = bool(settings.program or not settings.base_url)
    further = count_wordings(settings, is_local) - 1
    annotate(train, epochs * tries * further)
    annotate(data.val, bool(settings.shots))
    annotate(data.test, 2)
    if _asks_one_by_one(settings):
        pool = [example.text for example in train[:LARGEST_POOL]]
        calls, chars = _count_questions(pool, min(batches * tries, QUESTIONS_TRIED))
    errors = len(task.errors.headings) * settings.errors_shown * (ERROR_CHARS + 2 * settings.context_chars)
    roles: list[Role] = ["decision", "creator"]
    for role in roles + roles[1:] * further:
        calls += batches * tries
        chars += batches * tries * (len(settings.prompts[role]) + rules + errors + REPLY_CHARS)
    return {"calls": calls, "tokens": round(chars / CHARS_PER_TOKEN)}
