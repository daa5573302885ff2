"""What the learning and probing graphs take: their inputs, and the settings as their context."""

from typing import Annotated, Any

from langgraph.channels import EphemeralValue
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from macgraph.graph.public import build_context_schema
from macgraph.probing.settings import ProbeSettings
from macgraph.state.endpoints import ROLES
from macgraph.state.run import about
from macgraph.state.settings import Settings

Data = str | list[Any]  # a path, or records. It is ephemeral, or every checkpoint would store the records again.
_PythonOnly = SkipJsonSchema[Any]  # a Runnable, which no form can give


class LearnInput(TypedDict, total=False):
    data: Annotated[Data, about("Labelled examples: a path, or records. Empty takes a demo's."), EphemeralValue]
    val: Annotated[Data, about("Examples to choose the best rules on. Empty splits them off."), EphemeralValue]
    test: Annotated[Data, about("Examples for the final score."), EphemeralValue]
    start_from: Annotated[Data, about("Your own starting rules: a path, or a list."), EphemeralValue]
    out: Annotated[str, about("A new folder for the run. Empty makes one under runs/."), EphemeralValue]


class ProbeInput(TypedDict, total=False):
    data: Annotated[Data, about("Starting prompts: a path, or a list. Empty takes a demo's."), EphemeralValue]
    test: Annotated[Data, about("Prompts to steer. Empty splits them off."), EphemeralValue]
    start_from: Annotated[str, about("Strategies to steer with, in place of learning."), EphemeralValue]
    traces: Annotated[str, about("An earlier probe, whose exploration is reused."), EphemeralValue]
    out: Annotated[str, about("A new folder for the probe. Empty makes one under runs/."), EphemeralValue]


LearnContext = build_context_schema(
    Settings,
    kinds=Annotated[str, about("Any of pattern, concept and prose, with commas between them.")],
    policy=Annotated[str, about("The path of a written policy, from which the first rules are drafted.")],
    guidelines=Annotated[str, about("The path of the annotators' written guidelines.")],
    **dict.fromkeys(ROLES, _PythonOnly),
)
ProbeContext = build_context_schema(ProbeSettings)
