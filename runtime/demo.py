"""The bundled example: invented notes from a hotel's front desk, written and labelled by a model."""

from pathlib import Path

from macgraph.tasks.span_wording import WORDING

TRAIN, VAL, TEST = (Path(__file__).with_name("hotel") / f"{split}.jsonl" for split in ("train", "val", "test"))

# Small enough for ten minutes on two cores, even if every try is used.
SETTINGS = {"epochs": 1, "validate_every": 2, "tries": 2, "weigh_prose": False}

# What the annotator is told when it has no rules. As a rule of its own, it stays when the first is added.
START = [WORDING["no_rules"].removeprefix("1. ")]

INTRODUCTION = (
    "A hotel treats guests' names, room numbers, sums of money and the foods that guests cannot eat as private, "
    "but not days, towns or staff. The model is not told this: it has to work it out from labelled notes."
)
