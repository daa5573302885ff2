"""People whom a document names in so many words: its authors, and whoever stands beside a marked address."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import regex

from macgraph.documents.view import View
from macgraph.engine.mentions.search_terms import Term, derive_terms
from macgraph.engine.mentions.spellings import skeleton
from macgraph.rules.everyday_words import is_everyday, is_never_a_name
from macgraph.rules.pattern.tokens import PARTICLES, TITLES
from macgraph.rules.ranges import covered_by
from macgraph.state.example import Range, Span

PERSON = "PERSON"

# Words by which a mailbox or an account stands for a job or a machine.
_ROLES = frozenset(
    """account accounts accounting admin administrator administration alerts anonymous author billing bookings care
    careers contact customer default department desk editor enquiries events finance guest help helpdesk hello hr info
    invoices jobs legal mail mailer marketing microsoft news newsletter noreply notifications office operations orders
    owner payments payroll postmaster press privacy reception reply reservations root sales security service services
    shipping support system team unknown updates user webmaster""".split()  # noqa: SIM905
)
_WORD = regex.compile(r"\p{L}+")
# Only an initial or a title ends in a full stop. Any other word that does ends a sentence.
_NAME_WORD = rf"\b(?:(?:\p{{Lu}}\p{{Ll}}?|(?i:{'|'.join(sorted(TITLES))}))\.|[\p{{Lu}}\p{{Lo}}][\p{{L}}\p{{M}}'’\-]*)"
_NAME = rf"{_NAME_WORD}(?: (?:(?:{'|'.join(sorted(PARTICLES))}) ){{0,2}}{_NAME_WORD}){{0,3}}\.?"
_AFTER_NAME = r"(?:,? (?:Ph\.?D|M\.?D|MBA|Esq|[JS]r)\.?| \([^()\n@]{1,30}\)| via \w+(?: \w+)?)?"
_IN_HEADER = r"(?m:^)[> *]*(?i:from|(?:reply-)?to|b?cc|von|de):\** (?:[^\n]*>[,;] )?"
# Read backwards, from the address. In a header, a name may be in lower case or have a comma.
_BEFORE = regex.compile(
    rf'''(?r)(?:"(?P<name>[^"\n<>@]{{2,60}})"'''
    rf"""|(?<={_IN_HEADER})(?P<name>[^"\n<>@;:]{{2,60}}?)(?! \()"""
    rf"|(?P<name>{_NAME}){_AFTER_NAME})(?: ?<(?:\r?\n)?| \[|[ \]]\(|\n[> ]*<)(?:mailto:)?"
    r"""|;CN="?(?P<name>[^"\n;:@]{2,60})"?(?:;[^:\n]*)?:(?i:mailto):"""  # in a calendar
)
_AFTER = regex.compile(rf" \((?P<name>{_NAME})\)")
_LINKED = regex.compile(rf"[^<>]{{0,200}}>(?P<name>{_NAME})</a>")
_CARD = regex.compile(r"(?is)BEGIN:VCARD\s.*?(?:END:VCARD|\Z)")
_CARD_ADDRESS = regex.compile(r"(?im)^[ \t]*+(?:[\w\-]++\.)?(?:EMAIL|TEL)[;:].*")
_CARD_NAME = regex.compile(
    r"(?im)^[ \t]*+(?:[\w\-]++\.)?(?:FN|N|NICKNAME)(?:;[^:\n]*+)?:(?:(?P<name>[^;\r\n]++)?;?){1,3}"
)


def find_card_owners(view: View, spans: list[Span], excepted: Sequence[Range]) -> Iterator[Span]:
    """The names in each vCard whose address or phone is marked, in the source's offsets."""
    is_excepted, ordered = covered_by(excepted), sorted(spans)
    for card in _CARD.finditer(view.text):
        for address in _CARD_ADDRESS.finditer(view.text, *card.span()):
            start, end = view.to_source(*address.span())
            if (at := bisect_left(ordered, (end,))) and (mark := ordered[at - 1]).end > start:
                names = (name for line in _CARD_NAME.finditer(view.text, *card.span()) for name in line.spans("name"))
                yield from (Span(*view.to_source(*name), PERSON, mark.rule) for name in names if not is_excepted(name))
                break


def find_owners(view: View, spans: list[Span], excepted: Sequence[Range]) -> Iterator[tuple[Span, tuple[Term, ...]]]:
    """The name in "Ilse Varnok <iv@example.org>", where the address is marked, in the view's offsets."""
    is_excepted = covered_by(excepted)
    for span in spans:
        address = View(view.source[span.start : span.end]).text
        if "@" in address and (place := _find_name(view, span)):
            start, end = place
            # A capital that only opens the sentence, as in "Ask Ilse Varnok <...>"
            while (first := _WORD.match(view.text, start, end)) and _is_lead_in(first[0], view.text[first.end() : end]):
                start = first.end() + 1
            name = view.text[start:end]
            terms, words = derive_name_terms(name, address), _WORD.findall(name.lower())
            is_in_address = _ROLES.isdisjoint(words) and not {*words}.isdisjoint(_list_mailbox_words(address))
            if (terms or is_in_address) and not is_excepted((start, end)):
                yield Span(start, end, PERSON, span.rule), terms


def _find_name(view: View, address: Span) -> Range | None:
    if seen := view.from_source(*address.place):
        found = _BEFORE.match(view.text, max(0, seen[0] - 300), seen[0]) or _AFTER.match(view.text, seen[1])
        return found.span("name") if found else None
    linked = _LINKED.match(view.source, address.end)  # the address is in a tag's attributes
    return view.from_source(*linked.span("name")) if linked else None


def derive_name_terms(name: str, address: str = "") -> tuple[Term, ...]:
    """What else to look for of such a name. A mailbox called Billing, or the author Administrator, is nobody."""
    name = " ".join(reversed(name.split(",", 1))).strip()  # "Varnok, Ilse"
    words = _WORD.findall(name.lower())
    if words[-1:] in (["address"], ["adresse"], ["email"], ["mail"]):  # a caption, as in "Work E-Mail (...)"
        return ()
    if len(words) < 2 and all(word in _ROLES or is_everyday(word) for word in words):
        return ()
    if len(words) == 1:
        return (Term(skeleton(name), name, "capitalised"),) if len(words[0]) > 2 else ()
    if _ROLES.isdisjoint([*words, *_list_mailbox_words(address)]):
        return derive_terms(name)
    return () if all(word in _ROLES or is_everyday(word) for word in words) else (Term(skeleton(name), name),)


def _list_mailbox_words(address: str) -> list[str]:
    return _WORD.findall(address.partition("@")[0].lower())


def _is_lead_in(word: str, rest: str) -> bool:
    return rest.startswith(" ") and (is_never_a_name(word) or (is_everyday(word) and rest.count(" ") > 1))
