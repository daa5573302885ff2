"""Settings in, live parts out."""

import uuid
from collections.abc import Iterable, Mapping
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable

from macgraph.models.adapted import connect_adapted
from macgraph.models.backends import NoBackend, ObjectBackend, name_of
from macgraph.models.connect import connect
from macgraph.models.own_code import anchored, identity_of_named, identity_of_object, imported
from macgraph.models.program import ProgramBackend, code_name
from macgraph.models.request import Backend
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.endpoints import Endpoint, Role
from macgraph.state.errors import InputError
from macgraph.state.example import ANSWER_FIELDS, Json, TaskName
from macgraph.state.settings import CODE, ModelSettings, Settings, is_own_metric
from macgraph.store.adapter_folder import AdapterFolder
from macgraph.tasks.label.task import LabelTask
from macgraph.tasks.own_metric import OwnMetric
from macgraph.tasks.protocol import Task
from macgraph.tasks.spans.task import SpanTask
from macgraph.tasks.text.task import TextTask
from macgraph.tasks.tools.task import ToolTask
from macgraph.tasks.wording import described

Objects = Mapping[str, Any]  # chat models, programs and metrics, by the name that stands for each in the settings

_OBJECT = "python:"
_CALLED = (*CODE, "rater")


def task_for(given: Settings | ConstitutionFile) -> Task:
    match given.task:
        case "spans":
            chunking = given.chunking if isinstance(given, Settings) else given.chunks
            task = SpanTask(given.beta, chunking)
            if given.describe.strip():  # the other words are already in the stored prompts
                task.wording = {**task.wording, "no_rules": described(task.wording, given.describe)["no_rules"]}
            return task
        case "label":
            return LabelTask(given.labels, given.metric)
        case "tools":
            return ToolTask(given.native_tools)
        case "text":
            return TextTask(given.output_schema, given.metric)


def scored_by(
    task: Task, metric: str | None, corpus_metric: str | None, objects: Objects, finds_errors: bool = True
) -> Task:
    each = code_named(metric, objects) if metric and is_own_metric(metric) else None
    corpus = code_named(corpus_metric, objects) if corpus_metric else None
    return cast(Task, OwnMetric(task, each, corpus, finds_errors)) if each or corpus else task


def set_aside_objects(options: Mapping[str, Json]) -> tuple[dict[str, Json], Objects]:
    """Settings are stored, and a model or a function cannot be, so a name takes its place."""
    objects: dict[str, Any] = {}

    def named(value: Json, place: str) -> Json:
        if place in _CALLED:
            if isinstance(value, str):
                return anchored(value)
            if not callable(value) and not (place == "program" and isinstance(value, Runnable)):
                raise InputError(f"`{place}` cannot be called; pass a function, or a name such as file.py:name.")
            objects[name := f"{_OBJECT}{place}:{code_name(value)}"] = value
            return name
        if isinstance(value, BaseChatModel):
            objects[name := f"{_OBJECT}{place}:{name_of(value)}"] = value
            return name
        if isinstance(value, Mapping):
            return {key: named(inner, f"{place}.{key}") for key, inner in value.items()}
        return value

    return {key: named(value, key) for key, value in options.items() if value is not None}, objects


def backends_for(
    settings: ModelSettings,
    roles: Iterable[Role],
    objects: Objects,
    preferred: str | None = None,
    task: TaskName = "spans",
) -> dict[Role, Backend]:
    if isinstance(settings, Settings) and settings.no_model:
        return dict.fromkeys(roles, NoBackend())
    own: dict[Role, Backend] = {}
    task = settings.task if isinstance(settings, Settings) else task
    if name := settings.program:
        field = ANSWER_FIELDS[task]
        # A run's record is its own, and a resume needs it. A cache may hold the answers of a look-alike.
        unknown = "of this run" if isinstance(settings, Settings) else uuid.uuid4().hex
        own["annotator"] = ProgramBackend(code_named(name, objects), field, identity_of(name, objects) or unknown)
    endpoints = {role: settings.endpoint(role) for role in roles if role not in own}
    if settings.adapters:
        own |= _adapted(settings, AdapterFolder(settings.adapters), endpoints, preferred, task)
        endpoints = {role: endpoint for role, endpoint in endpoints.items() if role not in own}
    # Servers first: one that is down should be reported before a model is downloaded for another role.
    distinct = sorted(dict.fromkeys(endpoints.values()), key=lambda endpoint: endpoint.base_url is None)
    backends = {endpoint: backend_for(endpoint, objects, preferred) for endpoint in distinct}
    return own | {role: backends[endpoint] for role, endpoint in endpoints.items()}


def _adapted(
    settings: ModelSettings,
    folder: AdapterFolder,
    endpoints: Mapping[Role, Endpoint],
    preferred: str | None,
    task: TaskName,
) -> dict[Role, Backend]:
    """A role with a model or a server of its own keeps that."""
    shared = Endpoint(**settings.model_dump(include=set(Endpoint.model_fields)))
    if (shared.model or "").startswith(_OBJECT):
        raise InputError("A LangChain model cannot take adapters; name its server with base_url.")
    if not (roles := [role for role, endpoint in endpoints.items() if endpoint == shared]):
        raise InputError("Every role has a model or a program of its own, so leave out --adapters.")
    if (taught := folder.adapters().task) != task:
        raise InputError(f'{folder.path} was trained for the task "{taught}", and this is "{task}"; leave it out.')
    return connect_adapted(shared, folder, roles, preferred)


def identity_of(name: str, objects: Objects) -> str | None:
    """Differs whenever the user's code does. None if that cannot be known."""
    return identity_of_object(_object(name, objects)) if name.startswith(_OBJECT) else identity_of_named(name)


def code_behind_scores(settings: Settings, objects: Objects, run_id: str) -> list[str]:
    """Code of unknown identity is taken to stay the same within a run, and no further."""
    names = settings.program, settings.metric if is_own_metric(settings.metric) else None, settings.corpus_metric
    return [identity_of(name, objects) or run_id for name in names if name]


def code_named(name: str, objects: Objects) -> Any:
    return _object(name, objects) if name.startswith(_OBJECT) else imported(name)


def _object(name: str, objects: Objects) -> Any:
    if name not in objects:
        _, place, called = name.split(":", 2)
        what = place.replace("_", " ") if place in _CALLED else "LangChain model"
        raise InputError(f"This run uses the {what} {called}; continue it from Python and pass it as `{place}`.")
    return objects[name]


def backend_for(endpoint: Endpoint, objects: Objects, preferred: str | None) -> Backend:
    name = endpoint.model or ""
    return ObjectBackend(_object(name, objects)) if name.startswith(_OBJECT) else connect(endpoint, preferred)
