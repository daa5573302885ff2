"""OpenAI-compatible servers differ in the parameters they take. Ask for all, and give up what one refuses."""

import re

from macgraph.models.request import Request
from macgraph.state.example import Json

# The MAC paper's sampling.
TOP_P, TOP_K = 0.9, 50

_DROPPABLE = ("top_k", "top_p", "seed", "temperature")
_ABOUT_FORMAT = re.compile(r"response_format|schema|json|grammar|structured|guided", re.IGNORECASE)


class Dialect:
    def __init__(self) -> None:
        self._refused: set[str] = set()

    def parameters(self, request: Request, seed: int) -> dict[str, Json]:
        # Ollama and llama-cpp-python ignore max_completion_tokens, so the older name goes first.
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        wanted: dict[str, Json] = {limit: request.max_tokens, "temperature": request.temperature}
        if request.temperature > 0:
            wanted |= {"top_p": TOP_P, "top_k": TOP_K, "seed": seed}
        if request.tools:
            wanted["tools"] = request.tools
        elif request.schema is None:
            pass
        elif "json_schema" not in self._refused:
            schema = {"name": request.role, "schema": request.schema, "strict": _is_closed(request.schema)}
            wanted["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "json_object" not in self._refused:
            wanted["response_format"] = {"type": "json_object"}
        return {name: value for name, value in wanted.items() if name not in self._refused}

    def give_way(self, sent: dict[str, Json], complaint: str) -> bool:
        """Stop sending what the server complained of. False if the complaint is about nothing that can go."""
        if "max_tokens" in sent and "max_completion_tokens" in complaint:
            refused = "max_tokens"
        elif named := [name for name in _DROPPABLE if name in sent and name in complaint]:
            refused = named[0]
        elif "response_format" in sent and _ABOUT_FORMAT.search(complaint):
            refused = sent["response_format"]["type"]
        else:
            return False
        self._refused.add(refused)
        return True


def _is_closed(schema: Json) -> bool:
    """OpenAI's strict mode refuses a schema with an optional key, a further key, or a value of any type."""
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
    return all(map(_is_closed, inner))
