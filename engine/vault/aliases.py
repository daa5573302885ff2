"""Which spellings in a conversation mean the same: "Ms Jane Roe", "Jane Roe" and "ROE", but not "Tom Roe"."""

import regex

from macgraph.documents.view import BREAK, View
from macgraph.engine.mentions.search_terms import GENERATION, RELATIVE
from macgraph.engine.mentions.spellings import skeleton
from macgraph.rules.everyday_words import is_everyday, is_never_a_name
from macgraph.rules.labels import is_secret, may_be_person
from macgraph.rules.pattern.tokens import TITLES
from macgraph.state.example import fold

_NUMBER = regex.compile(r"\+?[\d(][\d()\s\-]{6,}")
# Words, a number or an email address. In anything else, such as a token, a link or a path, every sign counts.
_READABLE = regex.compile(r"[\w'’.,&()+#\-\s]+|[^\s@/:]+@[\w\-.]+\.\p{L}+")
_TOKEN = regex.compile(r"(?=.*\p{L})(?=.*[\d_])[^\s@]+")

_NAME = regex.compile(r"[\p{L}\p{M}'’.\-\s]+")
_OTHER_BEFORE = regex.compile(rf"(?r)\b(?i:the|{RELATIVE}),? |\b\p{{Lu}}\. ?|\w[\-_./\\]")
_OTHER_AFTER = regex.compile(rf",? {GENERATION}\b| \p{{Lu}}\w|[\-_.@/\\]?\w")
_NEIGHBOUR_BEFORE, _NEIGHBOUR_AFTER = (
    regex.compile(r"(?r)\b(\p{Lu}\w+)\s"),
    regex.compile(r", (\p{Lu}\w+)\b(?!\.? \p{Lu})"),
)


def decode_value(phrase: str, label: str) -> str:
    """A value as a person or a tool needs it: kim@example.org, where a link had kim%40example.org."""
    seen = View(phrase).text
    is_verbatim = BREAK in seen or regex.search(r"\\[^ux\\]", phrase) or not _is_readable(seen, label)
    return phrase if is_verbatim else seen


def fold_value(value: str, label: str) -> str:
    if _NUMBER.fullmatch(value) or label == "IBAN":
        return skeleton(value)
    return fold(value) if _is_readable(value, label) else value


def list_name_forms(value: str, label: str) -> list[tuple[str, ...]]:
    """A person's name as it is, then its shorter forms. Mr John Roe Jr is never "Roe", who may be his father."""
    if is_secret(label) or not may_be_person(label) or not _NAME.fullmatch(value):
        return []
    words = [word for word in regex.split(r"[\s.]+", value) if word]
    titles = tuple(word.lower() for word in words[:-1] if word.lower() in TITLES)
    own = words[len(titles) :]
    if not own or not own[-1][0].isupper() or (not titles and any(map(is_never_a_name, own))):
        return []
    whole = tuple(map(skeleton, own))
    parts = [whole] if regex.fullmatch(GENERATION, own[-1]) else [whole, whole[:1], whole[-1:]]
    return [form for part in parts for form in (titles + part, part)]


def may_be_someone_else(text: str, start: int, end: int) -> bool:
    """Whether a part of a name is within another: Tom Roe, Roe Jr, her brother Roe, Roe Street, Roe_cv.pdf."""
    if _OTHER_BEFORE.match(text, max(0, start - 40), start) or _OTHER_AFTER.match(text, end):
        return True
    from faker.providers.person.en_US import Provider as People

    found = _NEIGHBOUR_BEFORE.match(text, max(0, start - 40), start), _NEIGHBOUR_AFTER.match(text, end)
    is_one_word = " " not in text[start:end]
    return any(
        word in People.first_names or word.lower() in TITLES or (is_one_word and not is_everyday(word))
        for word in (each[1] for each in found if each)
    )


def _is_readable(value: str, label: str) -> bool:
    return bool(_READABLE.fullmatch(value)) and not _TOKEN.fullmatch(value) and not is_secret(label)
