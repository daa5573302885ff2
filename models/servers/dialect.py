"""Build request parameters for an OpenAI-compatible server, leaving out those that it has rejected."""

import re

from macgraph.models.probability import TOP_TOKENS
from macgraph.models.request import Request
from macgraph.state.example import Json

# The MAC paper's sampling.
TOP_P, TOP_K = 0.9, 50

_DROPPABLE = ("top_k", "top_p", "seed", "temperature", "logprobs")
_ABOUT_FORMAT = re.compile(r"response_format|schema|json|grammar|structured|guided", re.IGNORECASE)


class Dialect:
    def __init__(self) -> None:
        self._rejected: set[str] = set()

    def parameters(self, request: Request, seed: int) -> dict[str, Json]:
        # Ollama and llama-cpp-python ignore max_completion_tokens, so the older name goes first.
        limit = "max_completion_tokens" if "max_tokens" in self._rejected else "max_tokens"
        wanted: dict[str, Json] = {limit: request.max_tokens, "temperature": request.temperature}
        if request.temperature > 0:
            wanted |= {"top_p": TOP_P, "top_k": TOP_K, "seed": seed}
        if request.wants_probability and "logprobs" not in self._rejected:
            wanted |= {"logprobs": True, "top_logprobs": TOP_TOKENS}
        if request.tools:
            wanted["tools"] = request.tools
        elif request.schema is None:
            pass
        elif "json_schema" not in self._rejected:
            schema = {"name": request.role, "schema": request.schema, "strict": _is_strict(request.schema)}
            wanted["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "json_object" not in self._rejected:
            wanted["response_format"] = {"type": "json_object"}
        return {name: value for name, value in wanted.items() if name not in self._rejected}

    def drop_rejected_parameter(self, sent: dict[str, Json], error_message: str) -> bool:
        """Stop sending the parameter that the error names. Return False if it names no optional one."""
        if "max_tokens" in sent and "max_completion_tokens" in error_message:
            rejected = "max_tokens"
        elif named := [name for name in _DROPPABLE if name in sent and name in error_message]:
            rejected = named[0]
        elif "response_format" in sent and _ABOUT_FORMAT.search(error_message):
            rejected = sent["response_format"]["type"]
        else:
            return False
        self._rejected.add(rejected)
        return True


def _is_strict(schema: Json) -> bool:
    """Whether OpenAI's strict mode accepts the schema: no optional keys, extra keys or untyped values."""
    if not isinstance(schema, dict) or not schema.keys() & {"type", "anyOf"}:
        return False
    inner = list(schema.get("anyOf", ()))
    if schema.get("type") == "array":
        inner.append(schema.get("items"))
    if schema.get("type") == "object":
        properties = schema.get("properties", {})
        if schema.get("additionalProperties") is not False or set(schema.get("required", ())) != set(properties):
            return False
        inner += properties.values()
    return all(map(_is_strict, inner))
