"""A reference in a JSON Schema starts at the root, so it breaks when that schema is put inside another."""

from macgraph.state.example import Json

_SECTIONS = ("$defs", "definitions")


def hoist_definitions(schema: Json, prefix: str) -> tuple[Json, dict[str, Json]]:
    """The schema, and the "$defs" that its new root must have. `prefix` keeps them apart from another schema's."""
    refers_to_itself = False

    def moved(reference: str) -> str:
        nonlocal refers_to_itself
        for section in _SECTIONS:
            if reference.startswith(start := f"#/{section}/"):
                return f"#/$defs/{prefix}_{reference.removeprefix(start)}"
        if reference != "#" and not reference.startswith("#/"):
            return reference
        refers_to_itself = True
        return f"#/$defs/{prefix}{reference[1:]}"

    def rewritten(part: Json) -> Json:
        if isinstance(part, dict):
            return {k: moved(v) if k == "$ref" and isinstance(v, str) else rewritten(v) for k, v in part.items()}
        return list(map(rewritten, part)) if isinstance(part, list) else part

    inner = rewritten(schema)
    found = {f"{prefix}_{name}": part for section in _SECTIONS for name, part in inner.pop(section, {}).items()}
    return inner, found | ({prefix: inner} if refers_to_itself else {})
