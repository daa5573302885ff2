"""The errors that macgraph raises on purpose. Each message is one sentence that a user can act on."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from macgraph.state.review import Question


class MacgraphError(Exception):
    """Base of every error that macgraph raises on purpose."""


class InputError(MacgraphError, ValueError):
    """A file, a setting or an endpoint that the user gave cannot be used."""


class ModelError(MacgraphError, RuntimeError):
    """A model could not be reached or gave no usable answer."""


class MetricError(MacgraphError):
    """The user's own metric failed."""


class Paused(MacgraphError):
    """A run waits for a reviewer. `question` is what it asks, and `run` is its folder."""

    def __init__(self, run: Path, question: "Question") -> None:
        super().__init__(run, question)
        self.run, self.question = run, question

    def __str__(self) -> str:
        return f"{self.run} is paused for review; answer with `macgraph review {self.run}`."
