"""Files on the Redact page. What is downloaded is written from the very marks that were shown."""

from macgraph.documents.document import Document, UnreadableError, describe_left_out, replace_ranges
from macgraph.documents.registry import read_file
from macgraph.engine.analysing import UNREAD, analyse
from macgraph.engine.redacting import redact
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.state.treatments import Style
from macgraph.web.workbench.rule_set import RuleSet


class MarkedFile:
    """`text` is all that the file holds, and then its name. What a PDF hides is blanked out."""

    def __init__(self, name: str, content: bytes, rules: RuleSet) -> None:
        try:
            self._document = read_file(content, name, Document())
            self._rename = self._document.add_file_name(name, ["The file is called"])
        except UnreadableError as cause:
            raise InputError(f"{name} cannot be read: {cause}.") from None
        self._name, self._rules, self.cells = name, rules, self._document.cells
        hidden = [place for own in self._document.locate_pieces(self._document.hidden).values() for place in own]
        self.text = replace_ranges(self._document.text, [(a, b, "█" * (b - a)) for a, b in hidden])
        [self._spans] = analyse(rules.engine, [self._document])

    def describe(self) -> dict[str, Json]:
        return {
            "text": self.text,
            "spans": self._rules.present([span for span in self._spans if span.rule != UNREAD]),
            "unread": [{"start": span.start, "end": span.end} for span in self._spans if span.rule == UNREAD],
            "left_out": describe_left_out(self._document.left_out),
            "authors": sorted({author.text for author in self._document.authors if author.text.strip()}),
        }

    def redact(self, style: Style) -> tuple[str, bytes]:
        try:
            content = redact(self._document, self._spans, self._rules.constitution.choose_treatment(style))
        except UnreadableError as cause:
            raise InputError(f"{self._name} is withheld: {cause}.") from None
        return self._rename(), content
