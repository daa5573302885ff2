"""The digest that binds scores and approvals to the rules that earned them."""

import hashlib
import json

from macgraph.state.example import Json


def digest_of(content: Json) -> str:
    """Layout makes no difference: not the order of keys, nor 100 for 100.0. It detects edits, and is no signature."""
    canonical = json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()
