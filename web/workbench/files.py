"""Files on the Redact page. What is downloaded is written from the very marks that were shown."""

from pathlib import PurePath

from macgraph.documents.document import Document, UnreadableError, replace_ranges
from macgraph.documents.registry import read_file
from macgraph.documents.view import BREAK
from macgraph.engine.redacted_files import WithheldError, rewrite_file
from macgraph.engine.treatments.stand_ins import Style
from macgraph.state.errors import InputError
from macgraph.state.example import Json
from macgraph.web.workbench.rule_set import RuleSet

_NAME_HEADING = f"{BREAK}The file is called: "


class MarkedFile:
    """`text` is all that the file holds, and then its name."""

    def __init__(self, name: str, content: bytes, rules: RuleSet) -> None:
        try:
            self._file = read_file(content, name, Document())
        except UnreadableError as cause:
            raise InputError(f"{name} cannot be read: {cause}.") from None
        self._name, self._rules = PurePath(name), rules
        self.text = self._file.text + _NAME_HEADING + self._name.stem
        [self._answer] = rules.constitution.redactor.find([self.text])

    def describe(self) -> dict[str, Json]:
        spans = self._rules.present(self.text, self._answer)
        unread = [{"start": start, "end": end} for start, end, _ in self._answer["blobs"]]
        authors = sorted({author.text for author in self._file.authors})
        return {
            "text": self.text,
            "spans": spans,
            "unread": unread,
            "left_out": self._file.list_left_out(),
            "authors": authors,
        }

    def redact(self, style: Style) -> tuple[str, bytes]:
        redactor = self._rules.constitution.redactor
        redaction, length = redactor.choose_redaction(style, None), len(self._file.text)
        [marks] = redactor.list_marks([self.text], [self._answer], redaction, None)
        offset = length + len(_NAME_HEADING)
        in_name = [(max(0, start - offset), end - offset, label) for start, end, label in marks if end > offset]
        name = replace_ranges(self._name.stem, redaction.plan(self._name.stem, in_name)) + self._name.suffix
        try:
            return name, rewrite_file(self._file, [mark for mark in marks if mark[0] < length], redaction)
        except WithheldError as cause:
            raise InputError(f"{self._name} is withheld: {cause}.") from None
