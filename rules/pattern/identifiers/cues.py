"""What a heading, or the words before a number, say that a value is."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import regex

# In these lists, a space stands for any separator or none.
_NAMES = {
    "phone": r"(?:tel|tlf|tfno|tél|fax|mob|cell(?!s)|handy|m[oó]vil|portable|whatsapp)(?:[eé]fono|efon[eo]?|ile|ular)?"
    r"|(?:t[eé]l[eé]|cell|home|work|mobile)?phone|celular|msisdn|(?:hot|land)line|caller id|contact n(?:o|umber)"
    r"|телефон|тел|电话|手机|電話|전화|هاتف",
    "card": r"(?<!id.)(?:credit|debit|master)?card|ccn?|pan|amex|(?:kredit)?karten?|tarjeta|carte|cartão|卡号",
    "iban": r"iban",
    "national_id": r"ssn|social security|social insurance|national insurance|national id(?:entity|entification)?|nino"
    r"|ni number|nhs|passport|passeport|pasaporte|reisepass|licen[cs]e|tax(?:payer)? (?:id|number|file)|i?tin|tfn|dni"
    r"|medicare|nif|bsn|pesel|cpf|cnp|curp|nric|oib|aadhaar|personnummer|fødselsnummer|cpr|hetu|henkilötunnus|nir|rut"
    r"|cuit|cnic|c[eé]dula|pps|egn|kennitala|isikukood|ahv|kimlik|steuer id|codice fiscale|id(?:entity)? card|身份证",
    "password": r"[a-z]*pass (?:word|wort|wd|phrase|code)|mot de passe|pwd|pw|contraseña|kennwort|senha|пароль|密码",
    "pass": r"pass(?= (?:prod|dev|test|staging|[0-9])|$)",
    "pin": r"pin|cvv|cvc|security code",
    "secret": r"[a-z]*secret(?: key(?: base)?)?|(?:api|auth|access|refresh|bearer|session|jwt|bot) token"
    r"|(?:api|app|private|access|account|signing|encryption|master|licen[cs]e) key",
}
# These name other things as well, so the value has to look the part.
_LOOSE_NAMES = {"secret": r"[a-z]*(?:key|token|credential|sess(?:ion)? id|cookie|auth)"}
# Other numbers. The vague names are said of all sorts, and so do not outweigh right check digits.
_OTHERS = {
    "measure": r"revenue|sales|turnover|price|cost|profit|income|expense|budget|salary|fee|gdp|earning|asset|debt"
    r"|liabilities|market cap|spend|usd|eur|gbp|quantity|qty|population|volume|byte|weight|glucose|platelet"
    r"|cholesterol|sodium|wbc|bp|pulse|duration",
    "vague_measure": r"amount|(?:sub)?total|sum|balance|count|size|view|score|reading|level|time",
    "code": r"trace|span|build|tracking|serial|sku|isbn|ean|upc|gtin|barcode|imei|seed|nonce|offset|checksum|zip"
    r"|postal code|timestamp|epoch|ts",
    "vague_code": r"order|invoice|receipt|ticket|shipment|transaction|txn|request|job|batch|product|item|part|po|id",
}
# What there is to say about a thing, beside its value.
_PROPERTIES = (
    r"at|date|timestamp|ts|age|year|expir[a-z]+|(?:chang|updat|creat|modifi|issu|verifi|requir|enabl|protect|us)ed|reset|set"
    r"|hint|policy|rule|strength|len|length|min|max|limit|attempt|status|type|kind|format|model|brand|country|version"
    r"|(?:user|file)?name|label|prompt|field|file|path|dir|ur[il]|endpoint|ttl|timeout|algorithm|usage"
    r"|error|message|method|mode|provider|ref|arn|imei|serial|description|title|placeholder|pattern"
)
_NUMBER = r"no|nr|num|number|nummer|n[uú]m[eé]ro|号码?"
_FILLER = rf"{_NUMBER}|id|code|value|text|plain|hash|confirm(?:ation)?|old|new|current|on|is|prod|dev|staging|[0-9]+"
# The edges of a word, also inside a name such as customerSSN.
_START = r"(?-i:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
_END = r"(?-i:(?![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]))"


def _any_of(words: str) -> str:
    return rf"{_START}(?:{words.replace(' ', '[-_ ]?')})(?:{_NUMBER})?s?{_END}"


_NAME = {kind: re.compile(_any_of(names)) for kind, names in _NAMES.items()}
_LOOSE_NAME = {kind: re.compile(_any_of(names)) for kind, names in _LOOSE_NAMES.items()}
_PROPERTY = re.compile(_any_of(_PROPERTIES))
_OTHER = {kind: f"(?P<{kind}>{_any_of(names)})" for kind, names in _OTHERS.items()}
_MEASURE = re.compile("{measure}|{vague_measure}".format_map(_OTHER))
_CODE = re.compile(rf"(?:{_OTHER['code']}|{_OTHER['vague_code']})(?P<number>(?: (?:{_FILLER}|ref|reference))+)?$")
_FILLERS = re.compile(rf"(?:(?:^| )(?:{_FILLER})s?)*$")
_QUESTION = re.compile(r"(?:has|is|requires?|forgot)\b")
_TABLE_KEY = re.compile(r"(?:foreign|sort|partition|cache) key")  # a primary key may be a cloud account's
_WORD = regex.compile(r"\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\d+")
_ALTERNATIVES = re.compile(r"[/,&]| (?:and|or) ")
_QUALIFIER = re.compile(r"\(|(?<=[ _])(?:of|for|from|by|per|at|in|on|to|as|that|if)[ _]", re.IGNORECASE)

_SIGNS = r"[^\p{L}\d\0]"
_OWNER = r"(?:[ ](?:of|for)(?:[ ][\p{L}'’]++){1,3}(?=:|[ ]is|[ ]was))?"
_LINKS = rf"{_NUMBER}|id|is|are|was|were|me|us|him|her|them|back|on|at|to|from|changed|now|home|work|office|main"
_ANNOUNCERS = _NAMES | {"phone": _NAMES["phone"] + "|(?:call|ring|dial)(?:ed|ing)?|sms|text me|reach me"}
_NUMBERS = "phone", "card", "iban", "national_id"
# Both are read backwards, from the number.
_ANNOUNCEMENT = regex.compile(
    "(?ri)(?:" + "|".join(f"(?P<{k}>{_any_of(_ANNOUNCERS[k])})" for k in _NUMBERS) + ")"
    rf"(?:[ ](?:{_NUMBER}))?{_OWNER}(?:{_SIGNS}{{0,4}}(?:{_LINKS}|primary|other|[1-9](?=\W?:))s?{_END}){{0,4}}"
    rf"{_SIGNS}{{0,6}}+"
)
_DENIAL = regex.compile(
    rf"(?ri)(?:{_MEASURE.pattern}|{_OTHER['code']}|(?<!to ){_OTHER['vague_code']})"
    rf"(?:[ _\-]?(?:{_NUMBER}|id|ref|is|was|were|of|about|reached|(?:rose|fell|grew)[ ]to)s?(?:(?<=no|nr)\.)?){{0,3}}"
    r"""[ \t:=#"'\[()\-]{0,6}+"""
)
_FILLED_SPACE = re.compile(r" ?\r?\n(?=[a-z])|[ ._…]{4,}")  # a wrapped line, or the line that a form is filled in on
_CLAUSE_ABOUT_A_PERSON = regex.compile(r"(?ri)\b(?:card|phone|call|ssn|(?:my|his|her) number)\b[^.;,=\d\n\0]*")


class Cue(NamedTuple):
    """The kinds that a value is said to be, those that it may be, and whether it is some other number."""

    named: frozenset[str] = frozenset()
    hinted: frozenset[str] = frozenset()  # includes the named
    other: str = ""  # a key of _OTHERS


NO_CUE = Cue()


def split_words(heading: str) -> str:
    """The words of a heading in lower case, however they are joined."""
    return " ".join(_WORD.findall(heading)).lower()


def list_subjects(heading: str) -> list[str]:
    """What a heading is about: "room" for "Room no. (if known)"."""
    return [_FILLERS.sub("", split_words(_QUALIFIER.split(each)[0])) for each in _ALTERNATIVES.split(heading)]


@lru_cache(maxsize=4096)
def read_headings(headings: tuple[str, ...]) -> Cue:
    """Judge a value by all its headings, nearest first. {"password": {"length": 8}} holds no password."""
    named, hinted, other, is_nearest, is_property = set[str](), set[str](), "", True, False
    for heading in headings:
        for phrase in _ALTERNATIVES.split(heading[:200]):
            head = split_words(_QUALIFIER.split(phrase)[0])
            for kind, is_named in _find_names(head, split_words(phrase)):
                if not is_property or kind == "national_id":
                    hinted.add(kind)
                    named.update([kind] * is_named)
            # Further out, a plain "order" is the whole record and not its number.
            code = _CODE.search(head)
            other = other or _name_other(
                _MEASURE.search(head) or (code if code and (is_nearest or code["number"]) else None)
            )
        subject = _FILLERS.sub("", split_words(heading[:200]))
        is_property = is_property or bool(_PROPERTY.fullmatch(subject.rpartition(" ")[2]))
        is_nearest = is_nearest and not subject
    return Cue(frozenset(named), frozenset(hinted), other)


@lru_cache(maxsize=4096)
def read_words_before(words: str) -> Cue:
    words = _FILLED_SPACE.sub(" ", words)
    if found := _ANNOUNCEMENT.match(words):
        return Cue(kinds := frozenset(kind for kind, name in found.groupdict().items() if name), kinds)
    if (found := _DENIAL.match(words)) and not _CLAUSE_ABOUT_A_PERSON.match(words, 0, found.start()):
        return Cue(other=_name_other(found))
    return NO_CUE


def _name_other(found: re.Match[str] | regex.Match[str] | None) -> str:
    return next(kind for kind, name in found.groupdict().items() if name) if found else ""


def _find_names(head: str, whole: str) -> Iterable[tuple[str, bool]]:
    """The kinds that a heading is about, each with whether that is beyond doubt. "Phone model" is about none."""
    for names in (_NAME, _LOOSE_NAME) * (not _TABLE_KEY.match(head)):
        for kind, name in names.items():
            for found in name.finditer(whole):
                rest = head[found.end() :] if found.start() < len(head) else head
                is_its_id = rest == " id" and kind != "national_id"
                if not (_PROPERTY.search(rest) or _MEASURE.search(rest) or is_its_id):
                    yield kind, names is _NAME and bool(_FILLERS.match(rest)) and not _QUESTION.match(head)
