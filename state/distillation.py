"""MAC+: its settings, and what it stores about the adapters that it trained."""

from typing import Annotated

from pydantic import BaseModel, Field

from macgraph.state.checking import Strict
from macgraph.state.endpoints import Role
from macgraph.state.example import Json, TaskName

FORMAT = 1
DEFAULT_STUDENT = "HuggingFaceTB/SmolLM2-360M-Instruct"


class Collecting(Strict):
    all_traces: bool = Field(False, description="Learn from every usable call, successful or not.")
    least_score: float = Field(50, ge=0, le=100, description="What an annotation must score to count as a success.")
    most_traces: int = Field(1000, ge=1, description="For each role.")
    fewest_traces: int = Field(24, ge=1, description="A role with fewer is topped up, or keeps the base model.")
    top_up: bool = Field(True, description="Sample the teacher again for a role with too few traces.")
    seed: int = 0


class Training(Strict):
    student: str = Field(DEFAULT_STUDENT, min_length=1, description="A hub repository or a folder of safetensors.")
    epochs: int = Field(3, ge=1)
    learning_rate: float = Field(2e-4, gt=0, le=1)
    seed: int = Field(0, ge=0, lt=2**31)


class DistillManifest(BaseModel):
    format: int = FORMAT
    runs: list[str]  # their ids
    collecting: Collecting
    training: Training
    roles: dict[Role, dict[str, Json]] = {}  # the statistics of what was collected
    # Digests of the chat files, so that a user's edits are neither lost nor ignored.
    collected: dict[Role, str] = {}
    trained_on: dict[Role, dict[str, Json]] = {}


class Adapters(BaseModel):
    """The trained adapters. Each name holds a digest of its weights, so cached replies are never another's."""

    format: int = FORMAT
    student: str
    task: TaskName
    questions: bool = False  # whether the student was taught to answer them
    names: dict[Role, Annotated[str, Field(pattern=r"^[\w-]+$")]]
