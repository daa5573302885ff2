"""The graphs that langgraph.json exports: the public ones, with defaults that suit a first look in Studio."""

import os
from typing import cast

from macgraph._graphs import learning_graph, probing_graph
from macgraph.graph.apply import applying_graph
from macgraph.models.tracing import TraceMode

_TRACE = cast(TraceMode, os.environ.get("MACGRAPH_TRACE") or "off")

learn = learning_graph(trace=_TRACE, review=True, epochs=1)
apply = applying_graph(trace=_TRACE)
probe = probing_graph(trace=_TRACE, review=True, depth=2, steps=2)
