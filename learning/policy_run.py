"""What differs in the plan of a run that starts from a written policy."""

import os
from dataclasses import replace
from pathlib import Path

from macgraph.documents.records.record import normalise_key
from macgraph.documents.sources import Source
from macgraph.labels.brat import is_brat
from macgraph.labels.dataset import Dataset, make_ids_unique, read_dataset
from macgraph.labels.texts import open_texts
from macgraph.learning.policy import split_policy
from macgraph.state.errors import InputError
from macgraph.state.settings import Settings

FEWEST_CHARS_TO_TUNE = 5000


def read_labelled_or_not(source: Source) -> Dataset:
    """Labelled examples if any record has a span, and otherwise documents that the model is to label."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path and is_brat(path):
        return read_dataset(source, task="spans")
    source = source if path or iter(source) is not source else list(source)  # type: ignore[arg-type]
    documents = open_texts(source)
    examples = [replace(example, is_model_labelled=True) for example in documents if example.text.strip()]
    answers = (
        value for e in examples for key, value in e.source.items() if normalise_key(key) in documents.answer_keys
    )
    if documents.records.format == "conll" or any(answer not in (None, "", "[]", [], ()) for answer in answers):
        return read_dataset(source, task="spans")
    name = str(path or "documents")
    if not examples:
        raise InputError(f"{name} holds no text; give the documents that the policy is for.")
    return Dataset(name, path, documents.records.format, make_ids_unique(examples), documents.reading.warnings())


def fit_to_policy(settings: Settings, data: Dataset) -> Settings:
    """The model's own labels can teach faster rules in its place, and nothing to the model itself."""
    if not split_policy(settings.policy):
        raise InputError("The policy holds no sentence; write down which kinds of phrase are to be removed.")
    if settings.no_model and settings.concepts is None:
        raise InputError("Only a model can read a policy; for rules that need none afterwards, use --kinds pattern.")
    if not data.is_model_labelled:
        if settings.no_model:
            raise InputError(f"{data.name} has labels, and only prose rules would use --policy; add prose to --kinds.")
        return settings
    if settings.shots:
        raise InputError(f"--shots shows labelled examples, and {data.name} has none; leave it out.")
    if not settings.no_model:
        return settings.model_copy(update={"patterns": False, "concepts": False, "write_prose": False})
    is_little = sum(len(example.text) for example in data.examples) < FEWEST_CHARS_TO_TUNE
    return settings.model_copy(update={"quick": is_little if settings.quick is None else settings.quick})
