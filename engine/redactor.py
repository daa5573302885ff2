"""Redaction of texts and nested values in memory, as for a prompt."""

from collections.abc import Mapping, Sequence

from macgraph.documents.document import replace_ranges
from macgraph.documents.opaque import explain_unreadable, find_blobs
from macgraph.documents.records.record import replace_surrogates
from macgraph.documents.view import View
from macgraph.engine.applier import Applier
from macgraph.engine.mentions.finding import find_known
from macgraph.engine.mentions.spellings import Spellings
from macgraph.engine.mentions.value_lists import ValueFinder
from macgraph.engine.rewriters import Redaction
from macgraph.engine.treatments.rewriting import Mark, merge_spans, redact_text
from macgraph.engine.treatments.stand_ins import Style
from macgraph.engine.vault.vault import LITERAL, Vault
from macgraph.rules.ranges import covered_by
from macgraph.state.errors import InputError, ModelError
from macgraph.state.example import Example, Json


class Redactor:
    def __init__(self, applier: Applier) -> None:
        self.applier = applier.with_options(redacts=True)
        self._styles: dict[Style, Redaction] = {"placeholder": Redaction(applier.stored)}  # each keeps its key

    def find(self, texts: Sequence[str]) -> list[Json]:
        """Each text's answer. A file in Base64 is marked unread. Raises an error for any text that has none."""
        examples, blobs = [], []
        for number, text in enumerate(texts, 1):
            if not isinstance(text, str):
                raise InputError(f"Text {number} is a {type(text).__name__}; give a string.")
            if problem := explain_unreadable(text, may_quote_mail=True):
                raise InputError(f"Text {number} cannot be redacted: {problem}.")
            blobs.append([(start, end, "") for start, end in find_blobs(text)])
            shown = redact_text(text, blobs[-1], lambda blob, _: " " * len(blob)) if blobs[-1] else text
            examples.append(Example(str(number), replace_surrogates(shown), (), str(number)))
        answers = []
        for (example, answer, failure), own in zip(self.applier.answer(examples), blobs, strict=True):
            if failure:
                raise ModelError(f"Text {example.id} got no answer: {failure}.")
            answers.append(answer | {"blobs": own})
        return answers

    def redact(self, texts: Sequence[str], style: Style, vault: Vault | None) -> list[str]:
        redaction = self.choose_redaction(style, vault)
        marks = self.list_marks(texts, self.find(texts), redaction, vault)
        redacted = [replace_ranges(text, redaction.plan(text, own)) for text, own in zip(texts, marks, strict=True)]
        if vault:
            for pair in zip(texts, redacted, strict=True):
                vault.note_redacted(*pair)
        return redacted

    def choose_redaction(self, style: Style, vault: Vault | None) -> Redaction:
        if vault:
            return Redaction(self.applier.stored, style, vault)
        return self._styles.get(style) or self._styles.setdefault(style, Redaction(self.applier.stored, style))

    def list_marks(
        self,
        texts: Sequence[str],
        answers: Sequence[Json],
        redaction: Redaction,
        vault: Vault | None,
        known: Mapping[str, str] = {},
    ) -> list[list[Mark]]:
        """With a vault, the texts are one conversation: what it holds or any of them shows is marked in all."""
        marks = [redaction.list_marks(text, a) + a["blobs"] for text, a in zip(texts, answers, strict=True)]
        if not vault:
            return marks
        known = vault.list_labelled() | dict(known)
        for text, answer, own in zip(texts, answers, marks, strict=True) if len(texts) > 1 else ():
            known |= {
                text[s:e]: label for s, e, label in own if label != LITERAL and (s, e, label) not in answer["blobs"]
            }
        return [own + self._mark_known(text, known, own) for text, own in zip(texts, marks, strict=True)]

    def _mark_known(self, text: str, known: dict[str, str], marked: list[Mark]) -> list[Mark]:
        if not known or not (found := find_known(known, view := View(text))):
            return []
        never = ValueFinder(self.applier.never).find(Spellings(view.text))
        is_settled = covered_by([*(mark[:2] for mark in marked), *(view.to_source(*place) for place in never)])
        return merge_spans((*place, known[str(phrase)]) for place, phrase in found.items() if not is_settled(place))
