"""Read the JSON out of a reply, from a server that held it to the schema or from one that could not."""

import json
import re

from macgraph.state.example import Json
from macgraph.store.calls import Reply

_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_FENCED = re.compile(r"```[a-zA-Z]*\s*(.*?)```", re.DOTALL)
_TRAILING_COMMA = re.compile(r",(\s*[\]}](?=\s*(?:[\]},]|$)))")
_UNFINISHED = {
    "length": "the reply was cut off",
    "too_long": "the prompt is too long for the model's context",
    "refused": "the model refused to answer",
}


def json_of(reply: Reply) -> Json:
    """Raises ValueError. Nothing unfinished is completed by guesswork: half a list would pass for a whole one."""
    if reply.finish in _UNFINISHED:
        raise ValueError(_UNFINISHED[reply.finish])
    decoder = json.JSONDecoder(strict=False)
    thought_out = _THINKING.sub("", reply.text)
    for text in (reply.text, thought_out, *_FENCED.findall(thought_out)):
        try:
            return decoder.decode(text.strip())
        except (ValueError, RecursionError):
            continue
    # Among prose, only an object counts: "[sic]" or "[1]" is no answer.
    if "<think>" not in thought_out and (start := thought_out.find("{")) >= 0:
        among_prose = thought_out[start : thought_out.rfind("}") + 1]
        for text in (among_prose, _TRAILING_COMMA.sub(r"\1", among_prose)):
            try:
                return decoder.raw_decode(text)[0]
            except (ValueError, RecursionError):
                continue
    raise ValueError("the reply is not JSON")
