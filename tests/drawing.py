"""A compiled graph as the Mermaid text that the manual shows: python tests/drawing.py"""

from itertools import groupby

import macgraph


def drawn(graph):
    """A dotted arrow is a choice."""
    order = list(graph.builder.nodes)
    edges = [edge for edge in graph.get_graph().edges if edge.source in order and edge.target in order]
    edges.sort(key=lambda edge: (order.index(edge.source), order.index(edge.target)))
    lines = (
        f"    {source} {'-.->' if is_a_choice else '-->'} {' & '.join(edge.target for edge in alike)}"
        for (source, is_a_choice), alike in groupby(edges, lambda edge: (edge.source, edge.conditional))
    )
    return "\n".join(["```mermaid", "flowchart LR", *lines, "```"])


DRAWINGS = {"docs/learning.md": drawn(macgraph.learning_graph()), "docs/probing.md": drawn(macgraph.probing_graph())}

if __name__ == "__main__":
    print(*DRAWINGS.values(), sep="\n\n")
