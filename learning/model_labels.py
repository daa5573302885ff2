"""Documents that nobody has labelled, and the labels that a model gives them."""

import random
from collections.abc import Iterable
from dataclasses import replace

from macgraph.learning.learn_session import LearnSession
from macgraph.learning.split import read_splits
from macgraph.models.limits import BudgetExceededError
from macgraph.state.errors import MacgraphError
from macgraph.state.example import Example
from macgraph.state.inference import UNION
from macgraph.state.rules import Rule
from macgraph.store.files import write_json_lines

AT_ONCE = 16  # documents


def label_documents(rules: list[Rule], session: LearnSession) -> int:
    """Label as many as the budget allows, and return how many. One with no answer is left out, never left empty."""
    folder = session.folder
    splits = vars(read_splits(folder, session.manifest, with_model_labels=False)).values()
    if not (waiting := [example for split in splits for example in split if example.is_model_labelled]):
        return 0
    # So that a budget which runs out leaves each split its share.
    shuffled = random.Random(session.settings.seed).sample(waiting, len(waiting))
    found = {example.id: example for example in _iter_labelled(shuffled, rules, session)}
    folder.predictions_file.unlink(missing_ok=True)  # a parent's concepts, which other labels taught
    write_json_lines(folder.labels_file, (found[example.id].record() for example in waiting if example.id in found))
    session.load_data()
    data = session.data
    if not data.train or (session.settings.no_model and not (data.val and any(e.spans for e in data.train))):
        raise MacgraphError(
            f"The model labelled {len(found)} of {len(waiting)} document(s), and marked too little to go on with; "
            "check the policy and the model, or resume with a larger budget."
        )
    return len(found)


def _iter_labelled(examples: list[Example], rules: list[Rule], session: LearnSession) -> Iterable[Example]:
    annotator = session.annotator
    for start in range(0, len(examples), AT_ONCE):
        some = examples[start : start + AT_ONCE]
        try:
            found = annotator.ground(some, annotator.run(annotator.jobs(some, UNION), rules), rules, UNION).found
        except BudgetExceededError:
            return
        for example in some:
            if example.id in found:
                yield replace(example, spans=tuple(found[example.id]["spans"]))
