"""Notice when a rule quotes a private value from the labelled data."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice

import regex

from macgraph.rules.everyday_words import is_kind_of_thing, is_never_a_name, is_plain_english
from macgraph.state.example import Example, Json, fold
from macgraph.tasks.json_values import iter_keys, iter_leaves
from macgraph.tasks.spans.grounding import TextIndex, bare_letters

_TOKEN = regex.compile(r"[\p{L}\p{N}\p{M}]+")
# Its capital says nothing, unless another follows.
_FIRST_WORD = regex.compile(r"(?<=(?:^|[.!?\n])\W*)\b\p{Lu}\p{Ll}+\b(?! \p{Lu}\p{Ll})")
# What shows that a capital which opens a sentence is a name's: no word after it, or a verb.
_AFTER_NAME = regex.compile(r"(?! \w)| (?:is|was|has|had|and|said|wrote|\w+ed)\b")
_SENTENCE_START = regex.compile(r"(?<=(?:^|[.!?:;\n])\W*)")
_AS_EXAMPLE = regex.compile(r"(?i)(?<=(?<!\w)[\"“'‘]|\b(?:such as|e\.g\.|for example|like)[,:]? [^.;]*)")
_TITLE = regex.compile(r"\b(?i:mrs?|ms|dr|prof|sir)\.? ")
_AFTER_TITLE = regex.compile(rf"(?<={_TITLE.pattern})")
_TITLES = ("mrs", "miss", "sir", "prof")  # rare in a small sample, and nobody's secret
# Rules need these words, so a Young People League in the data must not outlaw "Mark the names of people."
_KINDS = ("people", "person", "persons", "company", "city", "country", "hospital", "school", "street", "university")


class PrivateValues:
    """The private values of some examples: labelled phrases, or distinctive parts, that few documents contain.

    A part is distinctive if it looks like a name or a code and is never left unlabelled. `everyday` is text
    whose words rules need, such as the prompts: a Mark in the data must not outlaw "Mark dates". A word of plain
    English is private only where a rule writes it as a name: "Mark Long", and not "Mark long numbers".

    In the other tasks, the labelled phrases are the strings of an answer. A class has none, so the names and codes
    of its text take their place.
    """

    def __init__(self, examples: Sequence[Example], everyday: str = "") -> None:
        documents: dict[str, list[str]] = {}
        unlabelled: Counter[str] = Counter()
        phrases: set[str] = set()
        names: set[str] = set()
        needed_by_rules = {*_TITLES, *_KINDS}
        for example in examples:
            answered = _answer_strings(example, everyday)
            labelled = [example.text[span.start : span.end] for span in example.spans] + answered
            texts = [example.text, *answered, *_strings(example.tools), *_strings(example.complaint)]
            documents.setdefault(example.origin, []).extend(texts)
            phrases.update(labelled)
            if example.complaint:  # the rule writers read it, and it may name anyone
                names.update(filter(_is_distinctive, _TOKEN.findall(_FIRST_WORD.sub("", "\n".join(texts)))))
            elif example.label is None:
                unlabelled.update(_count_words([example.text]) - _count_words(labelled))
            else:
                names.update(filter(_is_distinctive, _TOKEN.findall(_FIRST_WORD.sub("", example.text))))
            if example.label is not None or answered or example.complaint:
                words = _TOKEN.findall(" ".join(texts))
                unlabelled.update(_count_words(word for word in words if word.isalpha() and word.islower()))
            needed = _schema_names(example)
            needed_by_rules.update(map(fold, needed), _count_words(needed))
        parts = {word for phrase in phrases for word in _TOKEN.findall(phrase) if _is_distinctive(word)}
        values = phrases | {part for part in parts | names if part.casefold() not in unlabelled}
        common = {*needed_by_rules, *_count_words([everyday])}
        ordered = sorted((v for v in values if len(v) > 1 and fold(v) not in common), key=lambda v: (-len(v), v))
        self._values = {value: bare_letters(value) for value in ordered}
        self._folded = set(map(fold, self._values))
        self._documents = [fold(" ".join(texts)) for texts in documents.values()]
        self.few = max(2, len(documents) // 20)  # a value in no more documents than this is private
        whole_names = {_TITLE.sub("", phrase) for phrase in phrases}  # a Mr Das has a name; a Regional Court has none
        namesakes = whole_names | {word for word in parts | names if not is_never_a_name(word)}
        namesakes = {word for word in namesakes if len(word) > 1 and is_plain_english(word)}
        # Their case counts, or "long" in every document would hide one Mr Long.
        holders = Counter(w for texts in documents.values() for w in namesakes & {*_TOKEN.findall(" ".join(texts))})
        self._namesakes = {fold(word) for word in namesakes if holders[word] <= self.few} - needed_by_rules
        self._common = common

    def quoted_in(self, rule: str) -> str | None:
        """The private value that a rule's text quotes, if any."""
        index, letters = TextIndex(rule), bare_letters(rule)
        likely = (value for value, own in self._values.items() if own in letters)
        quoted = (v for v in likely if any(not _is_generic(rule, *place) for place in index.find(v)))
        names = (w[0] for w in _TOKEN.finditer(rule) if self._is_namesake(w))
        return next(chain(filter(self._is_rare, quoted), names), None)

    def includes(self, word: str) -> bool:
        """Whether a word, or a part of it such as "Hara" of "O'Hara", is private."""
        return any(fold(part) in self._folded and self._is_rare(part) for part in {word, *_TOKEN.findall(word)})

    def _is_namesake(self, word: regex.Match[str]) -> bool:
        """Whether a plain word of a rule is someone's name in the data, and is written as a name."""
        if fold(word[0]) not in self._namesakes:
            return False
        if _AFTER_TITLE.match(word.string, word.start()):
            return True
        opens_sentence = _SENTENCE_START.match(word.string, word.start())
        is_subject = fold(word[0]) not in self._common and _AFTER_NAME.match(word.string, word.end())
        return word[0][0].isupper() and bool(is_subject or not opens_sentence)

    def _is_rare(self, value: str) -> bool:
        folded = fold(value)
        holders = (text for text in self._documents if folded in text and _contains(text, folded))
        return next(islice(holders, self.few, None), None) is None


def _is_generic(rule: str, start: int, end: int) -> bool:
    """Whether it is a kind of thing in lower case, such as "regional court", or a plain word that is no example."""
    quotation = rule[start:end]
    if len(words := quotation.split()) == 1:
        return is_kind_of_thing(quotation) if _AS_EXAMPLE.match(rule, start) else is_plain_english(quotation)
    is_name = not quotation[1:].islower() or _TITLE.search(quotation)
    return not is_name and all(map(is_kind_of_thing, words))


def _answer_strings(example: Example, everyday: str) -> list[str]:
    """The strings of an example's answer, with keys as in {"Jane Roe": 5}, but not the schema's keys."""
    values = [example.output, *(list(call["accepted"].values()) for call in example.calls or ())]
    return _strings(values) + [key for key in iter_keys(values) if f'"{key}"' not in everyday]


def _schema_names(example: Example) -> list[str]:
    """The names of an example's class, functions and arguments, which rules need to use."""
    names = [example.label] if example.label else []
    for tool in example.tools or ():
        names += [tool["name"], *iter_keys(tool["parameters"])]
    for call in example.calls or ():
        names += [call["name"], *call["accepted"]]
    return names


def _strings(value: Json) -> list[str]:
    return [leaf for _, leaf in iter_leaves(value) if isinstance(leaf, str)]


def _contains(text: str, value: str) -> bool:
    """Whether a text contains a value. Only the surroundings of each occurrence are indexed, as it may be long."""
    around = (text[max(0, found.start() - 1) : found.end() + 1] for found in regex.finditer(regex.escape(value), text))
    return any(TextIndex(piece).find(value) for piece in around)


def _count_words(texts: Iterable[str]) -> Counter[str]:
    return Counter(word.casefold() for text in texts for word in _TOKEN.findall(text))


def _is_distinctive(word: str) -> bool:
    return len(word) >= 3 and (not word.islower() or not word.isalpha())
