"""What the state of every run holds, whether it learns or probes."""

from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from macgraph.state.example import Json

FORMAT = 2

Update = dict[str, Json]


def about(description: str) -> Any:
    """Describes a field in the graph's schema, which Studio shows."""
    return Field(description=description)


class RunState(TypedDict):
    format: Annotated[int, about("The version of this state's layout.")]
    run: Annotated[str, about("The run's folder. A branch of the thread gets one of its own.")]
    settings: Annotated[dict[str, Json], about("The settings in force, but for long texts. Give them as context.")]
    context_digests: Annotated[
        dict[str, str], about("A digest of each setting that the context gave, to notice a change.")
    ]
    step: Annotated[int, about("The last step in the run's history.")]
    decisions: Annotated[int, about("How many entries of the audit log lead up to this state.")]
    version: Annotated[int, about("The number of the current version.")]
    stop: Annotated[str | None, about("Why the run ends early.")]
    summary: Annotated[dict[str, Json] | None, about("The result: status, scores, cost and warnings.")]
    seals: Annotated[dict[str, str], about("A digest of each field that holds a score or an approval.")]


def initial_run_state() -> RunState:
    return RunState(
        format=FORMAT,
        run="",
        settings={},
        context_digests={},
        step=0,
        decisions=0,
        version=0,
        stop=None,
        summary=None,
        seals={},
    )
