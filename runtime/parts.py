"""Settings in, live parts out."""

from collections.abc import Iterable, Mapping

from langchain_core.language_models import BaseChatModel

from macgraph.models.backends import NoBackend, ObjectBackend, name_of
from macgraph.models.connect import connect
from macgraph.models.request import Backend
from macgraph.state.constitution import ConstitutionFile
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.settings import Endpoint, ModelSettings, Role, Settings
from macgraph.tasks.protocol import Task
from macgraph.tasks.spans import SpanTask

ChatModels = Mapping[str, BaseChatModel]  # by the name that stands for each in the settings

_OBJECT = "python:"


def task_for(described: Settings | ConstitutionFile) -> Task:
    return SpanTask(described.beta, described.chunking, texts_recur=isinstance(described, Settings))


def set_aside_objects(options: Mapping[str, Json]) -> tuple[dict[str, Json], ChatModels]:
    """Settings are stored, and a LangChain model cannot be, so a name takes its place."""
    objects: dict[str, BaseChatModel] = {}

    def named(value: Json, place: str) -> Json:
        if isinstance(value, BaseChatModel):
            objects[name := f"{_OBJECT}{place}:{name_of(value)}"] = value
            return name
        if isinstance(value, Mapping):
            return {key: named(inner, f"{place}.{key}") for key, inner in value.items()}
        return value

    return {key: named(value, key) for key, value in options.items() if value is not None}, objects


def backends_for(
    settings: ModelSettings, roles: Iterable[Role], objects: ChatModels, preferred: str | None = None
) -> dict[Role, Backend]:
    if isinstance(settings, Settings) and settings.no_model:
        return dict.fromkeys(roles, NoBackend())
    endpoints = {role: settings.endpoint(role) for role in roles}
    # Servers first: one that is down should be reported before a model is downloaded for another role.
    distinct = sorted(dict.fromkeys(endpoints.values()), key=lambda endpoint: endpoint.base_url is None)
    backends = {endpoint: _backend(endpoint, objects, preferred) for endpoint in distinct}
    return {role: backends[endpoint] for role, endpoint in endpoints.items()}


def _backend(endpoint: Endpoint, objects: ChatModels, preferred: str | None) -> Backend:
    name = endpoint.model or ""
    if name in objects:
        return ObjectBackend(objects[name])
    if name.startswith(_OBJECT):
        _, place, model = name.split(":", 2)
        raise InputError(
            f"This run uses the LangChain model {model}; continue it from Python and pass it as `{place}`."
        )
    return connect(endpoint, preferred)
