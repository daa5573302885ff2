"""Complete settings and rules with what only their data and their model can say."""

import regex

from macgraph.documents.view import View
from macgraph.labels.dataset import Dataset
from macgraph.learning.split import Splits
from macgraph.rules.prose.candidates import find_figures, find_names
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json, TaskName
from macgraph.state.rules import Rule
from macgraph.state.settings import Settings, default_chunking
from macgraph.store.adapter_folder import AdapterFolder
from macgraph.tasks.json_values import infer_schema
from macgraph.tasks.text.task import check_outputs
from macgraph.tasks.tools.task import check_tools

FEWEST_SPANS_TO_TUNE = 30
# Calls and tokens, by whether each question is a call. On less, the listing annotator's draft covers more labels.
QUESTIONS_NEED = {True: (8000, 800_000), False: (800, 400_000)}
MOST_CLASSES_ASKED = 12  # each is a call for every text
BRIEFINGS = {"short": {"errors_shown": 10, "context_chars": 30}, "full": {"errors_shown": 16, "context_chars": 120}}
MULTILINGUAL = {  # by setting
    "encoder": "distilbert/distilbert-base-multilingual-cased",
    "embedder": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
_OTHER_SCRIPTS = regex.compile(r"(?V1)[\p{L}--\p{Latin}]")


def suits_concepts(train: list[Example]) -> bool:
    """Cross-validation needs two documents."""
    return len({example.origin for example in train}) > 1


def fit_settings(settings: Settings, task: TaskName, data: Splits, prose: list[Rule]) -> Settings:
    """Fill in the task, chunking, labels, encoder and output schema from the data. Test data is only validated."""
    known = [*data.train, *data.val]
    found: dict[str, Json] = {"task": task}
    if "chunking" not in settings.model_fields_set:
        found["chunking"] = default_chunking(settings).model_dump()
    if task == "spans":
        found["labels"] = settings.labels or sorted({span.label for e in known for span in e.spans if span.label})
    if task == "label":
        found["labels"] = sorted({*settings.labels, *(example.label for example in known if example.label)})
        if len(found["labels"]) < 2:
            raise InputError("Every example has the same label, so there is nothing to learn; add others.")
    if settings.concepts is None:
        is_wanted = settings.patterns and not (settings.no_model or settings.program or settings.is_paper)
        # Concepts for classes would answer in the place of the prose rules or the shots that were asked for.
        has_use = task == "spans" or (task == "label" and not (prose or settings.shots))
        found["concepts"] = is_wanted and has_use and suits_concepts(data.train)
    # Also with concepts off, since a fork may turn them on.
    reader = {"spans": "encoder", "label": "embedder"}.get(task)
    if reader and reader not in settings.model_fields_set and _is_in_other_script(data.train):
        found[reader] = MULTILINGUAL[reader]
    if settings.protect is None and task == "spans" and not (settings.is_paper or settings.no_model):
        found["protect"] = True
    if settings.questions is None:
        found["questions"] = _suits_questions(settings.changed(found), data.train, prose)
    found |= _size_prompts(settings)
    if settings.quick is None:
        found["quick"] = sum(len(example.spans) for example in data.train) < FEWEST_SPANS_TO_TUNE
    if task == "text":
        if not settings.has_own_metric:
            check_outputs([*known, *data.test])
        found["output_schema"] = settings.output_schema or _infer_output_schema(known)
    if task == "tools" and not settings.program:
        check_tools([*known, *data.test])
    return settings.changed(found)


def _suits_questions(settings: Settings, train: list[Example], prose: list[Rule]) -> bool:
    """Whether nothing that the user chose needs the listing annotator, and the finders can see what is labelled."""
    is_taught_to_list = settings.adapters and not AdapterFolder(settings.adapters).adapters().questions
    is_listed = any("question" not in rule for rule in prose) or "annotator" in settings.prompts or is_taught_to_list
    if not settings.can_ask_questions or is_listed or (settings.no_model and not settings.policy):
        return False
    is_small = (annotator := settings.endpoint("annotator")).is_embedded or annotator.is_small
    if not can_afford_questions(settings, is_small or not annotator.model):  # a server's model is not known yet
        return False
    if settings.task == "label":
        return is_small and not (settings.concepts or settings.shots) and len(settings.labels) <= MOST_CLASSES_ASKED
    if not is_small or settings.policy:  # it lists phrases too
        return True
    seen = [
        any(start < span.end and span.start < end for start, end in places)
        for example in train
        for places in [find_names(example.text) + find_figures(example.text)]
        for span in example.spans
    ]
    return bool(settings.concepts) or 2 * sum(seen) >= len(seen)


def can_afford_questions(settings: Settings, one_by_one: bool) -> bool:
    calls, tokens = QUESTIONS_NEED[one_by_one]
    return (settings.max_calls or calls) >= calls and (settings.max_tokens or tokens) >= tokens


def _size_prompts(settings: Settings) -> dict[str, Json]:
    """Short prompts for a small model, and for the embedded server, which has a short context and reads slowly."""
    creator = settings.endpoint("creator")
    size = settings.prompt_size or ("short" if creator.is_embedded or creator.is_small else "full")
    briefing = {name: value for name, value in BRIEFINGS[size].items() if name not in settings.model_fields_set}
    return {"prompt_size": size, **briefing}


def announce_multilingual(given: Settings, fitted: Settings) -> list[str]:
    return [
        f"Much of this text is not in the Latin script, so the {reader} is {model}; --set {reader}=NAME names another."
        for reader, model in MULTILINGUAL.items()
        if getattr(given, reader) != getattr(fitted, reader) and fitted.concepts
    ]


def _is_in_other_script(train: list[Example]) -> bool:
    """Whether a tenth of the text, or of what is labelled in it, is in letters that an English model cannot read."""
    labelled = [example.text[span.start : span.end] for example in train for span in example.spans]
    texts = (View(" ".join(parts)).text for parts in (labelled, [example.text for example in train]))
    return any(10 * len(_OTHER_SCRIPTS.findall(text)) > len(text) for text in texts)


def fit_rules(rules: ConstitutionFile, data: Dataset) -> dict[str, Json]:
    """Give a bare list of rules the task, the classes and the schema of its data."""
    found: dict[str, Json] = {"task": data.task}
    if data.task == "label":
        found["labels"] = rules.labels or sorted({example.label for example in data.examples if example.label})
    if data.task == "text":
        found["output_schema"] = rules.output_schema or _infer_output_schema(data.examples)
    return rules.model_dump() | found


def _infer_output_schema(examples: list[Example]) -> Json:
    answered = [example for example in examples if example.output is not None]
    return infer_schema([e.output for e in answered], [e.origin for e in answered])
