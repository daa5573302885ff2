"""Middleware that gives a `create_agent` agent its learned rules."""

from collections.abc import Awaitable, Callable

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse

from macgraph._constitution import Constitution
from macgraph.models.agents import add_rules
from macgraph.rules.files import RuleSource, read_constitution
from macgraph.state.errors import InputError
from macgraph.state.rules import model_rules, number_with_examples


class RulesMiddleware(AgentMiddleware):
    """Appends rules to the agent's system prompt, just as they stood there when they were scored.

    List it after any middleware that replaces the system prompt. While macgraph runs the agent, the rules that it
    is trying take the place of these.
    """

    def __init__(self, rules: RuleSource | Constitution = ()) -> None:
        listed = (rules.engine.stored if isinstance(rules, Constitution) else read_constitution(rules)).rules
        if model_rules(listed) != listed:
            raise InputError("Only prose rules can stand in a prompt; learn them with your agent as the `program`.")
        self._rules = number_with_examples(listed)

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        return handler(add_rules(request, self._rules))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return await handler(add_rules(request, self._rules))
