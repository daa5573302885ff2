"""A backend that runs the user's function, Runnable or graph as the annotator."""

import asyncio
import inspect
import json
import uuid
from typing import Any

from langchain_core.messages import AIMessage, SystemMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config

from macgraph.models.agents import RULES_MESSAGE, with_rules_in_prompt
from macgraph.models.own_code import get_callable_name
from macgraph.models.program_results import EARLIER, NoAnswer, extract_reply, get_messages
from macgraph.models.program_trace import TraceRecorder
from macgraph.models.replies import count_reply_tokens, get_finish_reason
from macgraph.models.request import Backend, Request
from macgraph.models.servers.failures import handle_error
from macgraph.state.constitution import ModelInfo
from macgraph.state.errors import InputError, ModelError
from macgraph.state.example import Json, Passage
from macgraph.store.calls import Reply

TIMEOUT = 600.0  # an agent makes several calls

_ANY_INPUT = "__root__"  # the one channel of a graph whose state is a plain dict


def program_request(rules: str, passage: Passage, schema: Json, sample: int) -> Request:
    inputs: dict[str, Json] = {"text": passage.text, "rules": rules} | (
        {"tools": passage.tools} if passage.tools else {}
    )
    inputs |= {"turns": passage.turns} if passage.turns and len(passage.turns) > 1 else {}
    return Request("annotator", [("input", json.dumps(inputs))], schema, 0, sample=sample)


class ProgramBackend(Backend):
    timeout = TIMEOUT

    def __init__(self, program: Any, field: str, identity: str) -> None:
        """`field` is the name of the task's answer."""
        self._program, self._field = program, "phrases" if field == "spans" else field
        self._caller = RunnableCaller()
        self.model = ModelInfo(name=get_callable_name(program), kind="program")
        self.where = f"The program {self.model.name}"
        self.identity = f"{self.where} {identity}"
        builder = (
            getattr(getattr(program, "bound", program), "builder", None) if isinstance(program, Runnable) else None
        )
        self._is_graph = hasattr(builder, "schemas")
        inputs = set(builder.schemas[builder.input_schema]) if builder and self._is_graph else {_ANY_INPUT}
        self._inputs = {"text", "rules"} if _ANY_INPUT in inputs else inputs
        if "messages" not in self._inputs and (missing := {"text", "rules"} - self._inputs):
            raise InputError(
                f'{self.where} has neither "{min(missing)}" nor "messages" in its input, so it would never get the '
                f"{min(missing)}; add one of them to its state."
            )
        self._agent = with_rules_in_prompt(program) if self._is_graph and "rules" not in self._inputs else None

    async def send(self, request: Request, seed: int) -> Reply:
        inputs, recorder = json.loads(request.messages[0][1]), TraceRecorder()
        # As a child of the learning graph, a graph would write its documents to that graph's checkpoints.
        var_child_runnable_config.set({"callbacks": [recorder]})
        try:
            result = await self._run(inputs)
            trace = recorder.build_trace(inputs["rules"])
            answer = extract_reply(result, self._field, request.schema, self._is_graph, trace)
        except NoAnswer as problem:
            raise ModelError(f"{self.where} {problem}.") from None
        except SystemExit as ending:
            raise ModelError(f"{self.where} called sys.exit({ending.code!r}); mend it.") from None
        except Exception as error:
            try:
                return handle_error(error, self.where, remedy="mend it")
            except ModelError as failure:
                raise failure from error
        finish = get_finish_reason(get_messages(result)[-1]) if get_messages(result) else "stop"
        usage = [m.usage_metadata for m in get_messages(result) if isinstance(m, AIMessage) and m.usage_metadata]
        read = sum(used["input_tokens"] for used in usage)
        return Reply(answer, finish, read, sum(map(count_reply_tokens, usage)))

    async def _run(self, inputs: dict[str, Json]) -> Any:
        program, turns = (
            self._agent or self._program,
            inputs.pop("turns", [{"role": "user", "content": inputs["text"]}]),
        )
        if not isinstance(program, Runnable):
            extra = {"tools": inputs["tools"]} if "tools" in inputs and _has_parameter(program, "tools") else {}
            result = await asyncio.to_thread(program, inputs["text"], inputs["rules"], **extra)
            return await result if inspect.isawaitable(result) else result
        if not {"text", "rules"} <= self._inputs:
            # An agent also gets an empty list, which turns off any rules in its middleware.
            has_rules = self._agent or (inputs["rules"] and "rules" not in self._inputs)
            system = [SystemMessage(inputs["rules"], id=RULES_MESSAGE)] if has_rules else []
            earlier = [turn | {"id": f"{EARLIER}{number}"} for number, turn in enumerate(turns[:-1])]
            inputs = inputs | {"messages": convert_to_messages([*system, *earlier, turns[-1]])}
        return await self._caller.invoke(program, inputs)


class RunnableCaller:
    """Calls a user's Runnable in the way that it allows."""

    _is_async_only = False

    async def invoke(self, program: Runnable[Any, Any], inputs: Any) -> Any:
        if not self._is_async_only:
            try:
                # In a thread, because its async clients may belong to the caller's event loop.
                return await asyncio.to_thread(program.invoke, inputs, _make_thread_config())
            except (TypeError, NotImplementedError) as error:  # from an async node, middleware or tool
                if "ainvoke" not in str(error) and "sync invocation" not in str(error):
                    raise
                self._is_async_only = True
        return await program.ainvoke(inputs, _make_thread_config())


def _has_parameter(function: Any, name: str) -> bool:
    parameters = inspect.signature(function).parameters
    return name in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def _make_thread_config() -> RunnableConfig:
    """Name a new thread, so that a graph with a checkpointer remembers no earlier example."""
    return {"configurable": {"thread_id": str(uuid.uuid4())}}
