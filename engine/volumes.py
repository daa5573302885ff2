"""What is marked in one volume of a large mailbox goes from all of them. For that, the mailbox is read twice."""

from collections.abc import Callable, Iterator
from weakref import WeakKeyDictionary

from macgraph.documents.document import Document, UnreadableError
from macgraph.documents.view import View
from macgraph.engine.analysing import UNREAD, analyse
from macgraph.engine.engine import Engine
from macgraph.engine.mentions.finding import derive_span_terms, mark_terms
from macgraph.engine.mentions.names import PERSON, derive_name_terms
from macgraph.engine.mentions.search_terms import Term
from macgraph.state.errors import MacgraphError
from macgraph.state.example import Span


class SharedTerms:
    """Any document that is no volume passes through unchanged."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._labels = {rule["id"]: rule.get("label") for rule in engine.stored.rules}
        # By mailbox: its terms, or why they are unknown. They are forgotten with its last volume.
        self._known: WeakKeyDictionary[Callable[[], Iterator[Document]], dict[Term, Span] | str] = WeakKeyDictionary()

    def gather(self, document: Document) -> None:
        """Call this while the document's file is still open. Raises UnreadableError."""
        if not (read_volumes := document.read_volumes):
            return
        if read_volumes not in self._known:
            try:
                self._known[read_volumes] = dict(pair for volume in read_volumes() for pair in self._list_terms(volume))
            except MacgraphError as error:
                self._known[read_volumes] = f"part of it could not be searched ({str(error).rstrip('.')})"
        if isinstance(cause := self._known[read_volumes], str):
            raise UnreadableError(cause)

    def mark(self, document: Document, text: str, spans: list[Span]) -> list[Span]:
        if not document.read_volumes or isinstance(terms := self._known[document.read_volumes], str):
            return spans
        view = View(text)
        return mark_terms(spans, terms, view, self._engine.lists.find_spared(view, spans))

    def _list_terms(self, volume: Document) -> Iterator[tuple[Term, Span]]:
        [spans], view = analyse(self._engine, [volume]), View(volume.text)
        for span in (span for span in spans if span.rule != UNREAD):
            # An author, or the name beside an address, may be a role such as Billing.
            is_an_owner = span.label == PERSON and span.rule and self._labels.get(span.rule) != PERSON
            phrase, like = view.source[span.start : span.end], span.at(0, 0)
            yield from (
                (term, like) for term in (derive_name_terms(phrase) if is_an_owner else derive_span_terms(span, view))
            )
