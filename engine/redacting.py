"""From a document and its spans to the document with stand-ins, and back again."""

import re
import secrets
from bisect import bisect_right

from macgraph.documents.document import Document, UnreadableError
from macgraph.engine.analysing import APART, analyse, check_redacts
from macgraph.engine.engine import Engine
from macgraph.engine.mentions.finding import list_present
from macgraph.engine.mentions.names import PERSON
from macgraph.engine.treatments.choosing import SHOWING, StandIns, choose_styles
from macgraph.engine.treatments.rewriting import merge_spans, plan_replacements
from macgraph.engine.treatments.stand_ins import StandIn
from macgraph.engine.vault.vault import Vault
from macgraph.rules.everyday_words import is_everyday, is_never_a_name
from macgraph.rules.pattern.tokens import TITLES
from macgraph.state.errors import InputError
from macgraph.state.example import Json, Span
from macgraph.state.inference import WITHOUT_MODEL
from macgraph.state.rules import marking_rules
from macgraph.state.treatments import OTHERS, Styles

_WORD = re.compile(r"[^\W_]+")


class Treatment:
    """What takes the place of an engine's spans: for each label a stand-in of some style, or else a vault's."""

    def __init__(
        self, engine: Engine, style: Styles | None = None, vault: Vault | None = None, key: bytes = b""
    ) -> None:
        check_redacts(engine)
        self.vault, self.labels, settings = vault, engine.labels, engine.settings
        styles = choose_styles(style, {} if vault else engine.stored.treatments, {*self.labels, PERSON})
        if vault and (other := next((each for each in styles.values() if each != "placeholder"), None)):
            raise InputError(f"A vault numbers its own stand-ins, and cannot restore a {other}; choose one of the two.")
        self._stand_ins = StandIns(styles, key or secrets.token_bytes(32), settings.typed, settings.date_order)
        self._showing = {label for label in self.labels if styles.get(label.upper(), styles[OTHERS]) in SHOWING}
        named = {label for label in self.labels - self._showing if label.upper() in styles}
        self._hiding = _select_rules(engine, named) if self._showing else None

    def relabel(self, document: Document, spans: list[Span]) -> list[Span]:
        """A phrase has the label of one rule. If another's treatment hides it whole, that one counts."""
        if not self._hiding or not any(span.label in self._showing for span in spans):
            return spans
        [hidden] = analyse(self._hiding, [document])
        hidden = merge_spans(span for span in hidden if span.label not in self._showing)
        ends = [span.end for span in hidden]

        def choose_label(span: Span) -> str:
            at = bisect_right(ends, span.start)
            return hidden[at].label if at < len(hidden) and hidden[at].start < span.end else span.label

        return [span._replace(label=choose_label(span)) if span.label in self._showing else span for span in spans]

    def within(self, document: Document, person: str) -> StandIn:
        return self.vault.stand_in if self.vault else self._stand_ins.within(document.text, person)


def _select_rules(engine: Engine, labels: set[str]) -> Engine | None:
    rules = [rule for rule in marking_rules(engine.stored.rules) if rule.get("label") in labels]
    stored = engine.stored.without_claims().model_copy(update={"rules": rules, "combination": WITHOUT_MODEL})
    return engine.revise(stored, None) if rules else None


def redact(document: Document, spans: list[Span], treatment: Treatment, person: str = "") -> Json:
    """The document in its own form, with stand-ins. Raises UnreadableError for a file that may not be released."""
    if treatment.vault:
        spans = [*spans, *treatment.vault.mark_lookalikes(document.text, treatment.labels)]
    spans, phrases = treatment.relabel(document, spans), set[str]()
    stand_in = treatment.within(document, person)
    for alike, own in document.locate(spans):
        if alike[0].role == "key" and _is_field_name(alike[0].text, document.text):
            continue
        text, may_be_empty = alike[0].text, alike[0].role in ("body", "value")
        replacements = plan_replacements(text, own, stand_in, bool(treatment.vault), may_be_empty)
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
