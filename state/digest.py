"""The digest that binds scores and approvals to the rules that earned them."""

import hashlib
import json

from macgraph.state.example import Json


def digest_of(content: Json) -> str:
    """A SHA-256 of JSON content, whatever its key order or number format. It detects edits, and is no signature."""
    canonical = json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()
