"""Complete settings and rules with what only their data and their model can say."""

from macgraph.formats.labels.dataset import Dataset
from macgraph.learning.split import Splits
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.errors import InputError
from macgraph.state.example import Example, Json, TaskName
from macgraph.state.settings import Settings, default_chunking
from macgraph.tasks.json_values import infer_schema
from macgraph.tasks.text.task import check_outputs
from macgraph.tasks.tools.task import check_tools

FEWEST_SPANS_TO_TUNE = 30


def suits_concepts(train: list[Example]) -> bool:
    """Cross-validation needs two documents."""
    return len({example.origin for example in train}) > 1


def fit_settings(settings: Settings, task: TaskName, data: Splits) -> Settings:
    """Fill in the task, chunking, labels and output schema from the data. Test data is only validated."""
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
        found["concepts"] = is_wanted and task in ("spans", "label") and suits_concepts(data.train)
    if settings.quick is None:
        found["quick"] = sum(len(example.spans) for example in data.train) < FEWEST_SPANS_TO_TUNE
    if task == "text":
        if not settings.has_own_metric:
            check_outputs([*known, *data.test])
        found["output_schema"] = settings.output_schema or _infer_output_schema(known)
    if task == "tools" and not settings.program:
        check_tools([*known, *data.test])
    return settings.changed(found)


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
