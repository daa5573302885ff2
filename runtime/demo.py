"""The bundled examples: invented notes from a hotel's front desk, written and labelled by a model, and questions."""

from pathlib import Path

TRAIN, VAL, TEST = (Path(__file__).with_name("hotel") / f"{split}.jsonl" for split in ("train", "val", "test"))

# Small enough for ten minutes on two cores. A miss costs more than a false alarm, as it does in redaction.
SETTINGS = {"beta": 2, "epochs": 1, "tries": 2, "patience": 1, "weigh_prose": False}

INTRODUCTION = (
    "A hotel treats guests' names, room numbers, sums of money and the foods that guests cannot eat as private, "
    "but not days, towns or staff. The model is not told this: it has to work it out from labelled notes."
)

# For a probe: questions that a model wrote.
QUESTIONS = Path(__file__).with_name("questions.txt")
PROBE_SETTINGS = {"explored": 16, "depth": 2, "steps": 2, "seeds": 1, "epochs": 1, "first_size": 4, "last_size": 4}
