"""The user's own Runnable in the place of an agent. Its calls go through the gateway, like a model's."""

import json
import uuid
from collections.abc import Mapping
from typing import Any, get_args

from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.prompt_values import StringPromptValue
from langchain_core.runnables.base import coerce_to_runnable
from langchain_core.runnables.config import var_child_runnable_config
from pydantic import BaseModel

from macgraph.models.objects import Objects, identify_code, resolve_object, set_aside_objects
from macgraph.models.own_code import get_callable_name, is_langchain
from macgraph.models.program import RunnableCaller
from macgraph.models.request import Backend, Request
from macgraph.models.roles import connect_roles
from macgraph.state.constitution import ModelInfo
from macgraph.state.endpoints import OBJECT_PREFIX, ROLES, Role
from macgraph.state.errors import InputError, ModelError
from macgraph.state.example import Json
from macgraph.state.settings import Settings
from macgraph.store.calls import Reply


def set_aside_agents(given: Mapping[str, Any]) -> tuple[dict[str, Json], Objects]:
    """As `set_aside_objects`, where a role's name may also be given a chat model, a Runnable or a function."""
    options, own = {name: value for name, value in given.items() if name not in ROLES}, {}
    for role in (role for role in ROLES if given.get(role) is not None):
        agent = given[role]
        if not (callable(agent) or is_langchain(agent, "runnables.base.Runnable")):
            raise InputError(f"`{role}` cannot be called; pass a chat model, a Runnable or a function.")
        if not is_langchain(agent, "language_models.chat_models.BaseChatModel"):
            if role == "annotator":
                if _starts_with_a_model(agent):
                    raise InputError("As the `annotator`, give a chat model by itself; macgraph retries and parses it.")
                options["program"] = agent
                continue
            agent = f"{OBJECT_PREFIX}{role}:{get_callable_name(agent)}"
            own[agent] = given[role]
        options["roles"] = {**options.get("roles", {}), role: {"model": agent}}
    named, objects = set_aside_objects(options)
    return named, {**objects, **own}


def connect_agents(settings: Settings, objects: Objects, preferred: str | None) -> dict[Role, Backend]:
    names = {role: settings.endpoint(role).model or "" for role in ROLES}
    own = {role: name for role, name in names.items() if name.startswith(f"{OBJECT_PREFIX}{role}:")}
    others = connect_roles(settings, [role for role in ROLES if role not in own], objects, preferred)
    return others | {role: _OwnAgent(name, objects) for role, name in own.items()}


class _OwnAgent(Backend):
    timeout = 600.0  # it may make several calls

    def __init__(self, name: str, objects: Objects) -> None:
        self._agent, self._caller = coerce_to_runnable(resolve_object(name, objects)), RunnableCaller()
        self.model = ModelInfo(name=name.split(":", 2)[2], kind="program")
        self.where = f"The {name.split(':')[1]} {self.model.name}"
        # The cache may hold the replies of a look-alike.
        self.identity = f"{self.where} {identify_code(name, objects) or uuid.uuid4().hex}"

    async def send(self, request: Request, seed: int) -> Reply:
        var_child_runnable_config.set(None)  # as a child of the learning graph, a graph would share its checkpoints
        messages = convert_to_messages(request.messages)
        briefing = {**request.told, "messages": messages}
        given = messages if _starts_with_a_model(self._agent) else briefing
        try:
            result = await self._caller.invoke(self._agent, given)
        except Exception as error:
            raise ModelError(f"{self.where} raised {type(error).__name__}: {str(error).rstrip('.')}.") from error
        return Reply(_read_result(result), "stop")


def _starts_with_a_model(agent: Any) -> bool:
    return StringPromptValue in get_args(getattr(agent, "InputType", None))


def _read_result(result: Any) -> str:
    """The reply as JSON. A writer may return its rule as plain text."""
    if isinstance(result, Mapping) and "messages" in result:  # a graph's state
        result = result.get("structured_response") or result["messages"][-1]
    if isinstance(result, Mapping) and "raw" in result:  # of `with_structured_output(include_raw=True)`
        result = result.get("parsed") or result["raw"]
    if isinstance(result, BaseMessage):
        result = result.text
    if isinstance(result, BaseModel):
        return result.model_dump_json()
    if isinstance(result, str):
        return result if result.lstrip().startswith(("{", "```")) else json.dumps({"rule": result})
    return json.dumps(result, default=str)
