"""What is marked once is marked everywhere in its document."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

import regex

from macgraph.documents.view import View
from macgraph.documents.wrapping import CARD_OR_CALENDAR
from macgraph.engine.mentions.names import find_card_owners, find_owners
from macgraph.engine.mentions.search_terms import Term, derive_terms, derive_terms_at, list_key_parts
from macgraph.engine.mentions.spellings import MOST_WORK_ONE_BY_ONE, Spellings, is_edge, join_skeletons, skeleton
from macgraph.rules.ranges import covered_by
from macgraph.state.example import Range, Span

_ARTICLE = regex.compile(r"(?<=\b(?i:an?|the) )\p{Ll}+(?![\p{L}@_])")
_SENTENCE_START = regex.compile(r"(?<=(?:\A|[.!?\n])[\s\"'“‘(]{0,4})")
_OBJECT = regex.compile(r" (?:I|you|we|he|she|it|they|me|us|them|the|an?|this|that|my|your|our)\b")
_IN_AN_ADDRESS = regex.compile(r"(?<=_)\p{L}+|\p{L}+(?:[_@]|\.\p{L}+@|\.(?:pdf|docx?|txt|md|xlsx|jpg|png)\b)")
_ALONE = regex.compile(r"(?<![^\n])\p{L}+(?![^\n])")  # as in a field of its own
_NUMBER_BEFORE = regex.compile(r"(?r)(?:\+\d{1,3}[ .\-]?(?:\(0\) ?)?\(?\d{0,2}|\(?\d{0,5})")
_BETWEEN_PARTS = regex.compile(r"[ \-](?:(?:van|von|der|den|de|la|del|da|di) )*")


def add_mentions(spans: list[Span], view: View, excepted: Sequence[Range]) -> list[Span]:
    """Add the name beside a marked address, and every further mention of a phrase, but in `excepted` view ranges."""
    if CARD_OR_CALENDAR.search(view.text):
        spans = merge_mentions(spans, find_card_owners(view, spans, excepted), view.source)
    terms: dict[Term, Span] = {}
    recurs = _build_recurrence_test(view, spans)
    for span in spans:
        if recurs and not any(map(recurs, list_key_parts(view.text[span.start : span.end]))):
            continue
        for term in derive_span_terms(span, view):
            if not recurs or recurs(term.key):
                terms.setdefault(term, span)
    owners = list(find_owners(view, spans, excepted)) if "@" in view.text else []
    if owners:
        terms = {term: name for name, own in owners for term in own} | terms
        spans = merge_mentions(spans, [name.at(*view.to_source(*name.place)) for name, _ in owners], view.source)
    return mark_terms(spans, terms, view, excepted)


def derive_span_terms(span: Span, view: View) -> tuple[Term, ...]:
    seen = view.from_source(span.start, span.end)
    return derive_terms_at(view.text, *seen) if seen else _derive_seen_terms(view.source[span.start : span.end])


def mark_terms(spans: list[Span], terms: Mapping[Term, Span], view: View, excepted: Sequence[Range] = ()) -> list[Span]:
    """Add a span wherever a term stands, like the span that the term comes from."""
    if not terms:
        return spans
    marked = [seen for span in spans if (seen := view.from_source(span.start, span.end))]
    found = _find_mentions(view.text, terms, marked)
    if not found and view.is_plain:
        return spans
    is_excepted = covered_by(excepted)
    mentions = [span.at(*view.to_source(*place)) for place, span in found.items() if not is_excepted(place)]
    if "\\" in view.source:  # in C:\Users\nancy, what reads as a line break is a letter
        as_written = _find_mentions(view.source, terms, []).items()
        mentions += [span.at(*place) for place, span in as_written if view.source.endswith("\\", 0, place[0])]
    return merge_mentions(spans, mentions, view.source)


def find_spellings(phrase: str, spellings: Spellings) -> list[Range]:
    """Where a phrase stands, whole, in any spelling."""
    terms = [term for term in derive_terms(phrase) if term.where == "tail" or term.phrase == phrase]
    return [place for term, first in _find_terms(spellings, terms) if (place := _confirm_match(term, first, spellings))]


def derive_known_terms(labels: Mapping[str, str]) -> dict[Term, Span]:
    """The terms of phrases that were marked elsewhere, which are given with their labels."""
    return {term: Span(0, 0, label) for phrase, label in labels.items() for term in _derive_seen_terms(phrase)}


def list_present(phrases: Iterable[str], text: str) -> set[str]:
    """Those of the phrases that stand whole in a text, in any spelling."""
    seen = {View(phrase).text.strip(): phrase for phrase in phrases}
    terms = {term: seen[phrase] for phrase in seen for term in derive_terms(phrase) if term.phrase == phrase}
    spellings = Spellings(View(text).text)
    return {terms[term] for term, first in _find_terms(spellings, terms) if _confirm_match(term, first, spellings)}


@lru_cache(maxsize=8192)
def _derive_seen_terms(phrase: str) -> tuple[Term, ...]:
    return derive_terms(View(phrase).text)


def _build_recurrence_test(view: View, spans: list[Span]) -> Callable[[str], bool] | None:
    """Whether a skeleton stands anywhere but in the spans. Most do not. None where that is not quick to tell."""
    if not (view.is_plain and view.text.isascii() and len(spans) * len(view.text) <= MOST_WORK_ONE_BY_ONE):
        return None
    marked, reached = [], 0
    for span in spans:  # they may overlap, and no character is to count twice
        marked.append(view.text[max(span.start, reached) : span.end])
        reached = max(reached, span.end)
    whole, in_marks = skeleton(view.text), join_skeletons(marked)
    return lambda key: whole.count(key) > in_marks.count(key)


def _find_mentions(text: str, terms: Mapping[Term, Span], marked: list[Range]) -> dict[Range, Span]:
    spellings = Spellings(text)
    found: dict[Range, Span] = {}
    is_marked = covered_by(marked)
    for term, first in _find_terms(spellings, terms):
        is_new = not is_marked(spellings.range_of(first, first + len(term.key)))
        if is_new and (place := _confirm_match(term, first, spellings)):
            found.setdefault(place, terms[term])
    return found


def _find_terms(spellings: Spellings, terms: Iterable[Term]) -> Iterator[tuple[Term, int]]:
    by_key: dict[str, tuple[Term, ...]] = {}
    for term in terms:
        by_key[term.key] = (*by_key.get(term.key, ()), term)
    return ((term, first) for key, first in spellings.occurrences(by_key) for term in by_key[key])


def _confirm_match(term: Term, first: int, spellings: Spellings) -> Range | None:
    text, stop = spellings.text, first + len(term.key)
    if term.where == "tail":
        start, end = spellings.range_of(first, stop)
        before = _NUMBER_BEFORE.match(text, max(0, start - 12), start)
        is_whole = before and is_edge(text, before.start()) and is_edge(text, end)
        is_match = is_whole and spellings.has_gaps_of(term.phrase, first, stop)
        return (before.start(), end) if before and is_match else None
    place = spellings.whole_words(first, stop, inflected=term.where == "anywhere")
    if not place or not spellings.has_gaps_of(term.phrase, first, stop):
        return None
    start, end = place
    if term.context:
        return spellings.range_of(first + term.context, stop)
    if (exact := text.find(term.phrase, max(0, start - 3), end + 3)) >= 0:  # with its signs, as in $40
        start, end = min(start, exact), max(end, exact + len(term.phrase))
    elif term.where == "exactly":
        return None
    if term.phrase.isalpha() and not term.phrase.islower() and _ARTICLE.match(text, start):
        return None  # "the baker" is not Mr Baker
    if term.where == "capitalised" and not _is_name(text, start, end):
        return None
    return start - (text.endswith("(", 0, start) and ")" in text[start:end]), end


def _is_name(text: str, start: int, end: int) -> bool:
    if not text[start].isupper():
        return bool(_IN_AN_ADDRESS.match(text, start) or _ALONE.match(text, start))
    return not (_SENTENCE_START.match(text, start) and _OBJECT.match(text, end))  # "Will you", "Mark the"


def merge_mentions(spans: list[Span], mentions: Iterable[Span], source: str) -> list[Span]:
    is_marked = covered_by(spans)
    added: list[Span] = []
    for span in sorted((each for each in mentions if not is_marked(each)), key=lambda each: each.place):
        # "Tor" and "Brenn" side by side are one mention.
        if added and (span.start < added[-1].end or _BETWEEN_PARTS.fullmatch(source, added[-1].end, span.start)):
            added[-1] = added[-1].at(added[-1].start, max(span.end, added[-1].end))
        else:
            added.append(span)
    is_in_a_mention = covered_by(added)
    return sorted([*(span for span in spans if not is_in_a_mention(span)), *added])
