"""The values that the manual shows in comments. `...` stands for any value or for further items, and "..." for text."""

import ast
import io
import re
import tokenize

NOTHING = object()


def read_comments(code):
    """By line number."""
    tokens = tokenize.generate_tokens(io.StringIO(code).readline)
    return {token.start[0]: token.string.lstrip("# ") for token in tokens if token.type == tokenize.COMMENT}


def parse_shown(comment):
    """The value that a comment shows, or NOTHING if it is in words. One that begins like a value must be one."""
    try:
        return ast.literal_eval(comment)
    except (SyntaxError, ValueError):
        assert not comment.startswith(("[", "{")), f"{comment} is not a Python value"
        return NOTHING


def is_as_shown(value, shown, exactly=True):
    """Unless `exactly`, only the keys and the types are compared."""
    if shown is ...:
        return True
    if isinstance(shown, dict):
        has_keys = isinstance(value, dict) and value.keys() == shown.keys()
        return has_keys and all(is_as_shown(value[key], shown[key], exactly) for key in shown)
    if isinstance(shown, list | tuple):
        is_open = bool(shown) and shown[-1] is ...
        items = shown[:-1] if is_open else shown
        if type(value) is not type(shown) or len(value) < len(items) or (len(value) > len(items) and not is_open):
            return False
        return all(is_as_shown(own, item, exactly) for own, item in zip(value, items, strict=False))
    if not exactly:
        return type(value) is type(shown)
    if isinstance(shown, str) and isinstance(value, str):
        return bool(re.fullmatch(".*".join(map(re.escape, shown.split("..."))), value, re.DOTALL))
    return value == shown
