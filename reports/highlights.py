"""A document in pieces, each saying how the marks and the labels agree there."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from macgraph.state.example import Example, Json


@dataclass(frozen=True)
class Piece:
    text: str
    kind: str = ""  # hit, miss, false-alarm, or inexact: marked and labelled, but with other edges
    note: str = ""


def split_highlights(example: Example, marks: list[Json], rule_numbers: dict[str, int]) -> list[Piece]:
    labels = {(span.start, span.end): span.label or "labelled" for span in example.spans}
    markers = {
        (mark["start"], mark["end"]): f"rule {rule_numbers[mark['rule']]}" if "rule" in mark else "the model"
        for mark in marks
    }
    opening = defaultdict(list)
    for place in labels | markers:
        opening[place[0]].append(place)
    edges = sorted({0, len(example.text), *(edge for place in labels | markers for edge in place)})
    found: list[Piece] = []
    over: list[tuple[int, int]] = []
    for start, end in pairwise(edges):
        over = [place for place in (*over, *opening[start]) if place[1] > start]
        labelled, marked = [p for p in over if p in labels], [p for p in over if p in markers]
        if labelled and marked:
            kind = "hit" if set(labelled) & set(marked) else "inexact"
        else:
            kind = "miss" if labelled else "false-alarm" if marked else ""
        notes = [*(labels[place] for place in labelled), *(f"marked by {markers[place]}" for place in marked)]
        found.append(Piece(example.text[start:end], kind, "; ".join(notes)))
    return found
