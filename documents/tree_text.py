"""The texts and attributes of an XML or HTML tree as pieces."""

from collections.abc import Callable
from functools import partial

from lxml.etree import _Element as Element

from macgraph.documents.document import Piece

__all__ = ["Element", "TreeText"]


class TreeText:
    """Hands out pieces, and on `write` puts those that changed back in their places."""

    def __init__(self) -> None:
        self._places: list[tuple[Piece, Callable[[str], object]]] = []

    def bind(self, piece: Piece, write: Callable[[str], object]) -> Piece:
        self._places.append((piece, write))
        return piece

    def text_of(self, element: Element) -> Piece:
        return self.bind(Piece(element.text or ""), partial(setattr, element, "text"))

    def tail_of(self, element: Element) -> Piece:
        return self.bind(Piece(element.tail or ""), partial(setattr, element, "tail"))

    def write(self) -> None:
        for piece, write in self._places:
            if piece.replacements:
                write(piece.new)
