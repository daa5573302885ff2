"""Record what the user's program told its models, and which tools it called."""

from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage
from langchain_core.outputs import LLMResult

from macgraph.models.agents import HEADING
from macgraph.state.example import Json


class TraceRecorder(BaseCallbackHandler):
    """It sees whatever one run of a program does through LangChain."""

    run_inline = True

    def __init__(self) -> None:
        self._prompts: list[str] = []
        self._calls: list[Json] = []

    def on_chat_model_start(self, serialized: Any, messages: list[list[BaseMessage]], **_: Any) -> None:
        self._prompts += [str(each.text) for sent in messages for each in sent if isinstance(each, SystemMessage)]

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        replies = [getattr(each, "message", None) for choices in response.generations for each in choices]
        made = (call for reply in replies if isinstance(reply, AIMessage) for call in reply.tool_calls)
        self._calls += [{"name": call["name"], "arguments": call["args"]} for call in made]

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **details: Any) -> None:
        if not details.get("tool_call_id"):  # the program's own call, which no model asked for
            self._calls.append({"name": serialized["name"], "arguments": details.get("inputs") or input_str})

    def build_trace(self, rules: str) -> dict[str, Json]:
        """The distinct system prompts, without the rules, and the tool calls. Empty if nothing was seen."""
        own = (prompt.replace(HEADING + rules, "").replace(rules, "").strip() for prompt in self._prompts)
        system = "\n\n".join(dict.fromkeys(filter(None, own)))
        return {"system_prompt": system, "tool_calls": self._calls} if self._prompts or self._calls else {}
