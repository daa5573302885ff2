"""The user's own function as the autorater."""

from collections.abc import Callable
from typing import Any

from macgraph.documents.records.record import replace_surrogates
from macgraph.models import loop
from macgraph.models.gateway import Gateway
from macgraph.models.own_code import get_callable_name
from macgraph.probing.raters.protocol import CUT_OFF, Rater, Rating
from macgraph.probing.traces import EditTrace
from macgraph.state.errors import MetricError
from macgraph.tasks.whole_text import abbreviate


class OwnRater(Rater):
    def __init__(self, gateway: Gateway, function: Callable[[str, str], Any]) -> None:
        super().__init__(gateway)
        self._function = function

    def rate(self, trace: EditTrace, start: EditTrace) -> Rating:
        if trace.cut_off:
            return CUT_OFF
        name = get_callable_name(self._function)
        try:
            result = loop.await_if_needed(self._function(trace.prompt, trace.response))
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {abbreviate(str(error))}"
            raise MetricError(f"The rater {name} failed on {trace.id} ({cause}); fix it.") from error
        success, detail = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
        if success is None:
            return Rating(None, replace_surrogates(str(detail)) or "the rater gave no verdict")
        if getattr(success, "ndim", 0) or success not in (0, 1):
            given = abbreviate(repr(result))
            raise MetricError(f"The rater {name} gave {given} for {trace.id}; return True, False or None.")
        return Rating(bool(success), replace_surrogates(str(detail)))
