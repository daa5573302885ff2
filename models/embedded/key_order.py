"""Let a reply give optional keys in any order.

llama.cpp's grammar takes them in the schema's order alone. A model that wants a key which it has passed is left with
the later ones, and invents a value for one of those.
"""

from macgraph.state.example import Json

MOST_TURNED = 12  # optional keys. More get two orders alone, since each order repeats them all.


def free_key_order(schema: Json) -> Json:
    """The same schema, with each object as a choice of orders, in one of which any three optional keys can come."""
    if isinstance(schema, list):
        return list(map(free_key_order, schema))
    if not isinstance(schema, dict) or schema.keys() & {"const", "enum"}:
        return schema
    freed = {name: free_key_order(part) for name, part in schema.items()}
    properties, required = freed.get("properties"), schema.get("required", ())
    if not isinstance(properties, dict) or schema.keys() & {"anyOf", "oneOf", "allOf", "$ref"}:
        return freed
    optional = [name for name in properties if name not in required]
    if len(optional) < 2 or schema.get("type", "object") != "object":
        return freed
    turns = [optional[n:] + optional[:n] for n in range(len(optional) if len(optional) <= MOST_TURNED else 1)]
    orders = dict.fromkeys(tuple(order) for turn in turns for order in (turn, turn[::-1]))
    needed = [name for name in properties if name in required]
    own = {name: freed[name] for name in ("type", "required", "additionalProperties") if name in freed}
    # The properties stay where references expect them. The grammar goes by the choices alone.
    choices = [own | {"properties": {name: properties[name] for name in (*needed, *order)}} for order in orders]
    return freed | {"anyOf": choices}
