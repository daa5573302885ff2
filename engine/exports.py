"""A constitution in a form that is of use without macgraph."""

import json
import logging
from typing import Literal, get_args

from macgraph.rules.markdown import EXPORT_NOTE
from macgraph.rules.prose.question import ANY, NONE, list_questions, parse_sentence
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.rules import Rule, format_rule, model_rules, needs_model, note_tuning

ExportFormat = Literal["markdown", "prompt", "langchain"]

_HOW_TO_SEND = (
    'POST "request" to /chat/completions. In each message that has "placeholder", put the text in its place and strip '
    'white space from the ends of the message. Add "max_tokens_per_byte" to max_tokens for each UTF-8 byte of the '
    'text. If "max_items" has rows, set maxItems of the schema\'s "phrases" by the first row that the text fits.'
)

log = logging.getLogger("macgraph")


def export_constitution(stored: ConstitutionFile, format: ExportFormat) -> str:
    if format not in get_args(ExportFormat):
        raise InputError(f'"{format}" is not a kind of export; choose markdown, prompt or langchain.')
    left_out = _list_markdown_gaps(stored) if format == "markdown" else _list_prompt_gaps(stored)
    exporters = {"markdown": _export_markdown, "prompt": _export_prompt, "langchain": _export_langchain}
    exported = exporters[format](stored, left_out)
    for part in left_out:
        log.info("Left out: %s.", part)
    return exported


def _export_markdown(stored: ConstitutionFile, left_out: list[str]) -> str:
    if not stored.rules:
        raise InputError("This constitution has no rules to list; learn some first.")
    # On one line each, because a line of a rule could otherwise be read back as a rule of its own.
    lines = (format_rule(r) + _note_running(r, stored) + " [pinned]" * r.get("pinned", False) for r in stored.rules)
    items = [" ".join(line.splitlines()) for line in lines]
    listed = "".join(f"{number}. {item}\n" for number, item in enumerate(items, 1))
    return f"# Rules\n\n{EXPORT_NOTE} {'; '.join(left_out)}.\n\n{listed}"


def _note_running(rule: Rule, stored: ConstitutionFile) -> str:
    """What the list needs beside a rule, to run it as the constitution does."""
    question, notes = rule.get("question"), ""
    if not question and stored.task == "spans" and (parsed := parse_sentence(rule["text"])) and parsed.is_exception:
        notes += f" Question: `{NONE}`" * (needs_model(rule) and "example" not in rule)
    if rule.get("label") and _has_labelled_exception(stored):
        notes += f" Label: `{rule['label']}`"
    # A sentence that is reworded in the list is not to keep finders that cannot see its phrases.
    if question and question.partition(" >=")[0] != ANY:
        notes += f" <!-- tuned: {note_tuning(rule['text'], question)} -->"
    return notes


def _has_labelled_exception(stored: ConstitutionFile) -> bool:
    return any(question.only_label is not None for question in list_questions(stored.rules))


def _export_prompt(stored: ConstitutionFile, left_out: list[str]) -> str:
    from macgraph.engine.request_recipe import RequestRecipe

    about = {"format": 1, "task": stored.task, "how_to_send": _HOW_TO_SEND, "leaves_out": left_out}
    return _as_json(about | RequestRecipe(stored).recipe())


def _export_langchain(stored: ConstitutionFile, left_out: list[str]) -> str:
    from langchain_core.load import dumpd
    from langchain_core.prompts import ChatPromptTemplate

    from macgraph.engine.request_recipe import PLACEHOLDER, RequestRecipe

    request = RequestRecipe(stored).for_text(PLACEHOLDER, capped=False)
    turns = [
        (speaker, "{text}".join(part.replace("{", "{{").replace("}", "}}") for part in content.split(PLACEHOLDER)))
        for speaker, content in request.messages
    ]
    prompt = ChatPromptTemplate(turns)
    prompt.metadata = {"schema": {"title": request.role, **request.schema}, "leaves_out": left_out}
    return _as_json(dumpd(prompt))


def _list_markdown_gaps(stored: ConstitutionFile) -> list[str]:
    parts = {
        "the task, model, prompt and other settings that the scores were measured with": True,
        "the weights of its concepts, which must lie in the same folder": bool(stored.weights),
        "its corrections, and the values that are listed for them": bool(stored.corrections),
        "the treatment of each label, so that all get placeholders": bool(stored.treatments),
        "the scores, and where each rule came from": True,
        "the labels that patterns give their spans": any("label" in rule for rule in stored.rules)
        and not _has_labelled_exception(stored),
    }
    return [part for part, applies in parts.items() if applies]


def _list_prompt_gaps(stored: ConstitutionFile) -> list[str]:
    patterns, marks_spans = len(stored.rules) - len(model_rules(stored.rules)), stored.task == "spans"
    retrieves = stored.combination and stored.combination["shots"]
    parts = {
        f"{patterns} pattern or concept rule(s), which only macgraph runs, so the scores do not hold": patterns,
        "asking each rule as a question: this prompt shows the model all at once, so the scores do not hold": any(
            "question" in rule for rule in stored.rules
        ),
        "the values that are listed for its corrections": stored.corrections,
        "retrieved examples, so the scores measured with them do not hold": retrieves,
        "grounding, which finds each phrase's offsets and drops those that are not in the text": marks_spans,
        "resolving escapes and markup in the text, and finding further mentions of a phrase": marks_spans,
        f"chunking of texts longer than {stored.chunks.size} characters": marks_spans,
        "asking again after a reply that is cut off or unusable": True,
    }
    return [part for part, applies in parts.items() if applies]


def _as_json(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2) + "\n"
