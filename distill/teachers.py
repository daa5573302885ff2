"""Ask the models that finished runs used."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from macgraph.distill.traces import TeacherCall, TeacherRun
from macgraph.models.gateway import Gateway
from macgraph.models.request import Backend
from macgraph.models.roles import connect_roles
from macgraph.state.endpoints import Role
from macgraph.state.errors import InputError
from macgraph.store.calls import CallRecord


def resolve_teacher(run: TeacherRun, role: Role, otherwise: str) -> Backend:
    """Connect the model that served a role in a run. `otherwise` is the advice if that fails."""
    settings = run.settings.model_copy(update={"program": None})
    roles: list[Role] = [role, "annotator"] if settings.adapters else [role]
    with closing(CallRecord(run.folder.calls_file)) as record:
        recorded = record.model_of(role)
    try:
        backend = connect_roles(settings, roles, {}, recorded)[role]
        if recorded not in (None, backend.model.name):
            raise InputError(f"it was {recorded}, and the server now offers {backend.model}")
        return backend
    except InputError as error:
        cause = str(error).split(";")[0]
        raise InputError(f"The {role} of {run.folder.path} cannot be asked ({cause}); {otherwise}.") from None


def ask_teachers(role: Role, calls_file: Path, traces: Sequence[TeacherCall]) -> Iterator[TeacherCall]:
    """The same traces, each with the reply of its own run's model, and scored."""
    for run in dict.fromkeys(trace.run for trace in traces):
        own = [trace for trace in traces if trace.run is run]
        backend = resolve_teacher(run, role, "start its server, or pass --no-top-up")
        with closing(Gateway({role: backend}, run.settings, CallRecord(calls_file))) as gateway:
            replies = gateway.ask([trace.request for trace in own])
        yield from (run.scored(replace(trace, reply=reply)) for trace, reply in zip(own, replies, strict=True))
