"""A run's concepts: taught once, kept in its folder, and cross-validated on its training texts."""

import shutil
from collections.abc import Sequence

import numpy as np
from safetensors.numpy import load_file, save_file

from macgraph.documents.view import normalise_example
from macgraph.learning.split import Splits
from macgraph.models.hub import fetch_model
from macgraph.rules.concept.definition import parse_concept_rules
from macgraph.rules.concept.finding import check_taught
from macgraph.rules.concept.recogniser import load_recogniser
from macgraph.rules.concept.words import find_words, find_words_as_released
from macgraph.rules.kinds import list_concepts
from macgraph.rules.protocol import Recogniser
from macgraph.state.errors import InputError
from macgraph.state.example import Example
from macgraph.state.rules import Rule, count_budgeted, is_human_rule
from macgraph.state.settings import Settings
from macgraph.store.files import replace_atomically
from macgraph.store.run_folder import RunFolder
from macgraph.store.weights import Array, list_weights, read_weights


def open_concepts(folder: RunFolder, settings: Settings, data: Splits) -> Recogniser:
    """The run's recogniser. A training text, or a part of one, gets what a copy that had not seen it predicted."""
    train, val = ([normalise_example(example) for example in split] for split in (data.train, data.val))
    if not folder.predictions_file.exists():
        _teach(folder, settings, train, val)
    weights, stored = read_weights(folder.path, None), load_file(folder.predictions_file)
    rows = np.split(stored["probabilities"], stored["ends"][:-1])
    known = {example.text: own for example, own in zip([*train, *val], rows, strict=True)}
    known = {text: _migrate_rows(text, own) for text, own in known.items()} if settings.task == "spans" else known
    unseen = {normalise_example(example).text for example in data.test}

    def look_up(text: str) -> Array | None:
        if text in known or text in unseen or settings.task != "spans":
            return known.get(text)
        whole = next((example.text for example in train if text in example.text), "")
        first, count = len(find_words(whole[: whole.find(text)])), len(find_words(text))
        return found if whole and len(found := known[whole][first : first + count]) == count else None

    def predict(texts: Sequence[str]) -> list[Array]:
        found = {text: look_up(text) for text in dict.fromkeys(texts)}
        if new := [text for text, rows in found.items() if rows is None]:
            known.update(zip(new, load_recogniser(weights).predict(new), strict=True))
        return [known[text] if (rows := found[text]) is None else rows for text in texts]

    return Recogniser(weights, predict)


def _migrate_rows(text: str, rows: Array) -> Array:
    """Where one stored word is now several, each gets its row."""
    if len(words := find_words(text)) == len(rows):
        return rows
    stored = [start for start, _ in find_words_as_released(text)]
    return rows[np.searchsorted(stored, [start for start, _ in words], "right") - 1]


def _teach(folder: RunFolder, settings: Settings, train: list[Example], val: list[Example]) -> None:
    _require_concepts(settings)
    if settings.task == "label":
        from macgraph.rules.concept.classes import teach_classes

        taught = teach_classes(train, settings.embedder, settings.seed)
    else:
        from macgraph.rules.concept.teaching import teach_spans

        place = settings.encoder, fetch_model(settings.encoder, "encoder")
        taught = teach_spans(train, *place, bool(settings.quick), settings.seed, folder.training_folder)
    rows = [*taught.cross_validated, *load_recogniser(taught.weights).predict([example.text for example in val])]
    for stale in list_weights(folder.path):  # of an attempt that was killed just here
        stale.unlink()
    taught.weights.save(folder.path)
    with replace_atomically(folder.predictions_file) as scratch:
        save_file({"probabilities": np.concatenate(rows), "ends": np.cumsum(list(map(len, rows)))}, scratch)
    shutil.rmtree(folder.training_folder, ignore_errors=True)


def copy_concepts(parent: RunFolder, folder: RunFolder) -> None:
    for file in [*list_weights(parent.path), parent.predictions_file] if parent.predictions_file.exists() else ():
        shutil.copy(file, folder.path)


def without_learned_concepts(rules: list[Rule]) -> list[Rule]:
    return [rule for rule in rules if is_human_rule(rule) or not list_concepts([rule])]


def drop_approvals(rules: list[Rule]) -> None:
    """An approval and a gain belong to the weights that a concept had then."""
    for rule in (rule for rule in rules if list_concepts([rule])):
        rule["provenance"] = {"proposed_by": rule.get("provenance", {}).get("proposed_by", "person")}


def check_concepts_fit(rules: list[Rule], settings: Settings, parent: RunFolder | None = None) -> None:
    if needed := list_concepts(rules):
        _require_concepts(settings)
    if needed and parent and parent.predictions_file.exists():
        check_taught(needed, read_weights(parent.path, None).about["names"])


def check_room(rules: list[Rule], settings: Settings, train: list[Example]) -> None:
    """Refuse rules that fill the budget while a label has no concept rule. One more rule would do for all."""
    ruled = parse_concept_rules(rules).values()
    is_lacking = any(not any(own.includes(label) for own in ruled) for label in list_labels(train))
    if settings.concepts and is_lacking and (count := count_budgeted(rules)) >= settings.max_rules:
        raise InputError(
            f"The {count} starting rule(s) leave no room for concept rules; raise --max-rules above {count}, "
            "or leave concept out of --kinds."
        )


def list_labels(train: list[Example]) -> set[str]:
    """The classes, or the labels of spans, with "" for a span that has none."""
    return {e.label for e in train if e.label} | {span.label for e in train for span in e.spans}


def _require_concepts(settings: Settings) -> None:
    if not settings.concepts:
        raise InputError("These rules use concepts, and this run teaches none; add concept to --kinds.")
