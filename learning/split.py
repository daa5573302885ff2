"""Divide examples into training, validation and test sets that share no document."""

import hashlib
from dataclasses import dataclass

from macgraph.labels.dataset import Dataset, read_dataset
from macgraph.state.errors import InputError
from macgraph.state.example import Example, fold
from macgraph.store.run_folder import Manifest, RunFolder

MIN_DOCUMENTS = 5

Group = list[Example]
SplitAssignments = dict[str, int]  # by the digest of a text or of a document's name, the split that it was in
TRAIN, VAL, TEST = range(3)


@dataclass(frozen=True)
class Splits:
    train: list[Example]
    val: list[Example]
    test: list[Example]

    @property
    def is_val_model_labelled(self) -> bool:
        return any(example.is_model_labelled for example in self.val)

    def warnings(self) -> list[str]:
        found = []
        for first, second in (("train", "val"), ("train", "test"), ("val", "test")):
            texts = {fold(example.text) for example in getattr(self, first)}
            if shared := sum(fold(example.text) in texts for example in getattr(self, second)):
                found.append(f"{shared} {second} text(s) are also in {first}, which flatters the {second} score.")
        if any(example.spans for example in self.train) and self.val and not any(e.spans for e in self.val):
            found.append("No validation example has a span, so rules that find more cannot win; pass --val.")
        return found


def split_examples(
    data: Dataset, val: Dataset | None, test: Dataset | None, seed: int, earlier: SplitAssignments | None = None
) -> Splits:
    """Split the data by document. With `val` given nothing is taken from it; else the missing sets are.

    A document stays in the split that it had in `earlier` runs, whose rules are the start.
    """
    if val:
        splits = Splits(data.examples, val.examples, test.examples if test else [])
    else:
        groups = _group_related(data.examples)
        if len(groups) < MIN_DOCUMENTS:
            raise InputError(
                f"{data.name} has too few examples to split ({len(groups)} distinct document(s), of "
                f"{MIN_DOCUMENTS} needed); label more, or pass a validation file with --val."
            )
        # A tenth each, but up to a fifth while that is under 16 documents.
        size = max(len(groups) // 10, min(16, len(groups) // 5))
        parts = _assign_groups(groups, size, 0 if test else size, seed, earlier or {})
        train, held_val, held_test = ([example for group in part for example in group] for part in parts)
        splits = Splits(train, held_val, test.examples if test else held_test)
    if data.task == "spans" and not data.is_model_labelled and not any(example.spans for example in splits.train):
        raise InputError(f"No training example from {data.name} has a span, so there is nothing to learn; label some.")
    return splits


def split_off_validation(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """Hold out the last fifth, which is a fair sample of examples that come in a random order."""
    size = max(1, len(examples) // 5)
    labelled = [at for at, example in enumerate(examples) if example.spans]
    if len(labelled) > 1 and labelled[-1] < len(examples) - size:  # without a span, no rule could show a gain
        examples = [*examples[: labelled[-1]], *examples[labelled[-1] + 1 :], examples[labelled[-1]]]
    return examples[:-size], examples[-size:]


def _assign_groups(
    groups: list[Group], val_size: int, test_size: int, seed: int, assigned: SplitAssignments
) -> list[list[Group]]:
    """By a hash of each document, from its two ends, so that added documents move few others."""
    parts: list[list[Group]] = [[], [], []]
    new: list[Group] = []
    for group in sorted(groups, key=lambda group: min(_rank(example, seed) for example in group)):
        split = min((assigned[key] for example in group for key in _keys(example) if key in assigned), default=None)
        (new if split is None or (split == TEST and not test_size) else parts[split]).append(group)
    for part, size, end in ((parts[1], val_size, 0), (parts[2], test_size, -1)):
        labelled = [group for group in new if _has_span(group)]
        if len(part) < size and not any(map(_has_span, part)) and len(labelled) > 1:  # else it could measure nothing
            part.append(new.pop(new.index(labelled[end])))
        part += [new.pop(end) for _ in range(min(len(new), size - len(part)))]
    parts[0] += new
    if not parts[1] or not parts[0]:  # earlier training documents may validate, but never test
        needy, rich = (parts[0], parts[1] or parts[2]) if parts[1] or not parts[0] else (parts[1], parts[0])
        needy += [rich.pop() for _ in range(min(len(rich) - 1, val_size))]
    return parts


def _has_span(group: Group) -> bool:
    return any(example.spans for example in group)


def record_assignments(splits: Splits, earlier: SplitAssignments) -> SplitAssignments:
    assigned = dict(earlier)
    for part, examples in enumerate(vars(splits).values()):
        assigned |= {key: min(part, assigned.get(key, part)) for example in examples for key in _keys(example)}
    return assigned


def count_seen(examples: list[Example], earlier: SplitAssignments) -> int:
    """How many of these steered an earlier run."""
    return sum(any(earlier.get(key, TEST) != TEST for key in _keys(example)) for example in examples)


def _rank(example: Example, seed: int) -> bytes:
    return hashlib.sha256(f"{seed}:{fold(example.text)}".encode(errors="replace")).digest()


def _keys(example: Example) -> list[str]:
    # A number may be only a line's, which means another text in another file.
    names = [f"document {example.document}"] if example.document and not example.document.isdecimal() else []
    return [hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16] for key in (fold(example.text), *names)]


def _group_related(examples: list[Example]) -> list[list[Example]]:
    """Groups joined by an equal text or a shared document, directly or through other examples."""
    parent = list(range(len(examples)))

    def find(position: int) -> int:
        while parent[position] != position:
            parent[position] = parent[parent[position]]
            position = parent[position]
        return position

    first_with: dict[tuple[str, str | None], int] = {}
    for position, example in enumerate(examples):
        for key in (("text", fold(example.text)), ("document", example.document)):
            if key[1] is not None:
                parent[find(position)] = find(first_with.setdefault(key, position))

    groups: dict[int, list[Example]] = {}
    for position, example in enumerate(examples):
        groups.setdefault(find(position), []).append(example)
    return list(groups.values())


def read_splits(folder: RunFolder, manifest: Manifest, with_model_labels: bool = True) -> Splits:
    """A run's splits. Once the model has labelled their documents, those that it could not answer are left out."""
    folder.check_data({str(folder.split_file(name)): digest for name, digest in manifest.data.items()})
    train, val, test = (
        read_dataset(folder.split_file(name), task=manifest.settings.task).examples if name in manifest.data else []
        for name in ("train", "val", "test")
    )
    if with_model_labels and folder.labels_file.exists():
        made = read_dataset(folder.labels_file, task="spans").examples if folder.labels_file.stat().st_size else []
        by_id = {example.id: example for example in made}
        train, val, test = (
            [by_id[e.id] if e.is_model_labelled else e for e in split if e.id in by_id or not e.is_model_labelled]
            for split in (train, val, test)
        )
    return Splits(train, val, test)
