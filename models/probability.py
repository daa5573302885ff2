"""The answer to a yes-or-no question, as the probability of Yes. A reply keeps it as text: "No (0.031)"."""

import math
import re

from macgraph.state.example import Json
from macgraph.store.calls import Reply

TOP_TOKENS = 10
LEAST_ANSWERED = 0.2  # the probability of Yes and No together; below it, the model meant to say something else

_ANSWER = re.compile(r"\W*(yes|no)(?: \(([01]\.\d+)\))?(?=\s*$|[^\w\s])", re.IGNORECASE)  # not "No idea"


def write_answer(said: str, logprobs: Json) -> str | None:
    """The answer that a reply begins with, or None. Its probability is that of Yes, where the server gave one."""
    if not (answer := _ANSWER.match(said)):
        return None
    [first, *_] = (logprobs or {}).get("content") or [{}]
    # After a model's thoughts, the first token is not the answer's.
    tokens = first.get("top_logprobs") or () if _ANSWER.match(first.get("token", "")) else ()
    yes, no = (sum(math.exp(t["logprob"]) for t in tokens if t["token"].strip().lower() == w) for w in ("yes", "no"))
    if tokens and yes + no < LEAST_ANSWERED:
        return None
    return answer[1].title() + (f" ({yes / (yes + no):.4f})" if yes + no else "")


def parse_probability(reply: Reply) -> float:
    """Raises ValueError if the reply is no answer."""
    if reply.finish != "stop" or not (answer := _ANSWER.match(reply.text)):
        raise ValueError("the model answered neither Yes nor No")
    return float(answer[2] or answer[1].lower() == "yes")
