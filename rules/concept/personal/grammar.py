"""Labelled text from templates.

A file of templates has sections, such as `[greeting]`, and each line of a section is one way to write it:

    {greeting}       a line of that section, or else a value of that name
    {Hi|Hello|}      one of these
    {PERSON=...}     a span with that label; within another span it is only text
"""

import random
from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import regex

from macgraph.state.example import Span

_SECTION = regex.compile(r"^\[(\w+)\]\n", regex.MULTILINE)
_PART = regex.compile(r"\{((?:[^{}]|(?R))*)\}|[^{}]+")
_OPTION = regex.compile(r"\|((?:[^{}|]|(\{(?:[^{}]|(?2))*\}))*)")
_LABELLED = regex.compile(r"([A-Z_]+)=(.*)")


class Piece(NamedTuple):
    text: str
    label: str = ""


@cache
def read_templates(name: str) -> dict[str, list[str]]:
    _, *parts = _SECTION.split(files(__package__).joinpath(f"templates/{name}.txt").read_text(encoding="utf-8"))
    return {title: lines.strip().splitlines() for title, lines in zip(parts[::2], parts[1::2], strict=True)}


def expand(
    template: str, sections: Mapping[str, list[str]], draw_value: Callable[[str], str], rng: random.Random
) -> list[Piece]:
    pieces = []
    for part in _PART.finditer(template):
        if (inner := part[1]) is None:
            pieces.append(Piece(part[0].replace("\\n", "\n")))
        elif labelled := _LABELLED.fullmatch(inner):
            within = expand(labelled[2], sections, draw_value, rng)
            pieces.append(Piece("".join(piece.text for piece in within), labelled[1]))
        elif "|" in inner or inner in sections:
            pieces += expand(rng.choice(sections.get(inner) or _list_options(inner)), sections, draw_value, rng)
        else:
            pieces.append(Piece(draw_value(inner)))
    return pieces


def join_pieces(pieces: list[Piece]) -> tuple[str, tuple[Span, ...]]:
    text, spans = "", []
    for piece in pieces:
        spans += [Span(len(text), len(text) + len(piece.text), piece.label)] if piece.label else []
        text += piece.text
    return text, tuple(spans)


@cache
def _list_options(choice: str) -> list[str]:
    return [option[1] for option in _OPTION.finditer(f"|{choice}")]
