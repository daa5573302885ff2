"""From a document and its spans to the document with stand-ins, and back again."""

import re
import secrets
from functools import partial

from macgraph.documents.document import Document, UnreadableError
from macgraph.engine.analysing import APART, check_redacts
from macgraph.engine.engine import Engine
from macgraph.engine.mentions.finding import list_present
from macgraph.engine.treatments.rewriting import plan_replacements
from macgraph.engine.treatments.stand_ins import Style, choose_stand_in
from macgraph.engine.vault.vault import Vault
from macgraph.rules.everyday_words import is_everyday, is_never_a_name
from macgraph.rules.pattern.tokens import TITLES
from macgraph.state.errors import InputError
from macgraph.state.example import Json, Span

_WORD = re.compile(r"[^\W_]+")


class Treatment:
    """What takes the place of an engine's spans: stand-ins of some style, or a vault's."""

    def __init__(self, engine: Engine, style: Style, vault: Vault | None = None, key: bytes = b"") -> None:
        check_redacts(engine)
        if vault and style != "placeholder":
            raise InputError(f"A vault numbers its own stand-ins, and cannot restore a {style}; choose one of the two.")
        self.vault = vault
        self._stand_in = vault.stand_in if vault else choose_stand_in(style, key or secrets.token_bytes(32))
        self._shows_labels = bool(vault) or style == "surrogate" or engine.settings.typed
        self.labels = engine.labels

    def stand_in(self, whole: str, phrase: str, label: str, text: str, start: int) -> str:
        """A vault reads the words beside a phrase, and a surrogate the other dates in the `whole` document."""
        if not self.vault:
            text, start = whole, 0
        return self._stand_in(phrase, label if self._shows_labels else "", text, start)


def redact(document: Document, spans: list[Span], treatment: Treatment) -> Json:
    """The document in its own form, with stand-ins. Raises UnreadableError for a file that may not be released."""
    if treatment.vault:
        spans = [*spans, *treatment.vault.mark_lookalikes(document.text, treatment.labels)]
    phrases: set[str] = set()
    stand_in = partial(treatment.stand_in, document.text)
    for alike, own in document.locate(spans):
        if alike[0].role == "key" and _is_field_name(alike[0].text, document.text):
            continue
        replacements = plan_replacements(text := alike[0].text, own, stand_in, bool(treatment.vault))
        if document.kind:
            phrases.update(text[start:end] for start, end, _ in replacements)
        for segment in alike:
            segment.replace(replacements)
    return _save(document, phrases)


def restore(document: Document, vault: Vault) -> Json:
    """The document in its own form, with a vault's values in place of its stand-ins. Raises UnreadableError."""
    for segment in document.segments:
        segment.replace(vault.plan_restoring(segment.text))
    return _save(document, set())


def _save(document: Document, phrases: set[str]) -> Json:
    """A file is read again, to see that the marked phrases are gone."""
    if not document.kind:
        return document.save()
    from macgraph.documents.reading_back import read_back

    try:
        content = document.save()
        seen = APART.join(read_back(content, document.kind, phrases)) if phrases else ""
    except MemoryError:
        raise
    except Exception as error:  # a library's own message may quote the text
        raise UnreadableError(f"it could not be written back and checked ({type(error).__name__})") from None
    # Some are meant to stay in other places, such as a name that an exception covers.
    remaining = list_present(phrases, seen) if seen else set()
    if remaining := remaining and remaining - list_present(remaining, APART.join(document.list_written())):
        raise UnreadableError(f"{len(remaining)} marked phrase(s) were still in it when it was read again")
    return content


def _is_field_name(key: str, text: str) -> bool:
    """Whether a key is an ordinary field name, such as "first_name", which must survive a broad rule."""
    words = _WORD.findall(key)
    is_plain = bool(words) and all(map(is_everyday, words)) and words[0].lower() not in TITLES
    is_a_name_in_the_text = len(words) > 1 and " ".join(words).title() in text  # mark_green, beside Mark Green
    return is_plain and ((key.islower() and not is_a_name_in_the_text) or is_never_a_name(words[-1]))
