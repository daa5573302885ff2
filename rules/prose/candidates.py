"""Phrases that may be worth a question, found by their form: names, dates, amounts and codes.

What is missed here can be marked only if an encoder or the model's own listing proposes it.
"""

import regex

from macgraph.rules.everyday_words import is_everyday, is_function_word, is_kind_of_thing
from macgraph.rules.months import ENGLISH_MONTHS, MONTHS
from macgraph.state.example import Range

_GAP = r"[^\S\n\t]"
_CAPITALISED = r"(?:\p{Ll}{1,2}['’-])?\p{Lu}[\p{L}\p{M}]*(?:['’&‑/-][\p{L}\p{M}]+)*(?:(?<=s)['’](?= \p{Lu}))?"
_TITLE = r"(?:Mrs?|Ms|Mx|Miss|Dra?|Sra?|Prof|Mme)\b"
_ABBREVIATED = rf"(?:(?:\p{{Lu}}\.-?)+|(?:{_TITLE}|St)\.)"
_PART = rf"(?:{_ABBREVIATED}{_GAP}?|{_CAPITALISED}(?:{_GAP}|\b))"
_PARTICLE = r"de la|del?|d[aiou]s?|van de[nr]|van|von|der|bin|ben|al|el|la|le"
# In "Ms Roe of Acme", "of" joins two names. In "Bank of Oslo" it is a part of one.
_NAME = regex.compile(
    rf"(?<![\w@]|\w-)(?:(?={_TITLE}){_PART}(?:(?:(?:{_PARTICLE}){_GAP})?{_PART})*"
    rf"|{_PART}(?:(?:(?:of the|of|for|&|{_PARTICLE}){_GAP})?(?!{_TITLE}){_PART})*)"
)
# After a title or another name, "An" and "My" are names.
_OPENER = regex.compile(
    rf"(?<!\p{{Lu}}\p{{Ll}}{{1,30}} |{_TITLE}\. )" r"\b(\p{Lu}\p{Ll}+|I|A(?= \p{Ll}))(?:['’]\p{Ll}+)?\b(?![.-]\w)"
)
_PRONOUN = regex.compile(r"(?<=^|[.!?\n] {0,3})He(?= \p{Ll})")  # elsewhere, it is a surname
_CASED_WORD, _UNCASED = regex.compile(r"\p{Lu}\p{Ll}"), regex.compile(r"\p{Lo}{2}")
_INNER_CAPITAL = regex.compile(r"[\w,;] \p{Lu}\p{Ll}")
_ALIAS = regex.compile(rf"{_GAP}\((?:the )?[“\"]?\p{{Lu}}[^()\d\n]{{1,60}}\)")
_TITLED, _OPENING = regex.compile(_TITLE), regex.compile(r"(?r)(?:^|[.!?:\n])[\s\"“(*-]{0,9}")
_JOINED = regex.compile(rf"(?:(?P<part>.+?){_GAP}(?:of the|of|for|&){_GAP})+(?P<part>.+)")
_ARTICLE = regex.compile(r"(?ri)\b(?:the|an?) ")
_POSSESSIVE = regex.compile(r"['’]s$")

# What reads as a date is not proposed as a name, so the Dutch "mei" and the like are left out.
_MONTHS = " ".join(sorted(ENGLISH_MONTHS.union(MONTHS["de"], MONTHS["fr"], MONTHS["es"])))
_SPELT = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion"""
_UNITS = """years? months? weeks? days? hours? minutes? per.?cent [ap]\\.?m o['’]clock"""
_MONEYS = """euros? dollars? pounds? francs? liras? zlotys? kron[eo]r crowns? r[o]?ubles? pesos? rupees? yen yuan"""
_MONTH, _WORD_NUMBER, _UNIT, _MONEY = (
    f"(?i:{'|'.join(words.split())})\\b" for words in (_MONTHS, _SPELT, _UNITS, _MONEYS)
)

_DAY, _OF = r"\d{1,2}(?:st|nd|rd|th|er|\.)?", rf"{_GAP}(?:(?:of|de|del){_GAP})?"
_DAYS = rf"{_DAY}(?:(?:,|{_GAP}and|{_GAP}to){_GAP}{_DAY}){{0,8}}"  # "3 and 4 May" has no month for the 3rd if it is cut
_DATE = rf"{_DAYS}{_OF}{_MONTH}(?:,?{_OF}\d{{4}})?|{_MONTH}(?:{_GAP}{_DAY}\b(?<!\.)(?:,?{_GAP}\d{{4}})?|{_OF}\d{{4}})"
_NUMBER = rf"(?:\d+(?:[.,:/–-]\d+){{0,8}}|{_WORD_NUMBER})(?:[ -]{_WORD_NUMBER}){{0,8}}"
# A figure's "words" or "code" may be a name instead, as in "In 2019 Ms Yuan", "Ask Fenn.she knows" or "IBM 2019".
_CURRENCY = rf"(?:\p{{Sc}}{_GAP}?|(?P<code>\p{{Lu}}{{3}}){_GAP})"
_MEASURE = rf"(?:{_GAP}?[%\p{{Sc}}]|[ -]?{_UNIT}(?:[ -]old\b)?|(?P<words>{_GAP}\p{{Lu}}{{3}})\b)"
# As in "500 Swiss francs", or in any currency whose code follows in brackets.
_NAMED_CURRENCY = rf"(?:{_GAP}\p{{L}}+){{1,3}}{_GAP}\(\p{{Lu}}{{3}}\)|(?:{_GAP}\p{{Lu}}\p{{L}}+){{0,2}}{_GAP}{_MONEY}"
_FIGURE = regex.compile(
    rf"""(?<!\w|\d\.)(?:
      [\w.+-]{{0,64}}[@\#][\w-]+(?:\.[\w-]+)* | (?:\w+://|www\.)[^\s"'<>]*[\w/]
    | (?P<words>[\w-]{{1,64}}(?:\.\p{{Ll}}{{2,}})+)\b
    | {_DATE}
    | (?:\+|\(\d+\){_GAP}?)?\d{{2,}}(?:[ .-]\d{{2,}}){{2,}}\b
    | {_CURRENCY}(?P<number>{_NUMBER})
    | (?P<number>{_NUMBER})(?:(?P<words>{_NAMED_CURRENCY})|{_MEASURE}(?:{_GAP}and{_GAP}{_NUMBER}{_GAP}{_UNIT})?)
    | (?=[\w/–-]{{0,64}}\d)\w+(?:(?:[/–-]|(?<=\d)[.,:](?=\d))\w+)*
    )""",
    regex.VERBOSE,
)


def find_figures(text: str) -> list[Range]:
    """Dates, amounts, codes and addresses on the web."""
    figures = list(_FIGURE.finditer(text))
    bare = [found.span("number") for found in figures if found["number"] and (found["words"] or found["code"])]
    return [found.span() for found in figures] + bare


def find_names(text: str) -> list[Range]:
    """Runs of capitalised words. One that has another name in brackets after it is also found with that."""
    rest = _FIGURE.sub(_blank_but_words, text)
    rest = _OPENER.sub(lambda word: _blank(word) if is_function_word(word[1]) else word[0], rest)
    rest = _PRONOUN.sub(_blank, rest)
    names = [
        (found.start(), found.start() + len(_POSSESSIVE.sub("", found[0].rstrip()))) for found in _NAME.finditer(rest)
    ]
    names = [place for place in names if not _is_defined_term(text, place)]
    names += [part for place in names for part in _find_parts(text, *place)]
    names += [found.span("code") for found in _FIGURE.finditer(text) if found["code"]]
    return names + [(start, alias.end()) for start, end in names if (alias := _ALIAS.match(text, end))]


def _find_parts(text: str, start: int, end: int) -> list[Range]:
    """Names within a run, as in "Ask Oda Fenn" and "Oda Fenn of Acme". A No to the whole is no No to these."""
    first, _, rest = text[start:end].partition(" ")
    if rest[:1].isupper() and is_everyday(first) and not _TITLED.match(first) and _OPENING.match(text, 0, start):
        return [(end - len(rest), end), *_find_parts(text, end - len(rest), end)]
    joined = _JOINED.fullmatch(text, start, end)
    return [part for part in joined.spans("part") if not is_kind_of_thing(text[slice(*part)])] if joined else []


def _is_defined_term(text: str, place: Range) -> bool:
    """As "the Court" is. A model would say Yes to it as a court, and it names none."""
    phrase = text[slice(*place)]
    is_family = text.startswith((" family", " household"), place[1])
    return phrase.istitle() and is_kind_of_thing(phrase) and not is_family and bool(_ARTICLE.match(text, 0, place[0]))


def is_common_noun(text: str, place: Range) -> bool:
    """Whether a phrase is one everyday word in lower case after an article, as in "the applicant"."""
    phrase = text[slice(*place)]
    return phrase.islower() and is_everyday(phrase) and bool(_ARTICLE.match(text, 0, place[0]))


def has_both_cases(text: str) -> bool:
    """It has not in lower case, in capitals, or in a script that has neither."""
    return bool(_CASED_WORD.search(text)) and not _UNCASED.search(text)


def capitalises_names(text: str) -> bool:
    """Whether any word within a sentence has a capital. A phone's keyboard gives one to the first word alone."""
    return bool(_INNER_CAPITAL.search(text))


def _blank(found: regex.Match[str]) -> str:
    return "\n" * len(found[0])


def _blank_but_words(found: regex.Match[str]) -> str:
    before = "\n" * max(0, found.start("words") - found.start())
    return (before + (found["words"] or "")).ljust(len(found[0]), "\n")
